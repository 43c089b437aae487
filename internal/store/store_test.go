package store_test

import (
	"fmt"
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
		full.Actor, full.IdempotencyKey, full.Fingerprint, full.Group, full.StartsAt, full.EndsAt = "ci", "key", "print", "g", noon, noon.Add(time.Microsecond)
		full.Holds = []api.Hold{{Instance: "n", Cores: []int{1, 2}, MemoryBytes: 1 << 60, Devices: []api.DeviceHold{{Class: "GPU", Index: 3, Fraction: 1}}}}
		written := commit(t, db, full, claim("bare"))

		expect(t, must(db.EventsAfter(t.Context(), 0, 10))(t), written)
		expect(t, must(db.EventsByKey(t.Context(), []string{"a", "b", "key"}))(t), map[string]store.Event{"key": written[0]})
		expect(t, must(db.List(t.Context(), store.Listing{Kind: api.KindReservation, Limit: 10}))(t), []store.Record{written[0].Record, written[1].Record})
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
		event.Action, event.Name = store.Updated, "new"
		tx.Append(event)
		expect(t, []int{named("old"), named("new")}, []int{0, 1})
		event.Action = store.Deleted
		tx.Append(event)
		_, found, err := tx.Get(t.Context(), api.KindReservation, event.ID)
		check(t, err)
		expect(t, found, false)
		tx.Append(claim("other"))
		expect(t, names(t, tx.Reader), []string{"other"})

		tx.Rollback()
		expect(t, len(names(t, db.Reader)), 0)
		expect(t, must(db.Head(t.Context()))(t).Revision, 0)
	})
}

func TestChangeThatTheDatabaseRefusesDoomsItsWholeTransaction(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		db := open(t, engine.Database(t), store.Options{})
		tx := must(db.Begin(t.Context()))(t)
		tx.Append(claim("twice"))
		tx.Append(claim("twice"))
		_, err := tx.EventsAfter(t.Context(), 0, 1)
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
			_, found, err := tx.Get(t.Context(), api.KindResourceGroup, text)
			check(t, err)
			expect(t, found, false)
			expect(t, len(must(tx.List(t.Context(), store.Listing{Kind: api.KindProject, Name: text, Limit: 1}))(t)), 0)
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
		var all sync.WaitGroup
		start := make(chan struct{})
		for i := range writers {
			db := open(t, location, store.Options{})
			all.Go(func() {
				<-start
				tx := must(db.Begin(t.Context()))(t)
				if len(names(t, tx.Reader)) < quota {
					time.Sleep(10 * time.Millisecond)
					tx.Append(claim(fmt.Sprint(i)))
				}
				check(t, tx.Commit(t.Context()))
			})
		}
		close(start)
		all.Wait()
		expect(t, len(names(t, open(t, location, store.Options{}).Reader)), quota)
	})
}

func TestLoadYieldsEveryObjectInOrderAndStopsAtAnError(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		db := open(t, engine.Database(t), store.Options{})
		commit(t, db, claims("c", 3000)...)
		var loaded []string
		check(t, db.Load(t.Context(), func(r store.Record) error { loaded = append(loaded, r.Name); return nil }))
		expect(t, loaded, append([]string{api.DefaultProject}, names(t, db.Reader)...))

		calls := 0
		err := db.Load(t.Context(), func(store.Record) error { calls++; return api.Errorf(api.Internal, "Unreadable", "") })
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
		oldest := func() int64 { return must(db.EventsAfter(t.Context(), 0, 1))(t)[0].Revision }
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
