//go:build robustness

package robustness_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// These runs add bookings and a clock that steps back, which the model of the queue
// does not have. They are checked against the event log, which orders everything.

// timedRun makes the calls of a timed run, and records the claims that dibs returned.
type timedRun struct {
	// unit scales every lease and wait.
	unit time.Duration

	mu       sync.Mutex
	answered []api.Reservation
}

// act makes one random call. Refusals are answers, not errors.
func (timed *timedRun) act(ctx context.Context, c *client.Client, random *rand.Rand, now time.Time) error {
	length := func() string { return fmt.Sprint((timed.unit * time.Duration(1+random.IntN(8))).Milliseconds(), "ms") }
	wanted := reservation(holder{project: []string{"vision", "speech"}[random.IntN(2)]}, 1<<random.IntN(3))
	wanted.TTL = new(length())
	timed.mu.Lock()
	recent := timed.answered[max(len(timed.answered)-6, 0):]
	timed.mu.Unlock()

	var claim api.Reservation
	var err error
	kind := random.IntN(10)
	switch {
	case kind < 2 || len(recent) == 0:
		claim, err = client.Create(ctx, c, wanted)
	case kind < 4:
		wanted.StartsAt = new(now.Add(timed.unit * time.Duration(1+random.IntN(12))).Format(time.RFC3339Nano))
		claim, err = client.Create(ctx, c, wanted)
	case kind < 6:
		wanted.Wait = new(length())
		wanted.Detached = true
		claim, err = client.Create(ctx, c, wanted)
	case kind < 8:
		claim, err = client.Renew[api.Reservation](ctx, c, recent[random.IntN(len(recent))].ID, wanted.TTL)
	default:
		err = client.Delete[api.Reservation](ctx, c, recent[random.IntN(len(recent))].ID)
	}
	if api.HasCode(err, api.Busy, api.OverQuota, api.NotFound, api.Conflict, api.Invalid) {
		return nil // a booking is invalid if it was over before it arrived
	}
	if err == nil && claim.ID != "" {
		timed.mu.Lock()
		defer timed.mu.Unlock()
		timed.answered = append(timed.answered, claim)
	}
	return err
}

func TestLeasesBookingsAndWaitersSurviveRestartsAndAClockThatStepsBack(t *testing.T) {
	for _, engine := range engines {
		t.Run(string(engine), func(t *testing.T) {
			fleet := newFleet(t, engine, engine.Database(t))
			fleet.Clock.Set(time.Date(2100, time.January, 1, 0, 0, 0, 0, time.UTC))
			timed := timedRun{unit: time.Minute}
			clock := rand.New(rand.NewPCG(chosenSeed(t), 0))
			for round := range uint64(6) {
				var all sync.WaitGroup
				for process := range uint64(3) {
					c := fleet.Connect(connect.Hooks{})
					random := rand.New(rand.NewPCG(chosenSeed(t), 3*round+process+1))
					all.Go(func() {
						for range 40 {
							if err := timed.act(t.Context(), c, random, fleet.Clock.Now()); err != nil {
								t.Error(err)
							}
							fleet.Clock.Advance(time.Duration(random.IntN(80)-20) * time.Second)
						}
					})
				}
				all.Wait()
				fleet.Clock.Advance(-time.Duration(clock.IntN(3)) * time.Minute)
			}
			fleet.Clock.Advance(24 * time.Hour)
			timed.audit(t, fleet.Connect(connect.Hooks{}))
		})
	}
}

func TestLeasesBookingsAndWaitersSurviveCrashes(t *testing.T) {
	r := newRun(t, dibstest.Build(t), dibstest.Postgres, chosenSeed(t))
	timed := timedRun{unit: 40 * time.Millisecond}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	// The history only paces the faults. A call that gets no answer is not recorded.
	finish := r.startWorkers(ctx, func(w *worker) call {
		if err := timed.act(ctx, w.client, w.choices, time.Now()); api.HasCode(err, api.Internal) {
			r.recordUnexpected(err)
		}
		return capacity{}
	})
	defer finish()
	defer cancel()
	for _, fault := range r.faults() {
		r.awaitCalls(ctx, r.callsBetweenFaults)
		fault()
	}
	r.awaitCalls(ctx, r.callsBetweenFaults)
	finish()
	check(t, errors.Join(r.unexpected...))
	last := newWorker(r, workers).client
	awaitAllEnded(t, last)
	timed.audit(t, last)
}

// audit checks the log of a run whose every lease and wait is over.
func (timed *timedRun) audit(t *testing.T, c *client.Client) {
	sums, err := c.Capacity(t.Context(), nil)
	check(t, err)
	if held := sums.Models["H100"].Held; held != 0 {
		t.Errorf("%v cards are still held", held)
	}
	live := map[string]api.Reservation{}
	logged := map[string]bool{}
	seen := map[string]int{}
	var last time.Time
	for event, err := range c.Events(t.Context(), api.EventQuery{Kind: api.KindReservation}) {
		check(t, err)
		var claim api.Reservation
		check(t, json.Unmarshal(event.Object, &claim))
		expiredEarly := event.Action == "expired" && event.At.Before(live[claim.ID].ExpiresAt)
		if event.At.Before(last) || expiredEarly {
			t.Errorf("revision %d (%s) came too early, at %s", event.Revision, event.Action, event.At)
		}
		last = event.At
		live[claim.ID] = claim
		logged[describeGrant(claim)] = true
		seen[event.Action]++
		seen[string(claim.Status)]++
		if event.Action == "deleted" || event.Action == "expired" {
			delete(live, claim.ID)
		} else if fault := overcommitted(live, event.At); fault != "" {
			t.Fatalf("after revision %d (%s), %s", event.Revision, event.Action, fault)
		}
	}
	if len(live) > 0 {
		t.Errorf("%d claims never ended", len(live))
	}
	for _, claim := range timed.answered {
		if !logged[describeGrant(claim)] {
			t.Errorf("the log lacks what a client was told: %s", describeGrant(claim))
		}
	}
	for _, what := range []string{"active", "scheduled", "pending", "granted", "renewed", "expired", "deleted"} {
		if seen[what] == 0 {
			t.Errorf("nothing was ever %s, so that was not tested: %v", what, seen)
		}
	}
}

// describeGrant describes what a claim was granted: its id, its cards, its start and its end.
func describeGrant(claim api.Reservation) string {
	return fmt.Sprint(claim.ID, cardsOf(claim), claim.HeldFrom.UnixMicro(), claim.ExpiresAt.UnixMicro())
}

// overcommitted describes a card that is held twice or a quota that is exceeded, or returns "" if there is none.
// It checks now and every later start, since only a start adds to what is held.
func overcommitted(live map[string]api.Reservation, now time.Time) string {
	for _, starting := range live {
		instant := slices.MaxFunc([]time.Time{now, starting.HeldFrom}, time.Time.Compare)
		var l ledger
		for _, claim := range live {
			if claim.Status == api.Pending || instant.Before(claim.HeldFrom) || !instant.Before(claim.ExpiresAt) {
				continue
			}
			var legal bool
			l, legal = l.grant(holder{claim.ID, *claim.Project}, int(claim.Totals.Devices["H100"]), cardsOf(claim))
			if !legal {
				return fmt.Sprintf("%s has a card or a quota of another at %s", claim.ID, instant)
			}
		}
	}
	return ""
}
