package store_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// Random histories run for several times the retention, so that objects outlive their events and events their objects.
func TestABodyIsKeptExactlyAsLongAsAnObjectOrAnEventRefersToIt(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		var clock dibstest.Clock
		clock.Set(noon)
		db := open(t, engine.Database(t), store.Options{Now: clock.Now})
		random := rand.New(rand.NewPCG(1, 2))
		actions := []api.Action{api.ActionUpdated, api.ActionRenewed, api.ActionRenewed, api.ActionDeleted}
		var live []store.Record
		for round := range 40 {
			tx := must(db.Begin(t.Context()))(t)
			for i := range 30 {
				if len(live) == 0 || random.IntN(3) == 0 {
					live = append(live, tx.Append(claim(fmt.Sprint(round, "-", i))).Record)
					continue
				}
				at, action := random.IntN(len(live)), actions[random.IntN(len(actions))]
				live[at] = tx.Append(store.Event{Action: action, Record: live[at]}).Record
				if action == api.ActionDeleted {
					live = slices.Delete(live, at, at+1)
				}
			}
			check(t, tx.Commit(t.Context()))
			clock.Advance(10 * 24 * time.Hour)
			expect(t, storedBodies(t, db), referencedBodies(t, db, live))
		}
		if oldest := must(db.EventsToReplay(t.Context(), 0, 1))(t)[0].Revision; oldest < 600 {
			t.Errorf("only the events before %d were pruned", oldest)
		}
	})
}

// storedBodies lists the ids of the bodies that events have written and that still exist.
func storedBodies(t *testing.T, db *store.Store) []int64 {
	var all, existing []int64
	for revision := range must(db.Head(t.Context()))(t).Revision {
		all = append(all, revision+1)
	}
	for id := range must(db.Bodies(t.Context(), all))(t) {
		existing = append(existing, id)
	}
	slices.Sort(existing)
	return existing
}

func referencedBodies(t *testing.T, db *store.Store, live []store.Record) []int64 {
	var ids []int64
	for _, record := range live {
		ids = append(ids, record.BodyID)
	}
	for _, event := range must(db.Events(t.Context(), store.EventRange{Before: math.MaxInt64, Limit: 10_000}))(t) {
		ids = append(ids, event.Event.Record.BodyID)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
