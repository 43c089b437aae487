package service_test

import (
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// eventsOf lists the events of an object, the oldest first.
func eventsOf(t *testing.T, fleet *dibstest.Fleet, object string) []api.Event {
	t.Helper()
	var events []api.Event
	for event, err := range fleet.Client.Events(t.Context(), api.EventQuery{Object: object}) {
		succeed(t, err)
		events = append(events, event)
	}
	return events
}

func TestAWaiterInsideAGroupLeavesTheQueueWithTheGroup(t *testing.T) {
	t.Parallel()
	for reason, endGroup := range map[string]func(*dibstest.Fleet, string){
		"Its resource group was released.": dibstest.Delete[api.ResourceGroup],
		"Its resource group ended.":        func(fleet *dibstest.Fleet, _ string) { fleet.Clock.Advance(time.Hour) },
	} {
		fleet := timedFleet(t)
		group := dibstest.Create(fleet, api.ResourceGroup{
			Claim: api.Claim{TTL: new("1h")}, Bundles: []api.Bundle{{"GPU/H100/count": 1}},
		})
		inGroup := func(r *api.Reservation) { r.ResourceGroup = &group.ID }
		waiter := fleet.MustReserve("H100:2", inGroup, dibstest.Detached("1d"))
		outsider := fleet.MustReserve("A100:1", dibstest.Detached("1d"))

		endGroup(fleet, group.ID)
		expectGone(t, fleet, waiter.ID)
		expectStatus(t, fleet, outsider.ID, api.Pending)
		events := eventsOf(t, fleet, waiter.ID)
		if last := events[len(events)-1]; last.Action != "deleted" || last.Actor != "dibs" || last.Reason != reason {
			t.Errorf("its last event is %s by %s: %q, want %q", last.Action, last.Actor, last.Reason, reason)
		}
	}
}

func TestAWaiterThatAnEarlierVersionLeftWithoutItsGroupLeavesTheQueue(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	group := dibstest.Create(fleet, api.ResourceGroup{Bundles: []api.Bundle{{"GPU/H100/count": 1}}})
	inGroup := func(r *api.Reservation) { r.ResourceGroup = &group.ID }
	waiter := fleet.MustReserve("H100:2", inGroup, dibstest.Detached("1d"))
	runSQL(t, fleet, "DELETE FROM objects WHERE kind = 'resource_group'")
	restart(fleet)

	expectGone(t, fleet, waiter.ID)
	events := eventsOf(t, fleet, waiter.ID)
	if last := events[len(events)-1]; last.Reason != "Its resource group ended." {
		t.Errorf("its last event is %s: %q", last.Action, last.Reason)
	}
}
