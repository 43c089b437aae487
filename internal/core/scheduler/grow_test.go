package scheduler_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

// elastic spells the range of a selector.
func elastic(least, most int) string {
	return fmt.Sprintf("'quantity': %d, 'max_quantity': %d", least, most)
}

// withRange gives a part that a scene has drawn a range of quantities.
func withRange(part string, most int) string {
	const selector = "'selector': {"
	if !strings.Contains(part, selector) {
		return selector + elastic(1, most) + "}, " + part
	}
	return strings.Replace(strings.Replace(part, selector, selector+elastic(1, most)+", ", 1), ", }", "}", 1)
}

// drawElastic draws a reservation of one or two requests, in the fleet or a group, that has at most 4 parts.
func drawElastic(s *coretest.Scene) coretest.Spec {
	spec := coretest.Spec{Rules: s.Rules()}
	spec.Parts = []string{s.Part(spec), s.Part(spec)}
	const bundle = "{'CPU': 2000, 'Memory': 1024, 'GPU/H100/count': 1}"
	if s.OneIn(4) && s.Offer("outer", coretest.Group("SPREAD", bundle, bundle, bundle)) {
		spec = s.InnerSpec()
		spec.Parts = []string{spec.Parts[0], spec.Parts[len(spec.Parts)-1]}
	}
	mosts := coretest.Pick(s.T, []int{4}, []int{4}, []int{2, 2}, []int{2, 2}, []int{1, 3}, []int{3, 1})
	spec.Parts = spec.Parts[:len(mosts)]
	for i, most := range mosts {
		spec.Parts[i] = withRange(spec.Parts[i], most)
	}
	return spec
}

func TestAnElasticClaimGetsTheMostPartsThatBruteForceCanPlace(t *testing.T) {
	t.Parallel()
	between := 0
	rapid.Check(t, func(t *rapid.T) {
		s := coretest.NewScene(t, coretest.Themes[0], coretest.Themes[0], coretest.Themes[3], coretest.Themes[4])
		text := drawElastic(s).String()
		s.Log("request", text)
		r := s.Request(text)
		want := s.OracleFor("new", r.Group).MostCounts(r.Demand)
		holds, refusal := s.Try("new", r)
		if (refusal != nil) != (want == nil) {
			t.Fatalf("got %s %v, want %v", coretest.Layout(holds), refusal, want)
		}
		if refusal != nil {
			return
		}
		granted := r.Demand.AsHeld(holds)
		if !maps.Equal(granted.Counts(), want) {
			t.Fatalf("got %v on %s, want %v", granted.Counts(), coretest.Layout(holds), want)
		}
		if full, _ := s.PlaceFully(r); !slices.EqualFunc(full, holds, api.Hold.Equal) {
			t.Fatalf("a full search gives %s, and a quick one %s", coretest.Layout(full), coretest.Layout(holds))
		}
		if len(granted.Parts) > len(r.Demand.Parts) && len(granted.Parts) < len(r.Demand.AtMost().Parts) {
			between++
		}
	})
	if between < 10 {
		t.Errorf("only %d cases got more than their least and less than their most", between)
	}
}

func TestRequestsGrowInTheOrderOfTheirNamesHoweverTheyAreWritten(t *testing.T) {
	l := coretest.NewLab(t, coretest.H100Server("n", 8))
	request := func(name string) string {
		return fmt.Sprintf("{'name': '%s', 'selector': {%s}, 'resources': {'gpu': 1}}", name, elastic(1, 5))
	}
	for _, requests := range []string{request("a") + ", " + request("b"), request("b") + ", " + request("a")} {
		r := l.Request("{'requests': [" + requests + "]}")
		holds, _ := l.Try("new", r)
		coretest.WantSame[map[string]int](t, r.Demand.AsHeld(holds).Counts(), map[string]int{"a": 5, "b": 3})
	}
}

func TestARequestGrowsByItsStep(t *testing.T) {
	l := coretest.Identical(t, 7)
	r := l.Request(coretest.Whole(elastic(2, 8)))
	r.Demand.Elastic[0].Step = 2
	holds, _ := l.Try("new", r)
	coretest.WantSame(t, len(holds), 6)
}

func TestTheCheckRefusesACountOutsideTheRange(t *testing.T) {
	l := coretest.Identical(t, 5)
	holds, _ := l.Try("new", l.Request(coretest.Whole("'quantity': 5")))
	r := l.Request(coretest.Whole(elastic(2, 4)))
	for count, isAllowed := range []bool{false, false, true, true, true, false} {
		if err := l.Verify(r, holds[:count]); (err == nil) != isAllowed {
			t.Errorf("%d parts: %v", count, err)
		}
	}
}

func TestGrowthThatRunsOutOfStepsKeepsTheLeastAndAQuickCallIsUnfinished(t *testing.T) {
	l := coretest.Identical(t, 2000, coretest.Cards("H100", 8))
	l.Limit("{'devices': {'H100': 5600}}")
	r := l.Request(coretest.Whole(elastic(3, 1024)))
	least := scheduler.New(l.Ledger, r, solve.Unlimited()).Place().Holds
	coretest.WantLayout(t, scheduler.New(l.Ledger, r, solve.NewBudget(1000)).Grow(least), coretest.Layout(least))

	coretest.WantSame(t, l.At(r.Now).Place(r, 0, queue.Quick).Unfinished, true)
	holds, _ := l.PlaceFully(r)
	coretest.WantSame(t, len(holds), 700)
}
