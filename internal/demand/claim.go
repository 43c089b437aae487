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
	d := Demand{Strategy: Pack, Lease: c.lease(claim), ColocateBy: c.optionalName(api.Root.Field("colocate_by"), "attribute name", claim.ColocateBy)}
	if claim.Strategy != nil {
		d.Strategy, _ = oneOf(c, api.Root.Field("strategy"), "strategy", *claim.Strategy, Strategies())
	}
	return d
}

// ParseSelector reads a selector that only filters, and so has no quantity.
// Problems are reported below the path given.
func ParseSelector(at api.Path, s *api.Selector, unknown Unknown) (Selector, api.Problems) {
	c := checker{unknown: unknown}
	selector := c.filter(at, s)
	return selector, c.problems
}

func (c *checker) filter(at api.Path, s *api.Selector) Selector {
	if s != nil && s.Quantity != nil {
		c.failf(at.Field("quantity"), "Unexpected quantity", "Only the selector of a request has a quantity. Remove it.")
	}
	return c.selector(at, s)
}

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
		c.failf(at, "Too many parts", "This claim has at least %s parts, and the limit is %s. Split it into several claims.",
			spell.Int(parts), spell.Int(api.MaxParts))
	}
	return parts <= api.MaxParts
}
