package service_test

import (
	"context"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func expectGone(t *testing.T, fleet *dibstest.Fleet, id string) {
	t.Helper()
	_, err := client.Get[api.Reservation](t.Context(), fleet.Client, id)
	dibstest.ExpectError(t, err, api.NotFound)
}

func TestWaitersAreServedInTheOrderTheyCameAcrossARestart(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	holder := fleet.MustReserve("H100:8", dibstest.Named("holder"))
	first := fleet.MustReserve("H100:8", dibstest.Detached("1d"), dibstest.TTL("1h"))
	second := fleet.MustReserve("H100:8", dibstest.Detached("1d"))
	q := second.Queue
	holdsNothing := second.Status == api.Pending && len(second.Allocations) == 0
	if !holdsNothing || q.Position != 2 || q.Code != api.Busy || q.SecondsLeft != 86400 {
		t.Fatalf("got %+v with %+v", second, q)
	}
	restart(fleet)
	queue, err := fleet.Client.Queue(t.Context())
	if err != nil || len(queue) != 2 || queue[0].ID != first.ID || queue[1].Totals.Devices["H100"] != 8 {
		t.Fatalf("the queue is %+v, %v", queue, err)
	}

	fleet.Clock.Advance(10 * time.Minute)
	dibstest.Delete[api.Reservation](fleet, holder.ID)
	served := expectStatus(t, fleet, first.ID, api.Active)
	expectEnd(t, served, 70*time.Minute) // the lease counts from the grant
	if cards := dibstest.Cards(served.Allocations["default"]...); len(cards) != 8 {
		t.Errorf("it got %q", cards)
	}
	if position := expectStatus(t, fleet, second.ID, api.Pending).Queue.Position; position != 1 {
		t.Errorf("the second is at %d", position)
	}

	fleet.Clock.Advance(time.Hour)
	restart(fleet)
	_, err = fleet.Reserve("H100:1") // the first to notice the expiry must not get ahead
	dibstest.ExpectError(t, err, api.Busy)
	expectStatus(t, fleet, second.ID, api.Active)
}

func TestAWaiterIsServedByNewInventoryOrANewQuota(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	dibstest.Create(fleet, api.Project{Name: "p", Quota: &api.Quota{Devices: map[string]float64{}}})
	infeasible := fleet.MustReserve("T4:1", dibstest.Detached("1h"))
	overQuota := fleet.MustReserve("H100:1", dibstest.Detached("1h"), dibstest.InProject("p"))
	if infeasible.Queue.Code != api.Infeasible || overQuota.Queue.Code != api.OverQuota {
		t.Errorf("they wait with %+v and %+v", infeasible.Queue, overQuota.Queue)
	}
	dibstest.Create(fleet, dibstest.Node("b", "T4", 1))
	expectStatus(t, fleet, infeasible.ID, api.Active)
	dibstest.Edit(fleet, "p", func(p *api.Project) { p.Quota = nil })
	expectStatus(t, fleet, overQuota.ID, api.Active)
}

func TestAWaiterLeavesWhenItsWaitRunsOutOrNobodyAsks(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	fleet.MustReserve("H100:8")
	deserted := fleet.MustReserve("H100:1", dibstest.Waiting("1h"))
	attended := fleet.MustReserve("H100:1", dibstest.Waiting("1h"))
	detached := fleet.MustReserve("H100:1", dibstest.Detached("10m"))
	asker := fleet.Connect(connect.Hooks{}) // the fleet's own process is never told that it asked
	for range 10 {
		fleet.Clock.Advance(59 * time.Second)
		if _, err := client.Get[api.Reservation](t.Context(), asker, attended.ID); err != nil {
			t.Fatal(err)
		}
		fleet.Held("H100")
	}
	expectGone(t, fleet, deserted.ID)
	expectStatus(t, fleet, detached.ID, api.Pending)
	fleet.Clock.Advance(10 * time.Second)
	expectGone(t, fleet, detached.ID)
	expectStatus(t, fleet, attended.ID, api.Pending)
}

func TestAGrantThatNobodyCollectsIsGivenBack(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	holder := fleet.MustReserve("H100:8")
	dead := fleet.MustReserve("H100:5", dibstest.Waiting("1h"))
	alive := fleet.MustReserve("H100:3", dibstest.Waiting("1h"))
	dibstest.Delete[api.Reservation](fleet, holder.ID)
	expectStatus(t, fleet, alive.ID, api.Active)
	fleet.Clock.Advance(24 * time.Hour)
	if held := fleet.Held("H100"); held != 3 {
		t.Errorf("%v cards are held, want the 3 that were collected", held)
	}
	expectGone(t, fleet, dead.ID)
}

// claimAside waits for one card in another process, and returns once it is in the queue.
func claimAside(ctx context.Context, fleet *dibstest.Fleet, wait string) (result <-chan error) {
	queued, done := make(chan struct{}, 100), make(chan error, 1)
	other := fleet.Connect(connect.Hooks{})
	go func() {
		progress := func(api.Standing) { queued <- struct{}{} }
		_, err := client.Claim(ctx, other, dibstest.GPUs("H100:1", dibstest.Waiting(wait)), progress)
		close(queued)
		done <- err
	}()
	<-queued
	return done
}

func TestAWaitingClientLearnsOfAReleaseAnExpiryATimeoutAndAnInterrupt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		happen func(fleet *dibstest.Fleet, interrupt func())
		says   string
		claims int
	}{
		"release":   {func(f *dibstest.Fleet, _ func()) { dibstest.Delete[api.Reservation](f, "holder") }, "", 1},
		"expiry":    {func(f *dibstest.Fleet, _ func()) { f.Clock.Advance(20 * time.Second) }, "", 2},
		"interrupt": {func(_ *dibstest.Fleet, interrupt func()) { interrupt() }, "interrupted", 1},
		"timeout": {func(f *dibstest.Fleet, _ func()) {
			dibstest.Edit(f, "holder", dibstest.TTL("1h"))
			f.Clock.Advance(30 * time.Second)
		}, `"holder"`, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fleet := timedFleet(t)
			ttl := "2h"
			if name == "expiry" {
				ttl = "20s"
			}
			fleet.MustReserve("H100:8", dibstest.Named("holder"), dibstest.TTL(ttl))
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			result := claimAside(ctx, fleet, "30s")
			c.happen(fleet, interrupt)
			if err := <-result; c.says != "" {
				dibstest.ExpectError(t, err, api.Busy, c.says)
			} else if err != nil {
				t.Fatal(err)
			}
			if claims := dibstest.All[api.Reservation](fleet); len(claims) != c.claims {
				t.Errorf("%d claims are left, want %d", len(claims), c.claims)
			}
		})
	}
}

