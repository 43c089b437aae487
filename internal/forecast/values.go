package forecast

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/where"
)

// misspeltValues finds the conditions with a value that no instance has, but for its case or punctuation.
// Such a condition as "rack != R2" rules out nothing, so no refusal would ever show the mistake.
func (s *scenario) misspeltValues(at api.Path, conditions []where.Condition) api.Problems {
	var problems api.Problems
	for i, c := range conditions {
		if c.TestsName() || c.Operator.Orders() || len(c.Values) == 0 {
			continue
		}
		present := s.textValuesOf(c.Attribute)
		for _, value := range c.Values {
			meant := slices.IndexFunc(present, func(other string) bool { return spell.Alike(value, other) })
			if meant < 0 || slices.Contains(present, value) {
				continue
			}
			problems = append(problems, api.Problem{
				Field:   at.Index(i),
				Summary: "Value matches no instance",
				Detail: fmt.Sprintf("Check the condition %s. No instance has the value %s. Did you mean %s?",
					spell.Quote(c.String()), spell.Quote(value), spell.Quote(present[meant])),
			})
			break
		}
	}
	return problems
}

// textValuesOf lists, in order, the values that instances have for an attribute of the type string.
func (s *scenario) textValuesOf(attribute string) []string {
	l := s.state.Ledger()
	values := map[string]bool{}
	for _, state := range l.Nodes() {
		declared := l.Type(state.Node.Instance.Type)
		value := state.Node.Value(attribute)
		if value != "" && declared.Attributes[attribute].Type == demand.String {
			values[value] = true
		}
	}
	return slices.Sorted(maps.Keys(values))
}

// levelsOutOfOrder finds a level of a topology that is wider than the one before it.
func (s *scenario) levelsOutOfOrder(topology demand.Topology) api.Problems {
	for i := 1; i < len(topology); i++ {
		earlier, later := topology[i-1].Attribute, topology[i].Attribute
		if !isWider(s.state.Ledger().Nodes(), later, earlier) {
			continue
		}
		const format = "Each %[1]s lies within one %[2]s, so list %[2]s before %[1]s. Levels go from the widest to " +
			"the narrowest. As it stands, this level takes each %[1]s for a %[2]s of its own."
		return api.Problems{{
			Field:   api.Root.Field("topology_levels").Index(i).Field("attribute"),
			Summary: "Topology levels are out of order",
			Detail:  fmt.Sprintf(format, spell.Quote(earlier), spell.Quote(later)),
		}}
	}
	return nil
}

// isWider reports whether each value of the narrow attribute goes with only one value of the wide one, and the wide
// one has fewer values.
func isWider(nodes ledger.Scope, wide, narrow string) bool {
	wideByNarrow := map[string]string{}
	wideValues := map[string]bool{}
	for _, state := range nodes {
		wideValue, narrowValue := state.Node.Value(wide), state.Node.Value(narrow)
		if wideValue == "" || narrowValue == "" {
			continue
		}
		if other, seen := wideByNarrow[narrowValue]; seen && other != wideValue {
			return false
		}
		wideByNarrow[narrowValue] = wideValue
		wideValues[wideValue] = true
	}
	return len(wideValues) < len(wideByNarrow)
}
