package service_test

import (
	"sync"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestOneWriteKeepsEveryOpenPollInTheQueue(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		fleet := dibstest.Mode{Engine: engine}.New(t, dibstest.Node("a", "H100", 8))
		fleet.Clock.Set(noon)
		fleet.MustReserve("H100:8")
		db, err := store.Open(t.Context(), fleet.Database, store.Options{Now: fleet.Clock.Now})
		succeed(t, err)
		defer db.Close()
		svc := service.New(db)
		stop := make(chan struct{})
		var polls sync.WaitGroup
		defer polls.Wait()
		defer close(stop)
		poll := func(call service.Call) string {
			asked := dibstest.GPUs("H100:1", dibstest.Waiting("1h"))
			waiter, err := svc.Reservations.Create(t.Context(), service.Admin("test"), asked)
			succeed(t, err)
			polls.Go(func() { _, _ = svc.Reservations.Await(t.Context(), call, waiter.ID, stop) })
			return waiter.ID
		}
		onlyWatched := poll(service.Call{Role: api.Viewer})
		var ids []string
		for range 300 { // These take two statements.
			ids = append(ids, poll(service.Admin("test")))
		}
		for svc.OpenPolls() < len(ids) {
			time.Sleep(time.Millisecond)
		}

		expectAskBy := func(id string, afterNoon time.Duration) {
			t.Helper()
			record, _, err := db.GetBrief(t.Context(), id)
			if err != nil || !record.AskBy.Equal(noon.Add(afterNoon)) {
				t.Fatalf("a waiter must ask by %s, want %s after noon (%v)", record.AskBy, afterNoon, err)
			}
		}
		for _, asker := range ids[:2] { // The second poll finds that the first has written for it.
			fleet.Clock.Advance(8 * time.Second)
			_, err = svc.Reservations.Get(t.Context(), service.Admin("test"), asker)
			succeed(t, err)
			for _, id := range ids {
				expectAskBy(id, 78*time.Second)
			}
		}
		expectAskBy(onlyWatched, api.AskWithin)
	})
}
