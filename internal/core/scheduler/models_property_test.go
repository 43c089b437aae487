package scheduler_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

// checkOnModels holds a random claim against the oracle, and then the same claim with its parts in another order.
// It counts the outcomes, so that a test can tell that each came up.
func checkOnModels(t *rapid.T, themes []coretest.Theme, outcomes map[string]int) {
	s := coretest.NewScene(t, themes...)
	spec := s.DrawModelSpec(3)
	code, fellBack := s.AgreesOnModels(spec.String())
	outcomes[fmt.Sprint(code, fellBack)]++

	spec.Parts = rapid.Permutation(spec.Parts).Draw(t, "order")
	if other := coretest.CodeOf(s.Try("new", s.Request(spec.String()))); other != code {
		t.Fatalf("the verdict is %q, and %q for %s", code, other, spec)
	}
}

func wantOutcomes(t *testing.T, outcomes map[string]int, fellBack bool, codes ...api.Code) {
	t.Helper()
	for _, code := range codes {
		if outcomes[fmt.Sprint(code, fellBack)] < 5 {
			t.Errorf("too few cases had the code %q and fell back: %t, in %v", code, fellBack, outcomes)
		}
	}
}

func TestClaimIsPlacedExactlyWhenBruteForceCanAndOnTheFirstModelsThatFit(t *testing.T) {
	t.Parallel()
	outcomes := map[string]int{}
	rapid.Check(t, func(t *rapid.T) { checkOnModels(t, coretest.ModelThemes, outcomes) })
	wantOutcomes(t, outcomes, false, "", api.Busy, api.OverQuota, api.Infeasible)
	wantOutcomes(t, outcomes, true, "")
}

func TestClaimWithIndicesIsPlacedExactlyWhenBruteForceCan(t *testing.T) {
	t.Parallel()
	outcomes := map[string]int{}
	rapid.Check(t, func(t *rapid.T) { checkOnModels(t, coretest.IndexThemes, outcomes) })
	wantOutcomes(t, outcomes, false, "", api.Busy, api.Infeasible)
}

func TestClaimGrowsOnTheModelsThatItHasExactlyWhenBruteForceCan(t *testing.T) {
	t.Parallel()
	outcomes := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		s := coretest.NewScene(t, coretest.ModelThemes[:2]...)
		spec := s.DrawModelSpec(2)
		if !s.Offer("claim", spec.String()) {
			return
		}
		s.Drop("other-0") // A better model may come free.

		grown := spec
		grown.Parts = slices.Clone(spec.Parts)
		if spec.IsGroup || !strings.Contains(spec.Parts[0], "'selector': {}") {
			grown.Parts = append(grown.Parts, spec.Parts[0])
		} else {
			grown.Parts[0] = strings.Replace(spec.Parts[0], "'selector': {}", "'selector': {'quantity': 2}", 1)
		}
		if len(s.Request(grown.String()).Demand.Parts) <= 3 {
			outcomes[s.CheckGrowsOnItsModels(grown.String())]++
		}
	})
	if outcomes[true] < 10 || outcomes[false] < 10 {
		t.Errorf("only %d edits fitted, and %d did not", outcomes[true], outcomes[false])
	}
}
