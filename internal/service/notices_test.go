package service_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// expectHistory compares the actions of an object's events, and their minutes after noon, as in "created@0".
func expectHistory(t *testing.T, fleet *dibstest.Fleet, object, want string) {
	t.Helper()
	var got []string
	for _, event := range eventsOf(t, fleet, object) {
		got = append(got, fmt.Sprint(event.Action, "@", event.At.Sub(noon).Minutes()))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("the events are %v, want %s", got, want)
	}
}

func TestExpiringComesOnceForEachEndWhicheverProcessLooks(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		fleet := dibstest.Mode{Engine: engine}.New(t, dibstest.Node("a", "H100", 8))
		fleet.Clock.Set(noon)
		job := fleet.MustReserve("H100:1", dibstest.TTL("2h"))
		first, second := fleet.Client, fleet.Connect(connect.Hooks{})
		everyoneLooks := func() {
			for _, process := range []*client.Client{second, first, fleet.Connect(connect.Hooks{})} {
				fleet.Client = process
				eventsOf(t, fleet, job.ID)
			}
		}
		everyoneLooks()
		fleet.Clock.Advance(100 * time.Minute)
		everyoneLooks()
		if diff := cmp.Diff(job, dibstest.Find[api.Reservation](fleet, job.ID)); diff != "" {
			t.Errorf("the notice has changed the claim:\n%s", diff)
		}

		_, err := renew(t, fleet, job.ID, "40m")
		succeed(t, err)
		fleet.Clock.Advance(25 * time.Minute)
		everyoneLooks()
		dibstest.Edit(fleet, job.ID, func(r *api.Reservation) { r.Version = job.Version })
		fleet.Clock.Advance(time.Hour)
		everyoneLooks()
		expectHistory(t, fleet, job.ID, "created@0 expiring@60 renewed@100 expiring@120 updated@125 expired@140")
	})
}

func TestOnlyAReadOfTheEventsWritesForANotice(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	job := fleet.MustReserve("H100:1", dibstest.TTL("2h"))
	db, err := store.Open(t.Context(), fleet.Database, store.Options{})
	succeed(t, err)
	defer db.Close()
	before, err := db.Head(t.Context())
	succeed(t, err)

	fleet.Clock.Advance(100 * time.Minute)
	expectStatus(t, fleet, job.ID, api.Active)
	expectH100sHeld(t, fleet, 1)
	after, err := db.Head(t.Context())
	succeed(t, err)
	if after != before {
		t.Errorf("reads have taken the ledger from %+v to %+v", before, after)
	}
	expectHistory(t, fleet, job.ID, "created@0 expiring@60")
}

func TestALeaseThatAClockResetMovesIsToldOfItsNewEnd(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	jumpClock(fleet, 10*time.Hour)
	job := fleet.MustReserve("H100:1", dibstest.TTL("1h"))
	jumpClock(fleet, 10*time.Hour+40*time.Minute)
	resetClock(t, fleet)
	fleet.Clock.Advance(45 * time.Minute)
	expectHistory(t, fleet, job.ID, "created@0 expiring@0 updated@0 expiring@30")
}

func TestAClaimIsDegradedOnceWhenItsInstanceStopsMeetingItsSelector(t *testing.T) {
	t.Parallel()
	fleet := fleetWithDrivers(t)
	job := fleet.MustReserve("H100:1", where("driver >= 550.100"))
	restart(fleet)
	setAttribute(fleet, "c", "driver", "560")
	expectHistory(t, fleet, job.ID, "created@0")

	setAttribute(fleet, "c", "driver", "535")
	setAttribute(fleet, "c", "driver", "530")
	expectHistory(t, fleet, job.ID, "created@0 degraded@0")
	const want = `The instance "c" now has driver = "535", and the selector asks for "driver >= 550.100".`
	if got := eventsOf(t, fleet, job.ID)[1]; got.Reason != want || got.Actor != "dibs" {
		t.Errorf("%s gives the reason %s", got.Actor, got.Reason)
	}
	now := dibstest.Find[api.Reservation](fleet, job.ID)
	if diff := cmp.Diff(job.Meta, now.Meta); diff != "" {
		t.Errorf("the notice has changed the claim:\n%s", diff)
	}
}

func TestAGroupIsDegradedWhenATypesDefaultBreaksItsColocation(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t, dibstest.Node("b", "H100", 8))
	setDefaultRack := func(rack string) {
		dibstest.Edit(fleet, "server", func(server *api.ResourceType) { server.Attributes[0].Default = &rack })
	}
	setDefaultRack("r1")
	setAttribute(fleet, "a", "rack", "r1")
	bundles := []api.Bundle{{"GPU/H100/count": 8}, {"GPU/H100/count": 8}}
	gang := dibstest.Create(fleet, api.ResourceGroup{Claim: api.Claim{ColocateBy: new("rack")}, Bundles: bundles})
	setDefaultRack("r2")
	setDefaultRack("r3")
	expectHistory(t, fleet, gang.ID, "created@0 degraded@0")
}

func TestNoticesDoNotKeepAnUncollectedGrantFromRejoining(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	holder := fleet.MustReserve("H100:8")
	waiter := dibstest.GPUs("H100:8", dibstest.Waiting("1h"), dibstest.TTL("30s"))
	lost, err := openService(t, fleet).Reservations.Create(t.Context(), service.Admin("test"), waiter)
	succeed(t, err)
	dibstest.Delete[api.Reservation](fleet, holder.ID)
	for range 17 {
		fleet.Down("a")
		fleet.Up("a")
	}
	fleet.Clock.Advance(40 * time.Second)
	fleet.MustReserve("H100:8")

	_, err = openService(t, fleet).Reservations.Rejoin(t.Context(), service.Admin("test"), lost.ID)
	succeed(t, err)
}
