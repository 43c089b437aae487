package service_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func upTo(most int64) func(*api.Reservation) {
	return func(r *api.Reservation) { r.Requests[0].Selector = &api.Selector{MaxQuantity: &most} }
}

func TestAnElasticWaiterKeepsWhatItWasGrantedThroughARestoreAnEditAndATakeOver(t *testing.T) {
	t.Parallel()
	fleet := dibstest.LocalFile.New(t, dibstest.Node("gpu-01", "H100", 8)) // The restored fleet has the same owner.
	fleet.Clock.Set(time.Now())
	staying, leaving := fleet.MustReserve("H100:2"), fleet.MustReserve("H100:2", upTo(3))
	withShm := func(r *api.Reservation) { r.Requests[0].Resources.Shm = new(api.Quantity("1Gi")) }
	wanted := dibstest.GPUs("H100:1", upTo(8), withShm, dibstest.Named("train"), dibstest.TTL("1h"))
	waiter := wanted
	dibstest.Detached("1h")(&waiter)
	dibstest.Create(fleet, waiter)
	dibstest.Delete[api.Reservation](fleet, leaving.ID)
	granted := dibstest.Find[api.Reservation](fleet, "train")
	coretest.WantSame(t, len(granted.Allocations["default"]), 6)
	coretest.WantSame(t, granted.Allocations["default"][5].ShmBytes, 1<<30)
	coretest.WantSame(t, granted.Totals.Devices["H100"], 8)
	dibstest.Delete[api.Reservation](fleet, staying.ID)

	var backup bytes.Buffer
	_, err := store.Backup(t.Context(), fleet.Database, &backup)
	succeed(t, err)
	database := dibstest.SQLite.Database(t)
	_, err = store.Restore(t.Context(), database, bytes.NewReader(backup.Bytes()))
	succeed(t, err)
	restored := dibstest.LocalFile.Open(t, database)

	tried, err := client.DryRun(t.Context(), restored.Client, dibstest.GPUs("H100:1", upTo(8)))
	succeed(t, err)
	coretest.WantSame(t, len(tried.Allocations["default"]), 2)
	edited := dibstest.Edit(restored, "train", func(r *api.Reservation) {
		r.Wait, r.Detached, r.TTL = nil, false, new("2h")
		upTo(16)(r)
	})
	coretest.WantSame(t, edited.Allocations, granted.Allocations)
	takingOver(&wanted)
	coretest.WantSame(t, dibstest.Create(restored, wanted).Allocations, granted.Allocations)
}
