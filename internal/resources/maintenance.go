package resources

import (
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// maintenanceResults lists the computed attributes of a maintenance that time, claims and the inventory change.
var maintenanceResults = []string{"status", "instance_count", "affected", "affected_count"}

// Maintenance is the resource dibs_maintenance.
func Maintenance() resource.Resource {
	return &managed[api.Maintenance]{
		schema:   maintenanceSchema,
		validate: validatorOf(demand.ParseMaintenance),
		plan:     planMaintenance,
	}
}

func maintenanceSchema() schema.Schema {
	startsAt := requiredString("An RFC 3339 time with its zone. It may be in the past.")
	startsAt.PlanModifiers = []planmodifier.String{keepEquivalent[time.Time]{parseTime}}
	duration := requiredString("How long it lasts, such as `\"8h\"` or `\"2d\"`.")
	duration.PlanModifiers = []planmodifier.String{keepEquivalent[time.Duration]{parseDuration}}

	return schema.Schema{
		MarkdownDescription: "A time during which nothing new is granted on some instances. " +
			"It is always accepted and ends no lease: the claims in its way become degraded, " +
			"and the plan names them. Every attribute updates in place. " +
			"See [planning maintenance](../guides/maintenance.md#plan-maintenance).",
		Attributes: attributes{
			"name":      requiredString("Unique among maintenances."),
			"starts_at": startsAt,
			"duration":  duration,
			"reason":    optionalString("Warnings and refusals quote it. Up to 500 bytes."),
			"status":    computedString("`scheduled`, `active` or `ended`."),
			"ends_at":   computedString("When it ends, in RFC 3339 and UTC. Known at plan time."),
			"instance_count": schema.NumberAttribute{
				Computed:            true,
				MarkdownDescription: "How many instances the selector matches.",
			},
			"affected": schema.ListAttribute{
				Computed:    true,
				ElementType: tfschema.TypeOf[api.Holder](),
				MarkdownDescription: "The claims that hold or have booked one of its instances during it; " +
					"at most 1,000. A claim that the token may not see has only its project and times.",
			},
			"affected_count": schema.NumberAttribute{
				Computed:            true,
				MarkdownDescription: "How many claims are in its way.",
			},
		},
		Blocks: blocks{
			"selector": schema.SingleNestedBlock{
				MarkdownDescription: "Which instances it closes, also those that match only later. By default, all.",
				Attributes: attributes{
					"type":       optionalString("The name of a `dibs_resource_type`. By default, any."),
					"instance":   optionalString("The name of one `dibs_resource_instance`. By default, any."),
					"attributes": selectorAttributes()["attributes"],
					"where":      selectorAttributes()["where"],
				},
			},
		},
	}
}

// planMaintenance plans the end, which follows from the configuration. The other results are unknown in any update.
func planMaintenance(p planner[api.Maintenance]) {
	p.keepFromState("ends_at")
	p.keepFromState(maintenanceResults...)
	if p.before != nil && !isEdited(p.state, p.plan) {
		return
	}
	p.markUnknown(maintenanceResults...)
	p.markUnknown("ends_at")
	if wanted, _ := demand.ParseMaintenance(p.wanted, p.unknown); !wanted.End.IsZero() {
		tfschema.Set(p.plan, "ends_at", wanted.End)
	}
}
