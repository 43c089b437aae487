package resources

import (
	"maps"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

const defaultWait = "5s"

const allocationFields = "See [an allocation's fields](../guides/claims.md#allocations)."

// claimAttributes adds what reservations and resource groups share to their own.
func claimAttributes(own attributes) attributes {
	wait := textOr(defaultWait, "How long to wait while the claim is `busy`, `infeasible` or `over_quota`, such as `\"10m\"`. "+
		"Default `5s`, which lets a release or a new instance in the same apply finish.")
	wait.PlanModifiers = []planmodifier.String{meaning[time.Duration](asDuration)}
	maps.Copy(own, attributes{
		"project": schema.StringAttribute{
			Optional: true, Computed: true,
			MarkdownDescription: "By default the provider's, else the token's, else `default`. Omitting it later keeps it; a change replaces the claim.",
		},
		"labels": textMap("Free text by key, for people and policies; up to 256."),
		"strategy": textOr(api.DefaultStrategy, "How the parts lie across instances: `PACK` (default) on as few as possible, `SPREAD` on as many, "+
			"`STRICT_PACK` on one, `STRICT_SPREAD` each on its own, `None` anywhere."),
		"colocate_by": text("An attribute, such as `rack`, whose value all the chosen instances share."),
		"wait":        wait,
		"status":      schema.StringAttribute{Computed: true, MarkdownDescription: "`active` while the claim holds its hardware."},
		"totals": schema.ObjectAttribute{
			Computed: true, AttributeTypes: tfschema.AttributesOf[api.Totals](),
			MarkdownDescription: "What the claim asks for in all, known at plan time. `instances` counts whole ones. " +
				"`devices` is keyed like `H100`, `A100/1g.5gb`, `T4 shared`, `V5P/2x2x1` (in chips) or `any` (a bare count or a pattern).",
		},
	})
	return own
}

func selectorAttributes() attributes {
	return attributes{
		"type":       text("The name of a `dibs_resource_type`. By default, any."),
		"attributes": textMap("Values that the instance's attributes must have, compared by each attribute's type. `\"\"` matches any value."),
	}
}

// waitOf reads the wait of a configuration or plan, which is 0 if it has none.
func waitOf(object tftypes.Value) (time.Duration, api.Problems) {
	text := tfschema.Get[*string](tfschema.Open(object), "wait")
	if text == nil {
		return 0, nil
	}
	return demand.Duration(api.Root.Field("wait"), *text)
}

// planClaim plans what reservations and resource groups share.
func planClaim[T api.Object](p planning[T], inGroup bool) {
	p.keep("name", "project", "status")
	if p.before == nil && !inGroup && p.config.Attributes["project"].IsNull() && p.link.Project != "" {
		tfschema.Set(p.plan, "project", p.link.Project)
	}
}

// rulesStay reports whether an update is sure to leave the hardware of unchanged parts alone.
func rulesStay(wanted, before demand.Demand, unknown demand.Unknown) bool {
	return wanted.SameRules(before) && !unknown.Covers(api.Root.Field("strategy")) && !unknown.Covers(api.Root.Field("colocate_by"))
}
