package demand

import (
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/where"
)

// Selector narrows the instances that may serve a part. The zero value matches all.
type Selector struct {
	Type string
	// Instance is the name of the only instance that matches, if not "".
	Instance string
	// Attributes must all be declared by the instance's type, and compare by
	// [ValueType.Canonical]. An empty value matches any value, or none.
	Attributes map[string]string
	// Where has conditions that must all hold.
	Where []where.Condition
	// Prefer has conditions to meet where possible, the most important first. They rule no instance out.
	Prefer []where.Condition
}

// Equal reports whether two selectors ask for the same in every field but Prefer, so that an edit of
// that alone moves nothing.
func (s Selector) Equal(other Selector) bool {
	return s.Type == other.Type &&
		s.Instance == other.Instance &&
		maps.Equal(s.Attributes, other.Attributes) &&
		sameConditions(s.Where, other.Where)
}

// SamePreferences reports whether two selectors have the same Prefer.
func (s Selector) SamePreferences(other Selector) bool { return sameConditions(s.Prefer, other.Prefer) }

func sameConditions(a, b []where.Condition) bool {
	// The thousands of parts of one request share one list, which may be long.
	isShared := len(a) > 0 && len(a) == len(b) && &a[0] == &b[0]
	return isShared || slices.EqualFunc(a, b, where.Condition.Equal)
}

// ParseSelector reads a selector that only filters, and so has no quantity and no preferences.
// Problems are reported below the path given.
func ParseSelector(at api.Path, s *api.Selector, unknown Unknown) (Selector, api.Problems) {
	c := checker{unknown: unknown}
	selector := c.filter(at, s)
	return selector, c.problems
}

// filter reads a selector that takes every instance that matches.
func (c *checker) filter(at api.Path, s *api.Selector) Selector {
	if s != nil && len(s.Prefer) > 0 {
		c.failf(at.Field("prefer"), "Unexpected preferences",
			"This selector takes every instance that matches, so it has nothing to choose between. "+
				"Move the conditions to where, or remove them.")
	}
	return c.groupSelector(at, s)
}

// groupSelector reads a selector that may not have a quantity.
func (c *checker) groupSelector(at api.Path, s *api.Selector) Selector {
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
		Where:      c.conditions(at.Field("where"), "conditions", s.Where, api.MaxConditions),
		Prefer:     c.conditions(at.Field("prefer"), "preferences", s.Prefer, api.MaxPreferences),
	}
}
