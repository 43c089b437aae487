package fleetview_test

import (
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fleetview"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestCapacityAndStatusCountPiecesOfCards(t *testing.T) {
	l := coretest.NewLab(t,
		server("a", cards("H100", 4, "'drained_indices': [3]")),
		server("b", cards("T4", 1, "'shares': 3")),
		h100Server("c", 2, "'drain': true"),
		server("d"),
		server("e"),
	)
	l.Reserve(h100s("PACK", 0.25))
	l.Reserve("{'requests': [{'selector': {'quantity': 3}, 'resources': {'gpu': 'T4 shared:1'}}]}")
	l.Reserve("{'requests': [{'selector': {}}]}")
	capacity := fleetview.Capacity(l.Ledger, coretest.Everything, noon)
	coretest.WantSame(t, capacity.Models, map[string]api.ModelCapacity{
		"H100": {
			Class: api.GPU, Total: 6, Held: 0.25, Free: 2.75, Drained: 3,
			MostFreeOnOneInstance: 2, MostIdleOnOneInstance: 2,
		},
		"T4": {Class: api.GPU, Total: 1, Held: 1},
	})
	servers := capacity.Types["server"]
	coretest.WantSame(t, []int64{servers.Total, servers.Held, servers.Free, servers.Drained}, []int64{5, 3, 1, 1})
	wantCPU := api.Usage{Total: 320_000, Held: 64_300, Free: 191_700, MostFreeOnOneInstance: 64_000}
	coretest.WantSame(t, servers.CPUMillis, wantCPU)
	statuses := map[string]api.InstanceStatus{"a": api.Partial, "c": api.Drained, "d": api.Reserved, "e": api.Available}
	for name, want := range statuses {
		coretest.WantSame(t, fleetview.InstanceState(l.Ledger, name, noon, ledger.Viewer{}).Status, want)
	}
}

func TestStateAndCapacityShowTheMomentAndListBookings(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 8))
	l.Book("soon", gpu("H100:2"), hours(1, 2))
	coretest.WantSame(t, fleetview.InstanceState(l.Ledger, "a", noon, ledger.Viewer{}).Status, api.Available)
	holdersAt := func(now time.Time) []api.Holder {
		return fleetview.InstanceState(l.Ledger, "a", now, ledger.Viewer{Project: "other"}).Holders
	}
	coretest.WantSame(t, holdersAt(noon), []api.Holder{{Project: "default", StartsAt: hour(1), ExpiresAt: hour(2)}})
	coretest.WantSame(t, holdersAt(hour(1)), []api.Holder{{Project: "default", ExpiresAt: hour(2)}})
	for at, want := range []float64{0, 2, 0} {
		coretest.WantSame(t, fleetview.Capacity(l.Ledger, coretest.Everything, hour(at)).Models["H100"].Held, want)
	}
}

// busyView has a group of the default project on a, with a reservation inside, and a booking of another project on b.
func busyView(t *testing.T, viewer ledger.Viewer) fleetview.View {
	l := coretest.NewLab(t, h100Server("a", 2, inRack("r1")), server("b", cards("T4", 1)), server("c"))
	l.Hold("outer", group("PACK", "{'GPU/H100/count': 1, 'GPU/H100/stream': 5}"))
	l.Hold("job", "{'resource_group': 'outer', 'requests': [{'resources': {'gpu': 1}}]}")
	booking := l.RequestFor(gpu("T4:1"), hours(1, 2))
	booking.Project = "speech"
	l.Apply("secret", booking)
	return fleetview.New(l.Ledger, noon, viewer, map[string]int64{"vision": 2})
}

func TestStatusCountsEachProject(t *testing.T) {
	view := busyView(t, ledger.Viewer{})
	coretest.WantSame(t, view.Status().Projects, map[string]api.ProjectUsage{
		"default": {Active: 1, Instances: 1, Devices: map[string]float64{"H100": 1}},
		"speech":  {Scheduled: 1, Devices: map[string]float64{}},
		"vision":  {Pending: 2, Devices: map[string]float64{}},
	})
	coretest.WantSame(t, view.Projects(), []string{"default", "speech", "vision"})
	coretest.WantSame(t, view.Models(), []string{"H100", "T4"})
	coretest.WantSame(t, view.Waiting(), 2)
}

func TestCriteriaFindOnlyWhatTheViewerMaySee(t *testing.T) {
	view := busyView(t, ledger.Viewer{Project: "default"})
	for criteria, want := range map[fleetview.Criteria]string{
		{Project: "speech"}:     "b",
		{Model: "T4"}:           "b",
		{Status: api.Available}: "bc",
		{Type: "server"}:        "abc",
	} {
		var names []string
		for _, instance := range view.Where(criteria).Instances() {
			names = append(names, instance.Name)
		}
		if got := strings.Join(names, ""); got != want {
			t.Errorf("%+v found %q, want %q", criteria, got, want)
		}
	}
}

func TestASearchFindsOnlyTheClaimsThatTheViewerMaySee(t *testing.T) {
	view := busyView(t, ledger.Viewer{Project: "default"})
	coretest.WantSame(t, view.Search("RACK=r1", nil).Len(), 1)
	coretest.WantSame(t, view.Search("x", map[string]bool{"job": true}).Len(), 1)
	coretest.WantSame(t, view.Search("x", map[string]bool{"secret": true}).Len(), 0)
}

func TestTenancyOfAnotherProjectShowsOnlyItsCards(t *testing.T) {
	own := busyView(t, ledger.Viewer{}).Named("a").Instances()[0].Tenancies[0]
	if own.Name != "outer" || own.CPUMillis != 300 || len(own.Inside) != 1 || own.Devices[0].Streams != 5 {
		t.Errorf("got %+v", own)
	}
	other := busyView(t, ledger.Viewer{Project: "speech"}).Named("a").Instances()[0].Tenancies
	coretest.WantSame(t, other, []fleetview.Tenancy{{
		Holder:  api.Holder{Project: "default"},
		Devices: []api.DeviceHold{{Class: api.GPU, Fraction: api.WholeCard}},
	}})
}
