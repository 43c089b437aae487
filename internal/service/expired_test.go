package service_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestExpiredClaimsAreReleasedTogetherOrNotAtAll(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	dibstest.Create(fleet, api.Project{Name: "ml"})
	first := fleet.MustReserve("H100:1", dibstest.TTL("1m"))
	second := fleet.MustReserve("H100:1", dibstest.TTL("1m"), dibstest.InProject("ml"))
	live := fleet.MustReserve("H100:1")
	fleet.Clock.Advance(time.Minute)
	release := func(ids ...string) error {
		request := api.ExpiredRelease{IDs: ids, Reason: "tidy"}
		return fleet.Client.ReleaseExpired(t.Context(), api.KindReservation, request)
	}

	dibstest.ExpectError(t, release(first.ID, live.ID), api.Conflict, "has not expired")
	dibstest.ExpectError(t, release(make([]string, api.MaxReleasedAtOnce+1)...), api.Invalid, "1,000")
	member := service.Call{Actor: "member", Role: api.Member, Project: "ml"}
	both := api.ExpiredRelease{IDs: []string{first.ID, second.ID}}
	dibstest.ExpectError(t, openService(t, fleet).Reservations.ReleaseExpired(t.Context(), member, both), api.Forbidden)
	if left := len(dibstest.All[api.Reservation](fleet)); left != 3 {
		t.Fatalf("%d claims are left after the refusals", left)
	}

	instance := dibstest.Find[api.ResourceInstance](fleet, "a")
	for range 2 {
		succeed(t, release(first.ID, second.ID, first.ID, instance.ID, "no such id"))
	}
	if left := dibstest.All[api.Reservation](fleet); len(left) != 1 || left[0].ID != live.ID {
		t.Errorf("%d claims are left", len(left))
	}
	dibstest.Find[api.ResourceInstance](fleet, "a")
	if events := eventsOf(t, fleet, second.ID); len(events) != 4 || events[3].Reason != "tidy" {
		t.Errorf("the events are %+v", events)
	}
}

// BenchmarkFleetBesideExpiredClaims reads a fleet of 100 idle nodes, beside more and more expired claims.
func BenchmarkFleetBesideExpiredClaims(b *testing.B) {
	for _, expired := range []int{0, 100_000} {
		b.Run(fmt.Sprint(expired), func(b *testing.B) {
			var nodes []api.ResourceInstance
			for i := range 100 {
				nodes = append(nodes, dibstest.Node(fmt.Sprint("node-", i), "H100", 8))
			}
			fleet := dibstest.New(b, nodes...)
			fleet.AddExpired(expired)
			for b.Loop() {
				if _, err := fleet.Client.Fleet(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestAKeyThatReleasedSomeExpiredClaimsIsRefusedForOthers(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	first := fleet.MustReserve("H100:1", dibstest.TTL("1m"))
	second := fleet.MustReserve("H100:1", dibstest.TTL("1m"))
	fleet.Clock.Advance(time.Minute)
	dibs := openService(t, fleet)
	release := func(id string) error {
		call := service.Call{Actor: "test", Role: api.Admin, IdempotencyKey: "key"}
		return dibs.Reservations.ReleaseExpired(t.Context(), call, api.ExpiredRelease{IDs: []string{id}})
	}
	succeed(t, release(first.ID))
	succeed(t, release(first.ID))
	dibstest.ExpectError(t, release(second.ID), api.Conflict, "Another request has used")
}
