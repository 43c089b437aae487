package fleetview_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fleetview"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestCapacityAndStatusCountPiecesOfCards(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", coretest.Cards("H100", 4, "'drained_indices': [3]")), coretest.Server("b", coretest.Cards("T4", 1, "'shares': 3")),
		coretest.Server("c", "'drain': true", coretest.Cards("H100", 2)), coretest.Server("d"), coretest.Server("e"))
	l.Reserve(coretest.Group("PACK", coretest.H100(0.25)))
	l.Reserve("{'requests': [{'selector': {'quantity': 3}, 'resources': {'gpu': 'T4 shared:1'}}]}")
	l.Reserve("{'requests': [{'selector': {}}]}")
	capacity := fleetview.Capacity(l.Ledger, coretest.Everything, coretest.Noon)
	coretest.WantSame(t, capacity.Models, map[string]api.ModelCapacity{
		"H100": {Class: api.GPU, Total: 6, Held: 0.25, Free: 2.75, Drained: 3, MostFreeOnOneInstance: 2},
		"T4":   {Class: api.GPU, Total: 1, Held: 1},
	})
	servers := capacity.Types["server"]
	coretest.WantSame(t, []int64{servers.Total, servers.Held, servers.Free, servers.Drained}, []int64{5, 3, 1, 1})
	coretest.WantSame(t, servers.CPUMillis, api.Usage{Total: 320_000, Held: 64_300, Free: 191_700, MostFreeOnOneInstance: 64_000})
	for name, want := range map[string]api.InstanceStatus{"a": api.Partial, "c": api.Drained, "d": api.Reserved, "e": api.Available} {
		coretest.WantSame(t, fleetview.InstanceState(l.Ledger, name, coretest.Noon, ledger.Viewer{}).Status, want)
	}
}

func TestStateAndCapacityShowTheMomentAndListBookings(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", coretest.Cards("H100", 8)))
	l.Book("soon", coretest.GPU("H100:2"), coretest.Hours(1, 2))
	coretest.WantSame(t, fleetview.InstanceState(l.Ledger, "a", coretest.Noon, ledger.Viewer{}).Status, api.Available)
	coretest.WantSame(t, fleetview.InstanceState(l.Ledger, "a", coretest.Noon, ledger.Viewer{Project: "other"}).Holders, []api.Holder{{Project: "default", StartsAt: coretest.Hour(1), ExpiresAt: coretest.Hour(2)}})
	coretest.WantSame(t, fleetview.InstanceState(l.Ledger, "a", coretest.Hour(1), ledger.Viewer{Project: "other"}).Holders, []api.Holder{{Project: "default", ExpiresAt: coretest.Hour(2)}})
	for at, want := range []float64{0, 2, 0} {
		coretest.WantSame(t, fleetview.Capacity(l.Ledger, coretest.Everything, coretest.Hour(at)).Models["H100"].Held, want)
	}
}
