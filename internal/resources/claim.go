package resources

import (
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

const allocationFields = "See [an allocation's fields](../guides/claims.md#allocations)."

// claimAttributes adds what reservations and resource groups share to their own.
func claimAttributes(own attributes) attributes {
	maps.Copy(own, leaseAttributes())
	maps.Copy(own, attributes{
		"project": schema.StringAttribute{
			Optional: true, Computed: true,
			MarkdownDescription: "By default the provider's, else the token's, else `default`. Omitting it later keeps it; a change replaces the claim.",
		},
		"labels": textMap("Free text by key, for people and policies; up to 256."),
		"strategy": textOr(api.DefaultStrategy, "How the parts lie across instances: `PACK` (default) on as few as possible, `SPREAD` on as many, "+
			"`STRICT_PACK` on one, `STRICT_SPREAD` each on its own, `None` anywhere."),
		"colocate_by": text("An attribute, such as `rack`, whose value all the chosen instances share."),
		"totals": schema.ObjectAttribute{
			Computed: true, AttributeTypes: tfschema.AttributesOf[api.Totals](),
			MarkdownDescription: "What the claim asks for in all, known at plan time. `instances` counts whole ones, and `ttl_seconds` is null with no `ttl`. " +
				"`devices` is keyed like `H100`, `A100/1g.5gb`, `T4 shared`, `V5P/2x2x1` (in chips) or `any` (a bare count or a pattern).",
		},
	})
	return own
}

func selectorAttributes() attributes {
	return attributes{
		"type":       text("The name of a `dibs_resource_type`. By default, any."),
		"instance":   text("The name of the one `dibs_resource_instance` that may serve. By default, any."),
		"attributes": textMap("Values that the instance's attributes must have, compared by each attribute's type. `\"\"` matches any value."),
	}
}

// planClaim plans what reservations and resource groups share.
func planClaim[T api.Object](p planning[T]) {
	p.keep("name", "project")
	if p.before != nil {
		planLease(p)
	} else if !isInGroup(p.config) && p.config.Attributes["project"].IsNull() && p.link.Project != "" {
		tfschema.Set(p.plan, "project", p.link.Project)
	}
}

func isInGroup(config tfschema.Object) bool {
	group, canBe := config.Attributes["resource_group"]
	return canBe && !group.IsNull()
}

// planTotals plans totals whose amounts are known, though their ttl may not be.
func planTotals[T api.Object](p planning[T], totals api.Totals) {
	tfschema.Set(p.plan, "totals", totals)
	if p.unknown.Covers(api.Root.Field("ttl")) {
		partly := tfschema.Open(p.plan.Attributes["totals"])
		partly.Attributes["ttl_seconds"] = tftypes.NewValue(tftypes.Number, tftypes.UnknownValue)
		p.plan.Attributes["totals"] = partly.Value()
	}
}

// rulesStay reports whether an update is sure to leave the hardware of unchanged parts alone.
func rulesStay(wanted, before demand.Demand, unknown demand.Unknown) bool {
	return wanted.SameRules(before) && wanted.Lease.StartsAt.Equal(before.Lease.StartsAt) &&
		!slices.ContainsFunc([]api.Path{"/strategy", "/colocate_by", "/starts_at"}, unknown.Covers)
}
