package solve_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

// Parts with equal keys are merged into one shape, and waiters with equal keys into one class.
// A new field must therefore go into the key, or into the list here if it cannot affect a placement.
func TestKeyCoversEveryFieldOfADemand(t *testing.T) {
	irrelevant := []string{
		"Totals.",
		"Lease.",
		"ForbidsMoves",
		"TakesOver",
		"RepairsItself",
		"GrantedWith",
		"Parts.Key.",
		"Parts.Amounts.MemoryLimitBytes",
		"Parts.Amounts.Shm",
	}
	l := coretest.NewLab(t)
	example := `{'colocate_by': 'rack', 'requests': [{
		'selector': {'where': ['rack != r2'], 'prefer': ['rack == r1'], 'max_quantity': 2},
		'resources': {'cpu': 2, 'cpu_limit': 2, 'device': {'names': ['H100', 'A100']}}}]}`
	d := l.Request(example).Demand
	key := solve.Key(d)
	part := l.Request(example).Demand.Parts[0]
	coretest.EachChange(t, &d, func(path string) {
		matters := !slices.ContainsFunc(irrelevant, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
		if changed := solve.Key(d) != key; changed != matters {
			t.Errorf("a change to %s changes the key: %t, want %t", path, changed, matters)
		}
		// Shapes take a run of parts from its first, so SameShape must not miss a field either.
		isAlike := d.Parts[0].SameShape(part) && d.Parts[0].Selector.SamePreferences(part.Selector)
		if matters && strings.HasPrefix(path, "Parts.") && isAlike {
			t.Errorf("SameShape ignores %s", path)
		}
	})
}
