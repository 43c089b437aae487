package resources

import (
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Project is the resource dibs_project.
func Project() resource.Resource {
	return &managed[api.Project]{schema: projectSchema, check: problemsOf(demand.ParseProject), replacedBy: []string{"name"}}
}

func projectSchema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "A team's share of the fleet: it owns claims, and bounds what they hold together. " +
			"The project `default` always exists; import it to give it a quota. A project that has claims or tokens cannot be deleted.",
		Attributes: attributes{
			"name":        requiredText("Unique among projects. A change replaces the project."),
			"description": text("Free text, up to 4 KiB."),
			"max_ttl":     spelled(asDuration, "The longest lease, renewals included, such as `\"7d\"`. When it is set, claims need a `ttl`."),
			"max_wait":    spelled(asDuration, "The longest `wait`. Mind that a claim in Terraform waits `5s` unless it says otherwise."),
			"max_advance": spelled(asDuration, "How far ahead a booking may start."),
		},
		Blocks: blocks{
			"quota": schema.SingleNestedBlock{
				MarkdownDescription: "The most that the project may hold at any instant; an omitted field is no bound. " +
					"A whole instance counts with all its cores, memory and cards, and reservations inside a group count once. " +
					"Lowering a quota takes nothing away, but refuses growth.",
				Attributes: attributes{
					"instances": number("Whole instances."),
					"cpu":       spelled(asMillicores, "Cores, such as `512` or `\"500m\"`."),
					"memory":    spelled(asBytes, "A Kubernetes quantity, such as `\"4Ti\"`."),
					"devices": schema.MapAttribute{
						Optional: true, ElementType: types.NumberType,
						MarkdownDescription: "Cards by model, such as `{ H100 = 16 }`. When it is set, unlisted models are 0. " +
							"Partitions, shares and fractions count as their part of a card.",
					},
				},
			},
		},
	}
}
