package arrange_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

// choiceThemes has whole cards of several models, and TPU slices.
var choiceThemes = []coretest.Theme{coretest.ModelThemes[0], coretest.ModelThemes[0], coretest.ModelThemes[2]}

// drawChoices draws a reservation of one or two requests that may choose their models, in the fleet or in a group.
// The first has a range of quantities. If it is alone, it may have preferences, and its topology may have groups.
func drawChoices(s *coretest.Scene) coretest.Spec {
	var spec coretest.Spec
	part := func() string { return "'resources': {" + s.DrawDevice() + "}" }
	size := 1
	selector := "'quantity': 1, 'max_quantity': 2"
	if s.OneIn(2) {
		size = coretest.Pick(s.T, 1, 1, 2)
		selector = fmt.Sprintf("'quantity': %d, 'max_quantity': %d", size, size+2)
		selector += coretest.Pick(s.T, "", ", 'prefer': ['fabric == roce']")
	} else {
		spec.Parts = []string{part()}
	}
	spec.Parts = append([]string{"'selector': {" + selector + "}, " + part()}, spec.Parts...)
	spec.Rules = s.TopologyRules(size) + coretest.Pick(s.T, "", "", ", 'same_model': true")

	const bundle = "{'CPU': 2000, 'Memory': 1024, 'GPU/.+/count': 2}"
	if !strings.Contains(spec.String(), "2x2") && s.OneIn(4) {
		if s.Offer("outer", coretest.Group("SPREAD", bundle, bundle, bundle)) {
			spec.Rules += ", 'resource_group': 'outer'"
		}
	}
	return spec
}

func TestAClaimGetsTheMostPartsThenTheFirstModelsAndThenTheFewestDomainsInAnyOrderOfParts(t *testing.T) {
	t.Parallel()
	sizes := map[int]int{}
	coretest.CheckFewer(t, func(t *rapid.T) {
		s := coretest.NewTopologyScene(t, choiceThemes...)
		spec := drawChoices(s)
		sizes[s.AgreesOnChoices(spec.String())]++
		checkNeedsNoSpareSteps(s, spec.String())

		if len(spec.Parts) > 1 {
			code := coretest.CodeOf(s.Try("new", s.Request(spec.String())))
			spec.Parts[0], spec.Parts[1] = spec.Parts[1], spec.Parts[0]
			coretest.WantSame(t, coretest.CodeOf(s.Try("new", s.Request(spec.String()))), code)
		}
	})
	for size := range 4 {
		if sizes[size] < 5 {
			t.Errorf("too few claims got %d parts, in %v", size, sizes)
		}
	}
}

func TestUnderSameModelAClaimTakesTheModelThatLiesInTheFewestDomains(t *testing.T) {
	t.Parallel()
	server := func(name, model string) string {
		return coretest.Server(name, coretest.Cards(model, 1), coretest.InRack(name[:1]))
	}
	l := coretest.NewLab(t, server("a1", "A100"), server("a2", "H100"), server("b1", "A100"),
		server("c1", "H100"), server("c2", "H100"), server("c3", "H100"))
	claim := coretest.Spec{
		Rules: coretest.Levels(level("rack", "fewest")) + ", 'same_model': true",
		Parts: []string{"'selector': {'quantity': 2}, 'resources': {'gpu': 1}"},
	}
	coretest.WantLayout(t, l.Reserve(claim.String()), "c1:0 c2:0")
}

// checkNeedsNoSpareSteps decides a claim with no limit, and then with just the steps which that took. If the answers
// could differ, so could those of a quick decision that finishes and of a full one.
func checkNeedsNoSpareSteps(s *coretest.Scene, text string) {
	decide := func(steps *solve.Budget) string {
		one := scheduler.New(s.Ledger, s.Request(text), steps)
		attempt := one.Place()
		if attempt.Outcome == solve.Fits {
			attempt.Holds = one.Grow(attempt.Holds)
		}
		return fmt.Sprintf("%s in %d steps", coretest.Layout(attempt.Holds), steps.Used())
	}
	unlimited := solve.Unlimited()
	want := decide(unlimited)
	coretest.WantSame(s, decide(solve.NewBudget(unlimited.Used())), want)
}