func TestAWaiterCannotBeEditedAndAnUpdateCannotWait(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	holder := fleet.MustReserve("H100:8")
	waiter := fleet.MustReserve("H100:1", dibstest.Detached("1h"))
	_, err := client.Update(t.Context(), fleet.Client, waiter)
	dibstest.ExpectError(t, err, api.Conflict, "still in the queue")
	holder.Wait = new("1m")
	_, err = client.Update(t.Context(), fleet.Client, holder)
	dibstest.ExpectError(t, err, api.Invalid, "Only a new claim waits")
}

func TestAGrantKeepsTheTimeThatAPollThroughAnotherProcessGave(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	holder := fleet.MustReserve("H100:8")
	waiter := fleet.MustReserve("H100:8", dibstest.Waiting("1h"))
	fleet.Clock.Advance(50 * time.Second)
	_, err := client.Get[api.Reservation](t.Context(), fleet.Connect(connect.Hooks{}), waiter.ID)
	succeed(t, err)

	dibstest.Delete[api.Reservation](fleet, holder.ID)
	fleet.Clock.Advance(50 * time.Second)
	expectStatus(t, fleet, waiter.ID, api.Active)
}

func TestTheEventLogHasWhatTimeHasDoneThoughNothingElseHasLooked(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	fleet.MustReserve("H100:8", dibstest.TTL("5s"))
	waiter := fleet.MustReserve("H100:8", dibstest.Detached("20s"))
	fleet.Clock.Advance(26 * time.Second)
	var last api.Event
	for event, err := range fleet.Client.Events(t.Context(), api.EventQuery{Object: waiter.ID}) {
		succeed(t, err)
		last = event
	}
	if last.Action != string(api.ActionGranted) || !last.At.Equal(noon.Add(5*time.Second)) {
		t.Errorf("the waiter's last event is %s at %s", last.Action, last.At)
	}
}
