package store_test

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func TestRecordsAndEventsComeBackAsWritten(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		db := open(t, engine.Database(t), store.Options{})
		full := claim("it's \"π\"; -- $1 \\")
		full.Actor, full.IdempotencyKey, full.Fingerprint = "ci", "key", "print"
		full.Record.Group, full.Record.HeldBefore = "g", time.Hour+time.Microsecond
		full.Record.StartsAt, full.Record.EndsAt = noon, noon.Add(time.Microsecond)
		full.Record.AskBy, full.Record.RenewedAt = noon.Add(time.Minute), noon.Add(time.Second)
		full.Record.Holds = []api.Hold{{
			Instance: "n", Cores: []int{1, 2}, MemoryBytes: 1 << 60,
			Devices: []api.DeviceHold{{Class: "GPU", Index: 3, Fraction: 1}},
		}}
		bare := claim("bare")
		bare.Record.State = api.StatePending
		written := commit(t, db, full, bare)

		withoutHolds := written[0]
		withoutHolds.Record.Holds = nil
		expect(t, must(db.EventsToReplay(t.Context(), 0, 10))(t), written)
		byKey := must(db.EventsByKey(t.Context(), []string{"a", "b", "key"}))(t)
		expect(t, byKey, map[string]store.Event{"key": withoutHolds})
		listed := must(db.List(t.Context(), store.Listing{Kind: api.KindReservation, Limit: 10}))(t)
		expect(t, listed, []store.Record{withoutHolds.Record, written[1].Record})
	})
}

func TestReplayHasTheBodyOfAGrantedClaimOnlyIfARepairMayNeedIt(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		db := open(t, engine.Database(t), store.Options{})
		plain, inGroup, selfRepairing := claim("plain"), claim("in a group"), claim("repairs itself")
		inGroup.Record.Group = "g"
		selfRepairing.Record.RepairsItself = true
		written := commit(t, db, plain, inGroup, selfRepairing)

		written[0].Record.Body = ""
		expect(t, must(db.EventsToReplay(t.Context(), 0, 10))(t), written)
	})
}

func TestEventsAreFoundByTheIDOrTheNameOfTheirObject(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		db := open(t, engine.Database(t), store.Options{})
		written := commit(t, db, claim("a"), claim("b"))
		renamed, namedLikeAnID := written[0], written[1]
		renamed.Action, renamed.Record.Name = api.ActionUpdated, "c"
		namedLikeAnID.Action, namedLikeAnID.Record.Name = api.ActionUpdated, "a"
		commit(t, db, renamed, namedLikeAnID)

		revisions := func(wanted store.EventRange) (found []int64) {
			for _, event := range must(db.Events(t.Context(), wanted))(t) {
				expect(t, event.BodyBytes, int64(len("{}")))
				found = append(found, event.Event.Revision)
			}
			return found
		}
		expect(t, revisions(store.EventRange{Object: "a", Before: math.MaxInt64, Limit: 9}), []int64{1, 3, 4})
		expect(t, revisions(store.EventRange{Object: "a", After: 1, Before: 9, Limit: 1}), []int64{3})
		expect(t, revisions(store.EventRange{Object: "a", Before: 9, NewestFirst: true, Limit: 2}), []int64{4, 3})
		expect(t, revisions(store.EventRange{Object: "c", Before: 9, Limit: 9}), []int64{3})
		expect(t, revisions(store.EventRange{After: 1, Before: 4, NewestFirst: true, Limit: 9}), []int64{3, 2})
	})
}

func TestTransactionReadsItsOwnChangesAndRollbackDropsThem(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		db := open(t, engine.Database(t), store.Options{})
		tx := must(db.Begin(t.Context()))(t)
		named := func(name string) int {
			return len(must(tx.List(t.Context(), store.Listing{Kind: api.KindReservation, Name: name, Limit: 1}))(t))
		}
		event := tx.Append(claim("old"))
		expect(t, named("old"), 1)
		event.Action, event.Record.Name = api.ActionUpdated, "new"
		event = tx.Append(event)
		expect(t, []int{named("old"), named("new")}, []int{0, 1})
		event.Action = api.ActionDeleted
		tx.Append(event)
		_, found, err := tx.Get(t.Context(), event.Record.ID)
		check(t, err)
		expect(t, found, false)
		tx.Append(claim("other"))
		expect(t, names(t, tx.Reader), []string{"other"})

		tx.Rollback()
		expect(t, len(names(t, db.Reader)), 0)
		expect(t, must(db.Head(t.Context()))(t).Revision, 0)
	})
}

func TestChangeThatTheDatabaseRefusesFailsItsWholeTransaction(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		db := open(t, engine.Database(t), store.Options{})
		tx := must(db.Begin(t.Context()))(t)
		tx.Append(claim("twice"))
		tx.Append(claim("twice"))
		_, err := tx.EventsToReplay(t.Context(), 0, 1)
		dibstest.ExpectError(t, err, api.Internal)
		tx.Append(claim("later"))
		dibstest.ExpectError(t, tx.Commit(t.Context()), api.Internal)

		commit(t, db, claim("next"))
		expect(t, names(t, db.Reader), []string{"next"})
	})
}

