package service_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func expectProblems(t *testing.T, claim api.Claim, want ...string) {
	t.Helper()
	var got []string
	for _, p := range claim.Problems {
		got = append(got, fmt.Sprint(p.Part, " ", p.Instance, " ", p.Cause))
	}
	health := api.Degraded
	if want == nil {
		health = api.Healthy
	}
	if !slices.Equal(got, want) || claim.Health != health {
		t.Fatalf("it is %s, with %+v; want %q", claim.Health, claim.Problems, want)
	}
}

func TestAFaultOutlastsAnEditOfItsInstanceAndARestartAndKeepsTheVersion(t *testing.T) {
	t.Parallel()
	node := dibstest.Node("b", "T4", 2)
	node.Devices[0].UUIDs = []string{"GPU-0", "GPU-1"}
	fleet := timedFleet(t, node)
	job := fleet.MustReserve("T4:1")
	expectProblems(t, job.Claim)
	planned := dibstest.Find[api.ResourceInstance](fleet, "b")
	fleet.Down("b", 0)

	planned.Devices[0].UUIDs[0] = "GPU-new"
	_, err := client.Update(t.Context(), fleet.Client, planned)
	succeed(t, err)
	restart(fleet)
	faults := dibstest.Find[api.ResourceInstance](fleet, "b").DownCards
	if len(faults) != 1 || faults[0].Reason != "Xid 79" || faults[0].By == "" || !faults[0].Since.Equal(noon) {
		t.Fatalf("the faults are %+v", faults)
	}
	expectProblems(t, dibstest.Find[api.Reservation](fleet, job.ID).Claim, "default[0] b down")

	fleet.Up("b")
	fleet.Up("b")
	job = dibstest.Find[api.Reservation](fleet, job.ID)
	expectProblems(t, job.Claim)
	if uuid := *job.Allocations[api.DefaultRequest][0].Devices[0].UUID; uuid != "GPU-new" {
		t.Errorf("the claim still has the UUID %s", uuid)
	}
	if events := eventsOf(t, fleet, "b"); len(events) != 4 || events[1].Reason != "GPU card 0: Xid 79" {
		t.Errorf("the events are %+v", events)
	}
}

func TestABadReportOfAFaultIsRefused(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	id := dibstest.Find[api.ResourceInstance](fleet, "a").ID
	for phrase, request := range map[string]api.DownRequest{
		"The reason is empty":                 {Reason: " "},
		"the limit is 500":                    {Reason: strings.Repeat("x", 501)},
		"has no card 8. It has GPU cards 0-7": {Reason: "x", Cards: []api.CardRef{{Index: 1}, {Index: 8}}},
		"is not a class":                      {Reason: "x", Cards: []api.CardRef{{Class: "gpu"}}},
	} {
		_, err := fleet.Client.MarkDown(t.Context(), id, request)
		dibstest.ExpectError(t, err, api.Invalid, phrase)
	}
	fleet.MustReserve("H100:8")
}

func TestARepairIsStoredWithTheReservationsThatFollowAndSeenByOtherProcesses(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t, dibstest.Node("b", "H100", 8), dibstest.Node("c", "H100", 8))
	other := fleet.Connect(connect.Hooks{})
	whole := api.Bundle{"GPU/H100/count": 8}
	group := dibstest.Create(fleet, api.ResourceGroup{Bundles: []api.Bundle{whole, whole}})
	inner := fleet.MustReserve("H100:2", func(r *api.Reservation) { r.ResourceGroup = &group.ID })
	_, err := other.Status(t.Context())
	succeed(t, err)
	fleet.Down("a")

	onlyHealthy := api.Repair{Parts: []string{"1"}}
	unmoved, err := client.Repair[api.ResourceGroup](t.Context(), fleet.Client, group.ID, onlyHealthy)
	succeed(t, err)
	expectProblems(t, unmoved.Claim, "0 a down")
	repaired, err := client.Repair[api.ResourceGroup](t.Context(), fleet.Client, group.ID, api.Repair{})
	succeed(t, err)
	expectProblems(t, repaired.Claim)
	if repaired.Allocations[0].Instance != "c" || repaired.Version != group.Version {
		t.Errorf("the repair gave %+v", repaired)
	}

	fleet.Client = other
	inner = dibstest.Find[api.Reservation](fleet, inner.ID)
	expectProblems(t, inner.Claim)
	if got := inner.Allocations[api.DefaultRequest][0].Instance; got != "c" {
		t.Errorf("the reservation is on %s", got)
	}
	fleet.Up("a")
	fleet.MustReserve("H100:8")
	_, err = fleet.Reserve("H100:1")
	dibstest.ExpectError(t, err, api.Busy)
}

