package forecast_test

import (
	"slices"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// swap releases every card of a full fleet, and asks for each again.
func swap(t *testing.T, cards int64, wait string) *randomPlan {
	p := &randomPlan{fleet: dibstest.New(t, dibstest.Node("a", "H100", cards)), t: t}
	for range cards {
		planDelete(p, p.fleet.MustReserve("H100:1"))
		planCreate(p, dibstest.GPUs("H100:1", dibstest.Waiting(wait)))
	}
	return p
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
		p := swap(t, c.cards, c.wait)
		if got := check(t, p.fleet, p.changes); got.Verdict != c.want {
			t.Errorf("%s: got %s %q", name, got.Verdict, got.Notes)
		}
	}
}

func TestAWaiterGetsWhatASwapReleases(t *testing.T) {
	t.Parallel()
	p := swap(t, 1, "5s")
	dibstest.Create(p.fleet, api.Project{Name: "rival"})
	p.fleet.MustReserve("H100:1", dibstest.Detached("1h"), dibstest.InProject("rival"))
	if got := check(t, p.fleet, p.changes); got.Verdict != forecast.DoesNotFit {
		t.Errorf("got %s", got.Verdict)
	}
	asMember := must(p.fleet.Client.Fleet(t.Context()))
	asMember.Project, asMember.Waiters[0].Reservation = api.DefaultProject, nil
	if got := must(forecast.Check(t.Context(), asMember, p.changes, 10)); got.Verdict != forecast.Undecided {
		t.Errorf("with the waiter hidden: got %s", got.Verdict)
	}
}

func TestCreateBeforeDestroyNeedsRoomForBoth(t *testing.T) {
	t.Parallel()
	p := swap(t, 1, "5s")
	verdicts := map[forecast.Action]forecast.Verdict{
		forecast.Replace: forecast.Fits, forecast.CreateFirst: forecast.DoesNotFit,
	}
	for action, want := range verdicts {
		change := forecast.Change{Address: "r", Action: action, Before: p.changes[0].Before, After: p.changes[1].After}
		if got := check(t, p.fleet, []forecast.Change{change}); got.Verdict != want {
			t.Errorf("%s: got %s", action, got.Verdict)
		}
	}
	deposed := slices.Clone(p.changes)
	deposed[0].Successor = deposed[1].Address
	if got := check(t, p.fleet, deposed); got.Verdict != forecast.DoesNotFit {
		t.Errorf("deposed: got %s", got.Verdict)
	}
}

func TestALongQueueBoundsTheOrdersThatAreTried(t *testing.T) {
	t.Parallel()
	p := &randomPlan{fleet: dibstest.New(t, dibstest.Node("a", "H100", 8)), t: t}
	for range 6 {
		planCreate(p, dibstest.GPUs("H100:1"))
	}
	if got := check(t, p.fleet, p.changes); !got.AllOrders || got.Orders != 720 {
		t.Errorf("with no queue, %d orders were tried", got.Orders)
	}
	for range 200 {
		p.fleet.MustReserve("T4:1", dibstest.Detached("1h"))
	}
	if got := check(t, p.fleet, p.changes); got.AllOrders || got.Orders > 300 || got.Verdict != forecast.Fits {
		t.Errorf("with a long queue, %d orders gave %s", got.Orders, got.Verdict)
	}
}
