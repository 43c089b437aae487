package mistake

import (
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/where"
)

func inSelector(at api.Path, selector *api.Selector) api.Problems {
	if selector == nil || len(selector.Where) > api.MaxConditions || len(selector.Prefer) > api.MaxPreferences {
		return nil
	}
	var found api.Problems
	var required []where.Condition
	for i, text := range selector.Where {
		condition, err := where.Parse(text)
		if err != nil {
			continue
		}
		found = append(found, secondEquality(at.Field("where").Index(i), condition, required)...)
		required = append(required, condition)
	}
	for i, text := range selector.Prefer {
		if condition, err := where.Parse(text); err == nil && slices.ContainsFunc(required, condition.Equal) {
			found = append(found, api.Problem{
				Field:   at.Field("prefer").Index(i),
				Summary: "Preference is also required",
				Detail: spell.Quote(text) + " is a condition that must hold, so preferring it changes nothing. " +
					"To fall back on other instances, keep it only as a preference.",
			})
		}
	}
	return found
}

// secondEquality finds a condition that demands another value than an earlier one does, as if either were enough.
func secondEquality(at api.Path, condition where.Condition, earlier []where.Condition) api.Problems {
	if condition.Operator != where.Equal {
		return nil
	}
	for _, other := range earlier {
		if other.Operator != where.Equal || other.Attribute != condition.Attribute || other.Equal(condition) {
			continue
		}
		either := where.Condition{
			Attribute: condition.Attribute,
			Operator:  where.In,
			Values:    slices.Concat(other.Values, condition.Values),
		}
		detail := fmt.Sprintf("All conditions must hold, and an instance has only one value. "+
			"To accept either value, write the one condition %s.", spell.Quote(either.String()))
		return api.Problems{{Field: at, Summary: "Two values for one attribute", Detail: detail}}
	}
	return nil
}

// inTopology finds a group size that has no effect.
func inTopology(levels []api.TopologyLevel) api.Problems {
	var found api.Problems
	for i, level := range levels {
		if level.Rule == "same" && ptr.Deref(level.GroupSize, 1) > 1 {
			found = append(found, api.Problem{
				Field:   api.Root.Field("topology_levels").Index(i).Field("group_size"),
				Summary: "Group size has no effect",
				Detail: "With the rule same, all the parts share one value, whatever the group size. " +
					"To let each group have a value of its own, use the rule fewest or distinct.",
			})
		}
	}
	return found
}
