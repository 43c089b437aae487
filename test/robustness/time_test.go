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

// Time changes claims between calls, which a model of calls cannot follow. So
// these runs are checked against the event log, which orders everything.

// diary is what the clients of a timed run were told.
type diary struct {
	// unit scales every lease and wait.
	unit time.Duration

	mu       sync.Mutex
	answered []api.Reservation
}

// act makes one random call. Refusals are answers, not errors.
func (d *diary) act(ctx context.Context, c *client.Client, random *rand.Rand, now time.Time) error {
	length := func() string { return fmt.Sprint((d.unit * time.Duration(1+random.IntN(8))).Milliseconds(), "ms") }
	wanted := reservation(holder{project: []string{"vision", "speech"}[random.IntN(2)]}, 1<<random.IntN(3))
	wanted.TTL = new(length())
	d.mu.Lock()
	recent := d.answered[max(len(d.answered)-6, 0):]
	d.mu.Unlock()

	var claim api.Reservation
	var err error
	switch kind := random.IntN(10); {
	case kind < 2 || len(recent) == 0:
		claim, err = client.Create(ctx, c, wanted)
	case kind < 4:
		wanted.StartsAt = new(now.Add(d.unit * time.Duration(1+random.IntN(12))).Format(time.RFC3339Nano))
		claim, err = client.Create(ctx, c, wanted)
	case kind < 6:
		wanted.Wait, wanted.Detached = new(length()), true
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
		d.mu.Lock()
		defer d.mu.Unlock()
		d.answered = append(d.answered, claim)
	}
	return err
}

func TestLeasesBookingsAndWaitersSurviveRestartsAndAClockThatStepsBack(t *testing.T) {
	for _, engine := range []dibstest.Engine{dibstest.SQLite, dibstest.Postgres} {
		t.Run(string(engine), func(t *testing.T) {
			fleet := stock(t, engine, engine.Database(t))
			fleet.Clock.Set(time.Date(2100, time.January, 1, 0, 0, 0, 0, time.UTC))
			d, clock := diary{unit: time.Minute}, rand.New(rand.NewPCG(chosenSeed(t), 0))
			for round := range uint64(6) {
				var all sync.WaitGroup
				for process := range uint64(3) {
					c, random := fleet.Connect(connect.Hooks{}), rand.New(rand.NewPCG(chosenSeed(t), 3*round+process+1))
					all.Go(func() {
						for range 40 {
							if err := d.act(t.Context(), c, random, fleet.Clock.Now()); err != nil {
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
			d.audit(t, fleet.Connect(connect.Hooks{}))
		})
	}
}

func TestLeasesBookingsAndWaitersSurviveCrashes(t *testing.T) {
	r := newRun(t, dibstest.Build(t), dibstest.Postgres, chosenSeed(t))
	d := diary{unit: 40 * time.Millisecond}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	// The history only paces the faults. A call that gets no answer leaves no entry in the diary.
	finish := r.startWorkers(ctx, func(w *worker) operation {
		if err := d.act(ctx, w.client, w.choices, time.Now()); api.HasCode(err, api.Internal) {
			r.surprise(err)
		}
		return capacity{}
	})
	defer func() { cancel(); finish() }()
	for _, fault := range r.faults() {
		r.awaitCalls(ctx, callsBetweenFaults)
		fault()
	}
	r.awaitCalls(ctx, callsBetweenFaults)
	finish()
	check(t, errors.Join(r.surprises...))
	time.Sleep(30 * d.unit) // longer than any wait or booking with its lease
	d.audit(t, newWorker(r, workers).client)
}

// audit checks the log of a run whose every lease and wait is over.
func (d *diary) audit(t *testing.T, c *client.Client) {
	sums, err := c.Capacity(t.Context(), nil)
	check(t, err)
	if held := sums.Models["H100"].Held; held != 0 {
		t.Errorf("%v cards are still held", held)
	}
	live, logged, seen := map[string]api.Reservation{}, map[string]bool{}, map[string]int{}
	var last time.Time
	for event, err := range c.Events(t.Context(), api.EventQuery{Kind: api.KindReservation}) {
		check(t, err)
		var claim api.Reservation
		check(t, json.Unmarshal(event.Object, &claim))
		if event.At.Before(last) || event.Action == "expired" && event.At.Before(live[claim.ID].ExpiresAt) {
			t.Errorf("revision %d (%s) came too early, at %s", event.Revision, event.Action, event.At)
		}
		last, live[claim.ID], logged[promise(claim)] = event.At, claim, true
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
	for _, claim := range d.answered {
		if !logged[promise(claim)] {
			t.Errorf("the log lacks what a client was told: %s", promise(claim))
		}
	}
	for _, what := range []string{"active", "scheduled", "pending", "granted", "renewed", "expired", "deleted"} {
		if seen[what] == 0 {
			t.Errorf("nothing was ever %s, so that was not tested: %v", what, seen)
		}
	}
}

func promise(claim api.Reservation) string {
	return fmt.Sprint(claim.ID, cardsOf(claim), claim.HeldFrom.UnixMicro(), claim.ExpiresAt.UnixMicro())
}

// overcommitted looks at now and at every later start, since only a start adds to what is held.
func overcommitted(live map[string]api.Reservation, now time.Time) string {
	for _, starting := range live {
		instant := slices.MaxFunc([]time.Time{now, starting.HeldFrom}, time.Time.Compare)
		var l ledger
		for _, claim := range live {
			if claim.Status == api.Pending || instant.Before(claim.HeldFrom) || !instant.Before(claim.ExpiresAt) {
				continue
			}
			var legal bool
			if l, legal = l.grant(holder{claim.ID, *claim.Project}, int(claim.Totals.Devices["H100"]), cardsOf(claim)); !legal {
				return fmt.Sprintf("%s has a card or a quota of another at %s", claim.ID, instant)
			}
		}
	}
	return ""
}
