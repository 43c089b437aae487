package forecast_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// scenario is a random fleet and a plan for it, with the call that applies each change.
type scenario struct {
	*dibstest.Fleet
	t       *testing.T
	random  *rand.Rand
	changes []forecast.Change
	calls   []func() error
}

func newScenario(t *testing.T, seed uint64) *scenario {
	s := &scenario{Fleet: dibstest.New(t, dibstest.Node("a", "H100", 8), dibstest.Node("b", "H100", 4)), t: t, random: rand.New(rand.NewPCG(seed, 0))}
	s.Clock.Advance(time.Minute)
	dibstest.Create(s.Fleet, api.Project{Name: "ml", MaxTTL: new("4h"), Quota: &api.Quota{Devices: map[string]float64{"H100": 5}}})
	for i := range s.random.IntN(4) {
		if held, err := client.Create(t.Context(), s.Client, s.claim("old-"+strconv.Itoa(i))); err == nil {
			s.edit(held)
		}
	}
	for i := range 1 + s.random.IntN(2) {
		wanted := s.claim("new-" + strconv.Itoa(i))
		s.plan(forecast.Create, nil, forecast.Read(wanted, nil), func() error { _, err := client.Create(t.Context(), s.Client, wanted); return err })
	}
	if s.random.IntN(4) == 0 {
		before := dibstest.Find[api.ResourceInstance](s.Fleet, "b")
		after := before
		after.Drain = new(true)
		s.plan(forecast.Update, forecast.Read(before, nil), forecast.Read(after, nil), func() error { _, err := client.Update(t.Context(), s.Client, after); return err })
	}
	return s
}

func (s *scenario) claim(name string) api.Reservation {
	r := dibstest.GPUs(fmt.Sprintf("H100:%d", 1+s.random.IntN(6)), dibstest.Named(name), dibstest.TTL([]string{"1h", "2h", "3h", "5h"}[s.random.IntN(4)]))
	switch s.random.IntN(6) {
	case 0:
		r.Project = new("ml")
	case 1:
		r.StartsAt = new(s.Clock.Now().Add(150 * time.Minute).Format(time.RFC3339))
	}
	return r
}

func (s *scenario) edit(held api.Reservation) {
	switch after := held; s.random.IntN(3) {
	case 0:
		s.plan(forecast.Delete, forecast.Read(held, nil), nil, func() error { return client.Delete[api.Reservation](s.t.Context(), s.Client, held.ID) })
	case 1:
		other := s.claim("")
		after.Requests, after.TTL = other.Requests, other.TTL
		s.plan(forecast.Update, forecast.Read(held, nil), forecast.Read(after, nil), func() error { _, err := client.Update(s.t.Context(), s.Client, after); return err })
	}
}

func (s *scenario) plan(action forecast.Action, before, after *forecast.Object, call func() error) {
	s.changes = append(s.changes, forecast.Change{Address: strconv.Itoa(len(s.changes)), Action: action, Before: before, After: after})
	s.calls = append(s.calls, call)
}

func (s *scenario) check(changes []forecast.Change) forecast.Report {
	return must(forecast.Check(s.t.Context(), must(s.Client.Fleet(s.t.Context())), changes, 10))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestVerdictsAndRefusalsAgreeWithTheServiceOnRandomPlans(t *testing.T) {
	t.Parallel()
	verdicts := map[forecast.Verdict]int{}
	for seed := range uint64(80) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			s := newScenario(t, seed)
			whole, failed := s.check(s.changes), false
			for _, i := range s.random.Perm(len(s.changes)) {
				predicted := s.check(s.changes[i : i+1]).Changes[0].Refusal
				refusal, _ := errors.AsType[*api.Error](s.calls[i]())
				if failed = failed || refusal != nil; fmt.Sprint(predicted) != fmt.Sprint(refusal) {
					t.Errorf("the forecast was\n%v\nand the service said\n%v", predicted, refusal)
				}
			}
			if verdicts[whole.Verdict]++; whole.Verdict == forecast.Fits && failed || whole.Verdict == forecast.DoesNotFit && !failed {
				t.Errorf("the verdict was %s, and failed is %v", whole.Verdict, failed)
			}
		})
	}
	if t.Log(verdicts); len(verdicts) != 3 {
		t.Errorf("not every verdict was met: %v", verdicts)
	}
}

// swap releases every card of a full fleet, and asks for each again.
func swap(t *testing.T, cards int64, wait string) *scenario {
	s := &scenario{Fleet: dibstest.New(t, dibstest.Node("a", "H100", cards)), t: t}
	for range cards {
		s.plan(forecast.Delete, forecast.Read(s.MustReserve("H100:1"), nil), nil, nil)
		s.plan(forecast.Create, nil, forecast.Read(dibstest.GPUs("H100:1", dibstest.Waiting(wait)), nil), nil)
	}
	return s
}

func TestASwapIsPromisedOnlyIfItsClaimsCanWaitForTheReleases(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		cards int64
		wait  string
		want  forecast.Verdict
	}{
		"with a wait":                    {9, "5s", forecast.Fits},
		"with none":                      {1, "0s", forecast.Undecided},
		"with waiters for all ten slots": {10, "5s", forecast.Undecided},
	} {
		s := swap(t, c.cards, c.wait)
		if got := s.check(s.changes); got.Verdict != c.want {
			t.Errorf("%s: got %s %q", name, got.Verdict, got.Notes)
		}
	}
}

func TestAWaiterGetsWhatASwapReleases(t *testing.T) {
	t.Parallel()
	s := swap(t, 1, "5s")
	dibstest.Create(s.Fleet, api.Project{Name: "rival"})
	s.MustReserve("H100:1", dibstest.Detached("1h"), dibstest.InProject("rival"))
	if got := s.check(s.changes); got.Verdict != forecast.DoesNotFit {
		t.Errorf("got %s", got.Verdict)
	}
	asMember := must(s.Client.Fleet(t.Context()))
	asMember.Project, asMember.Waiters[0].Reservation = api.DefaultProject, nil
	if got := must(forecast.Check(t.Context(), asMember, s.changes, 10)); got.Verdict != forecast.Undecided {
		t.Errorf("with the waiter hidden: got %s", got.Verdict)
	}
}

func TestCreateBeforeDestroyNeedsRoomForBoth(t *testing.T) {
	t.Parallel()
	s := swap(t, 1, "5s")
	for action, want := range map[forecast.Action]forecast.Verdict{forecast.Replace: forecast.Fits, forecast.CreateFirst: forecast.DoesNotFit} {
		if got := s.check([]forecast.Change{{Address: "r", Action: action, Before: s.changes[0].Before, After: s.changes[1].After}}); got.Verdict != want {
			t.Errorf("%s: got %s", action, got.Verdict)
		}
	}
	deposed := slices.Clone(s.changes)
	deposed[0].Successor = deposed[1].Address
	if got := s.check(deposed); got.Verdict != forecast.DoesNotFit {
		t.Errorf("deposed: got %s", got.Verdict)
	}
}
