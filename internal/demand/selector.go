package demand

import (
	"maps"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Selector narrows the instances that may serve a part. The zero value matches all.
type Selector struct {
	Type string
	// Instance is the name of the only instance that matches, if not "".
	Instance string
	// Attributes must all be declared by the instance's type, and compare by
	// [ValueType.Canonical]. An empty value matches any value, or none.
	Attributes map[string]string
}

// Equal reports whether two selectors have the same text in every field.
func (s Selector) Equal(other Selector) bool {
	return s.Type == other.Type && s.Instance == other.Instance && maps.Equal(s.Attributes, other.Attributes)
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
	if s != nil && s.MaxQuantity != nil {
		c.failf(at.Field("max_quantity"), "Unexpected maximum quantity",
			"Only the selector of a reservation's request has a max_quantity. Remove it.")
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
