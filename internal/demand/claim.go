package demand

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// claim reads the fields that reservations and resource groups share.
func (c *checker) claim(claim api.Claim) Demand {
	c.optionalName(api.Root.Field("name"), "name", claim.Name)
	c.optionalName(api.Root.Field("project"), "project name", claim.Project)
	c.pairs(api.Root.Field("labels"), "label", claim.Labels)

	var d Demand
	d.Lease = c.lease(claim)
	d.ColocateBy = c.optionalName(api.Root.Field("colocate_by"), "attribute name", claim.ColocateBy)
	d.Strategy = c.strategy(api.Root.Field("strategy"), claim.Strategy)
	return d
}

// strategy reads an optional strategy. One that is omitted or invalid is the default.
func (c *checker) strategy(at api.Path, text *string) Strategy {
	if text == nil {
		return Pack
	}
	strategy, ok := oneOf(c, at, "strategy", *text, Strategies())
	if !ok {
		return Pack
	}
	return strategy
}

// ParseSelector reads a selector that only filters, and so has no quantity.
// Problems are reported below the path given.
func ParseSelector(at api.Path, s *api.Selector, unknown Unknown) (Selector, api.Problems) {
	c := checker{unknown: unknown}
	selector := c.filter(at, s)
	return selector, c.problems
}

// filter reads a selector that may not have a quantity.
func (c *checker) filter(at api.Path, s *api.Selector) Selector {
	if s != nil && s.Quantity != nil {
		c.failf(at.Field("quantity"), "Unexpected quantity",
			"Only the selector of a request has a quantity. Remove it.")
	}
	return c.selector(at, s)
}

// selector reads every field of an optional selector except its quantity.
func (c *checker) selector(at api.Path, s *api.Selector) Selector {
	if s == nil {
		return Selector{}
	}
	c.pairs(at.Field("attributes"), "attribute", s.Attributes)
	return Selector{
		Type:       c.optionalName(at.Field("type"), "type name", s.Type),
		Instance:   c.optionalName(at.Field("instance"), "instance name", s.Instance),
		Attributes: s.Attributes,
	}
}

// withinPartLimit checks the size of a claim.
func (c *checker) withinPartLimit(at api.Path, parts int64) bool {
	if parts > api.MaxParts {
		c.failf(at, "Too many parts",
			"This claim has at least %s parts, and the limit is %s. Split it into several claims.",
			spell.Int(parts), spell.Int(api.MaxParts))
	}
	return parts <= api.MaxParts
}
