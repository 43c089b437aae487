package resources

import (
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// ResourceGroup is the resource dibs_resource_group.
func ResourceGroup() resource.Resource {
	return &managed[api.ResourceGroup]{
		schema:     resourceGroupSchema,
		validate:   validatorOf(demand.ParseGroup),
		plan:       planGroup,
		replacedBy: []string{"project"},
	}
}

func resourceGroupSchema() schema.Schema {
	bundle := tfschema.TypeOf[api.Bundle]()
	return schema.Schema{
		MarkdownDescription: "A gang of bundles, placed all together or not at all. " +
			"Reservations may be carved out of it, and it cannot be deleted while any are. " +
			"Only `project` replaces a group. Any other edit is one atomic update, " +
			"in which unchanged bundles keep their hardware; if it does not fit, nothing changes.",
		Attributes: withClaimAttributes(attributes{
			"name": optionalComputedString(
				"Unique among the project's groups, and not `primary`. By default `rgroup-<uuid>`."),
			"bundles": schema.ListAttribute{
				Required:    true,
				ElementType: bundle,
				MarkdownDescription: "From 1 to 5,000 maps, each served by one instance. " +
					"The keys are `CPU` (millicores; default 300), `Memory` (MiB; default 128), " +
					"and `GPU/<model>/<metric>` or `NPU/<model>/<metric>`, where the model is a regular expression " +
					"and the metric is `count`, `stream` or `latency`. See [bundles](../guides/claims.md#bundles).",
			},
			"effective_bundles": schema.ListAttribute{
				Computed:    true,
				ElementType: bundle,
				MarkdownDescription: "The bundles with their defaults applied, zeros dropped " +
					"and fractions cut to four decimals. Known at plan time.",
			},
			"allocations": schema.ListAttribute{
				Computed:            true,
				ElementType:         tfschema.TypeOf[api.Allocation](),
				MarkdownDescription: "What each bundle got, in the order of `bundles`. " + seeAllocationFields,
			},
		}),
		Blocks: blocks{
			"selector": schema.SingleNestedBlock{
				MarkdownDescription: "Which instances may serve. By default, all.",
				Attributes:          selectorAttributes(),
			},
			"topology_level": topologyLevelBlock(),
		},
	}
}

func planGroup(p planner[api.ResourceGroup]) {
	planClaim(p)
	wanted, _ := demand.ParseGroup(p.wanted, p.unknown)
	if !p.unknown.Touches("/bundles") {
		planTotals(p, wanted.Totals)
		tfschema.Set(p.plan, "effective_bundles", wanted.EffectiveBundles)
	}
	if p.before != nil {
		before, _ := demand.ParseGroup(*p.before, nil)
		unsure := planRemedy(p, before.Demand, wanted.Demand)
		planKeptBundles(p, before.Demand, wanted.Demand, unsure)
		noteRepairedBundles(p, before.Demand, wanted.Demand)
	}
}

// planKeptBundles plans the allocations of unchanged bundles as known, apart from those that are unsure,
// so that Terraform does not update or replace the resources that use them.
func planKeptBundles(p planner[api.ResourceGroup], before, wanted demand.Demand, unsure map[string]bool) {
	if !keepsUnchangedParts(wanted, before, p.unknown) || mayChangeParts(p.unknown, "/selector") {
		return
	}
	for i, part := range wanted.Parts {
		if p.unknown.Touches(api.Root.Field("bundles").Index(i)) {
			unsure[part.Key.String()] = true
		}
	}
	planned := plannedAllocations(p.state.Attributes["allocations"], before.Parts, wanted.Parts, unsure)
	if planned.IsKnown() {
		p.plan.Attributes["allocations"] = planned
	}
}