func TestSearchForTextThatCannotBeStoredFindsNothingAndHarmsNothing(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		tx := must(open(t, engine.Database(t), store.Options{}).Begin(t.Context()))(t)
		for _, text := range []string{"a\x00b", "\xff"} {
			_, found, err := tx.Get(t.Context(), text)
			check(t, err)
			expect(t, found, false)
			expect(t, len(must(tx.List(t.Context(), store.Listing{Kind: api.KindProject, Name: text, Limit: 1}))(t)), 0)
			expect(t, len(must(tx.GetAllBrief(t.Context(), []string{text}))(t)), 0)
			expect(t, len(must(tx.Events(t.Context(), store.EventRange{Object: text, Before: 9, Limit: 1}))(t)), 0)
		}
		tx.Append(claim("fine"))
		check(t, tx.Commit(t.Context()))
	})
}

func TestEachWriterSeesAllEarlierWrites(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		const writers, quota = 8, 3
		location := engine.Database(t)
		if engine == dibstest.Postgres { // a default under which a view would predate the lock
			location += "&default_transaction_isolation=serializable"
		}
		var all, started sync.WaitGroup
		started.Add(writers)
		for i := range writers {
			db := open(t, location, store.Options{})
			all.Go(func() {
				started.Done()
				started.Wait()
				tx := must(db.Begin(t.Context()))(t)
				if len(names(t, tx.Reader)) < quota {
					tx.Append(claim(fmt.Sprint(i)))
				}
				check(t, tx.Commit(t.Context()))
			})
		}
		all.Wait()
		expect(t, len(names(t, open(t, location, store.Options{}).Reader)), quota)
	})
}

func TestTryBeginGivesUpOnALockButNotOnItsOwnTransaction(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		location := engine.Database(t)
		db, other := open(t, location, store.Options{}), open(t, location, store.Options{})
		const patience = 500 * time.Millisecond
		holder := must(db.TryBegin(t.Context(), patience))(t)
		if _, err := other.TryBegin(t.Context(), 2*patience); !errors.Is(err, store.ErrLocked) {
			t.Fatalf("got %v while another transaction has the lock", err)
		}

		// The holder has now outlasted its own patience.
		holder.Append(claim("slow"))
		check(t, holder.Commit(t.Context()))
		commit(t, other, claim("next"))
		expect(t, names(t, db.Reader), []string{"slow", "next"})
	})
}

func TestLoadYieldsEveryLiveObjectInOrderAndStopsAtAnError(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		db := open(t, engine.Database(t), store.Options{})
		expired := commit(t, db, claims("c", 3000)...)[0]
		expired.Action, expired.Record.State = api.ActionExpired, api.StateExpired
		commit(t, db, expired)
		var loaded []string
		check(t, db.Load(t.Context(), func(r store.Record) error { loaded = append(loaded, r.Name); return nil }))
		expect(t, loaded, append([]string{api.DefaultProject}, names(t, db.Reader)[1:]...))

		calls := 0
		err := db.Load(t.Context(), func(store.Record) error {
			calls++
			return api.Errorf(api.Internal, "Unreadable", "")
		})
		dibstest.ExpectError(t, err, api.Internal, "Unreadable")
		expect(t, calls, 1)
	})
}

func TestSnapshotIgnoresLaterWrites(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		db := open(t, engine.Database(t), store.Options{})
		commit(t, db, claim("before"))
		check(t, db.Snapshot(t.Context(), func(view store.Reader) error {
			expect(t, names(t, view), []string{"before"})
			commit(t, db, claim("during"))
			expect(t, names(t, view), []string{"before"})
			return nil
		}))
	})
}

func TestTimeIsTheDatabasesAndNeverRunsBackwards(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		location := engine.Database(t)
		plain := open(t, location, store.Options{})
		before := time.Now().Truncate(time.Microsecond)
		if now := must(plain.Now(t.Context()))(t); now.Before(before) || now.After(time.Now()) {
			t.Errorf("the time is %v just after %v", now, before)
		}

		future := before.UTC().Add(time.Hour)
		commit(t, open(t, location, store.Options{Now: func() time.Time { return future }}), claim("ahead"))
		expect(t, must(plain.Now(t.Context()))(t), future)
		expect(t, commit(t, plain, claim("behind"))[0].At, future)
	})
}

func TestWritesRemoveEventsPastTheirRetentionALittleAtATime(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		var clock dibstest.Clock
		db := open(t, engine.Database(t), store.Options{Now: clock.Now})
		oldest := func() int64 { return must(db.EventsToReplay(t.Context(), 0, 1))(t)[0].Revision }
		clock.Set(noon)
		commit(t, db, claims("old", 320)...)
		clock.Advance(store.Retention)
		commit(t, db, claims("on the last day", 64)...)
		expect(t, oldest(), 1)

		clock.Advance(time.Second)
		commit(t, db, claims("first", 64)...)
		expect(t, oldest(), 257)
		commit(t, db, claims("second", 64)...)
		expect(t, oldest(), 321)
		expect(t, len(names(t, db.Reader)), 320+3*64)
	})
}

func TestMustExistCreatesNothing(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		location := engine.Database(t)
		for range 2 {
			_, err := store.Open(t.Context(), location, store.Options{MustExist: true})
			dibstest.ExpectError(t, err, api.WrongDatabase, "There is no database at")
		}
	})
}

func TestNewerFormatIsRefusedAlsoByAProcessThatIsRunning(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		location := engine.Database(t)
		running := open(t, location, store.Options{})
		execute(t, location, "UPDATE ledger SET format = 999")
		_, err := running.Begin(t.Context())
		dibstest.ExpectError(t, err, api.WrongDatabase, "format 999", "Upgrade dibs")
		_, err = store.Open(t.Context(), location, store.Options{})
		dibstest.ExpectError(t, err, api.WrongDatabase, "format 999", "Upgrade dibs")
	})
}

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