func TestABookingRepairsItselfInAProcessThatDidNotMakeIt(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t, dibstest.Node("b", "H100", 8))
	repairs := func(r *api.Reservation) { r.OnDegraded = new(api.OnDegradedRepair) }
	booking := fleet.MustReserve("H100:8", dibstest.Booked(noon.Add(time.Hour), "1h"), repairs)
	restart(fleet)
	maintenance := dibstest.Create(fleet, api.Maintenance{
		Name: "pdu", StartsAt: "2100-01-05T13:30:00Z", Duration: "1h", Selector: &api.Selector{Instance: new("a")},
	})
	booking = expectStatus(t, fleet, booking.ID, api.Scheduled)
	expectProblems(t, booking.Claim)
	expectHistory(t, fleet, booking.ID, "created@0 degraded@0 repaired@0")
	last := eventsOf(t, fleet, booking.ID)[2]
	if last.Actor != "dibs" || !strings.Contains(last.Reason, `from "a" to "b"`) || maintenance.AffectedCount != 0 {
		t.Errorf("the event is %+v, and the maintenance %+v", last, maintenance)
	}
}

func TestMaintenanceListsWhoIsInItsWayAndEndsWithNoServer(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	open := fleet.MustReserve("H100:1", dibstest.Named("open"))
	fleet.MustReserve("H100:1", dibstest.TTL("1h"))
	pdu := dibstest.Create(fleet, api.Maintenance{Name: "pdu", StartsAt: "2100-01-05T13:00:00Z", Duration: "1h"})
	if len(pdu.Affected) != 1 || pdu.Affected[0].Name != "open" || pdu.Status != api.MaintenanceScheduled {
		t.Fatalf("the maintenance is %+v", pdu)
	}
	waiter := fleet.MustReserve("H100:1", dibstest.Detached("3h"))

	fleet.Clock.Set(noon.Add(90 * time.Minute))
	restart(fleet)
	capacity, err := fleet.Client.Capacity(t.Context(), nil)
	succeed(t, err)
	instance := dibstest.Find[api.ResourceInstance](fleet, "a")
	h100 := capacity.Models["H100"]
	if h100.Maintenance != 7 || h100.Held != 1 || instance.Status != api.InMaintenance {
		t.Errorf("the capacity is %+v, and the instance %+v", h100, instance.InstanceState)
	}

	fleet.Clock.Set(noon.Add(5 * time.Hour))
	if got := expectStatus(t, fleet, waiter.ID, api.Active).HeldFrom; !got.Equal(noon.Add(2 * time.Hour)) {
		t.Errorf("the waiter began at %s", got)
	}
	expectProblems(t, dibstest.Find[api.Reservation](fleet, open.ID).Claim)
	pdu = dibstest.Find[api.Maintenance](fleet, "pdu")
	if pdu.Status != api.MaintenanceEnded || pdu.AffectedCount != 0 {
		t.Errorf("the maintenance is %+v", pdu)
	}
}

func TestALeaseThatRunsOutUnseenLeavesItsBoardAwaitingCleaning(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	dibstest.Create(fleet, api.ResourceType{Name: "board", NeedsCleaning: new(true)})
	dibstest.Create(fleet, api.ResourceInstance{Name: "b1", Type: "board"})
	wanted := api.Reservation{Requests: []api.Request{{Selector: &api.Selector{Type: new("board")}}}}
	wanted.TTL = new("1h")
	dibstest.Create(fleet, wanted)

	fleet.Clock.Set(noon.Add(3 * time.Hour))
	restart(fleet)
	_, err := client.Create(t.Context(), fleet.Client, wanted)
	dibstest.ExpectError(t, err, api.Busy, "has awaited cleaning for 2h", "No janitor")
	uncleaned, err := client.List[api.ResourceInstance](t.Context(), fleet.Client, api.Query{Status: "cleaning"})
	succeed(t, err)
	capacity, err := fleet.Client.Capacity(t.Context(), nil)
	succeed(t, err)
	if boards := capacity.Types["board"]; len(uncleaned) != 1 || boards.Cleaning != 1 || boards.Free != 0 {
		t.Errorf("the list has %+v, and the capacity %+v", uncleaned, boards)
	}
	fleet.Ready("b1")
	dibstest.Delete[api.Reservation](fleet, dibstest.Create(fleet, wanted).ID)

	for _, needsCleaning := range []bool{false, true} {
		dibstest.Edit(fleet, "board", func(board *api.ResourceType) { board.NeedsCleaning = &needsCleaning })
	}
	restart(fleet)
	dibstest.Create(fleet, wanted)
}
