package demand

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// reservedGroupName is a name that no group may have. Resource groups follow those
// of openYuanrong, where this name stands for the fleet outside any group.
const reservedGroupName = "primary"

// Group is a parsed resource group.
type Group struct {
	Demand
	// EffectiveBundles have their defaults applied and their zeros dropped.
	EffectiveBundles []api.Bundle
}

// ParseGroup reads a resource group.
func ParseGroup(g api.ResourceGroup, unknown Unknown) (Group, api.Problems) {
	r := bundleReader{checker: &checker{unknown: unknown}, models: map[string]parsedModel{}}
	group := Group{Demand: r.claim(g.Claim)}
	if g.Name != nil && *g.Name == reservedGroupName {
		r.failf(api.Root.Field("name"), "Reserved name",
			"A resource group may not be named %q. Choose another name, or omit it.", reservedGroupName)
	}
	selector := r.groupSelector(api.Root.Field("selector"), g.Selector)

	at := api.Root.Field("bundles")
	if len(g.Bundles) == 0 {
		addBundle := api.Hint{ID: api.HintAddBundle, Field: at}
		r.fail(at, "No bundles", "A resource group needs at least one bundle.", addBundle)
	}
	if !r.withinPartLimit(at, int64(len(g.Bundles))) {
		return group, r.problems
	}
	for i, bundle := range g.Bundles {
		part, effective := r.bundle(at.Index(i), bundle)
		part.Key = api.PartKey{Index: i}
		part.Selector = selector
		part.Bundle = AnyBundle
		group.Parts = append(group.Parts, part)
		group.EffectiveBundles = append(group.EffectiveBundles, effective)
	}
	r.fitTopology(at, &group.Demand)
	group.Totals = r.totals(at, group.Demand)
	return group, r.problems
}
