package demand

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/where"
)

// InstanceNames lists the instances that a selector names in any field, in an order that a rename keeps.
func (s Selector) InstanceNames() []string {
	var names []string
	if s.Instance != "" {
		names = append(names, s.Instance)
	}
	for _, c := range slices.Concat(s.Where, s.Prefer) {
		if c.TestsName() {
			names = append(names, c.Values...)
		}
	}
	return names
}

// withInstancesRenamed takes a map that has the new names by the old ones.
func (s Selector) withInstancesRenamed(names map[string]string) Selector {
	if name, renamed := names[s.Instance]; renamed {
		s.Instance = name
	}
	s.Where = renameInConditions(s.Where, names)
	s.Prefer = renameInConditions(s.Prefer, names)
	return s
}

func renameInConditions(conditions []where.Condition, names map[string]string) []where.Condition {
	if !slices.ContainsFunc(conditions, where.Condition.TestsName) {
		return conditions
	}
	conditions = slices.Clone(conditions)
	for i, c := range conditions {
		if !c.TestsName() {
			continue
		}
		values := slices.Clone(c.Values)
		for j, old := range values {
			if name, renamed := names[old]; renamed {
				values[j] = name
			}
		}
		conditions[i].Values = values
	}
	return conditions
}

// WithoutNames is a copy that asks nothing of an instance's name.
func (s Selector) WithoutNames() Selector {
	s.Instance = ""
	s.Where = slices.DeleteFunc(slices.Clone(s.Where), where.Condition.TestsName)
	return s
}

// GrantedOn is a copy whose tests of names all accept the instance on which the selector was granted, under the
// name that it has now. They fail otherwise only if that instance has been renamed since.
func (s Selector) GrantedOn(name string) Selector {
	if s.Instance != "" {
		s.Instance = name
	}
	conditions := s.Where
	s.Where = nil
	for _, c := range conditions {
		switch {
		case !c.TestsName() || slices.Contains(c.Values, name) != c.Operator.Negates():
		case c.Operator.Negates():
			c.Values = slices.DeleteFunc(slices.Clone(c.Values), func(other string) bool { return other == name })
			if len(c.Values) == 0 {
				continue
			}
		default:
			c.Operator = where.In
			c.Values = append(slices.Clone(c.Values), name)
		}
		s.Where = append(s.Where, c)
	}
	return s
}
