package service_test

import (
	"slices"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestClaimsFollowARenamedInstanceInEveryProcess(t *testing.T) {
	t.Parallel()
	for _, process := range []string{"same", "caught up", "fresh"} {
		t.Run(process, func(t *testing.T) {
			t.Parallel()
			fleet := timedFleet(t)
			onA := func(r *api.Reservation) { r.Requests[0].Selector = &api.Selector{Instance: new("a")} }
			group := dibstest.Create(fleet, api.ResourceGroup{Bundles: []api.Bundle{{"GPU/H100/count": 6}}})
			inner := fleet.MustReserve("H100:1", func(r *api.Reservation) { r.ResourceGroup = &group.ID })
			leased := fleet.MustReserve("H100:2", onA, dibstest.TTL("1h"))
			waiter := fleet.MustReserve("H100:2", onA, dibstest.Detached("1d"))
			follower := fleet.Connect(connect.Hooks{})
			if _, err := follower.Queue(t.Context()); err != nil {
				t.Fatal(err)
			}

			dibstest.Edit(fleet, "a", func(i *api.ResourceInstance) { i.Name = "b" })
			dibstest.Create(fleet, dibstest.Node("a", "H100", 8))
			dibstest.Edit(fleet, "b", func(i *api.ResourceInstance) { i.Name = "c" })
			switch process {
			case "caught up":
				fleet.Client = follower
			case "fresh":
				restart(fleet)
			}

			leased.Labels = map[string]string{"planned": "before the rename"}
			leased, err := client.Update(t.Context(), fleet.Client, leased)
			if err != nil {
				t.Fatal(err)
			}
			fleet.Clock.Advance(time.Hour)
			waiter = expectStatus(t, fleet, waiter.ID, api.Active)
			allocations := slices.Concat(dibstest.Find[api.ResourceGroup](fleet, group.ID).Allocations,
				dibstest.Find[api.Reservation](fleet, inner.ID).Allocations["default"],
				leased.Allocations["default"], waiter.Allocations["default"])
			isElsewhere := func(a api.Allocation) bool { return a.Instance != "c" }
			if len(allocations) != 4 || slices.ContainsFunc(allocations, isElsewhere) {
				t.Errorf("the claims have %q", dibstest.Cards(allocations...))
			}
			if *waiter.Requests[0].Selector.Instance != "a" || waiter.RenamedInstances != nil {
				t.Errorf("the waiter's spec has changed: %+v", waiter)
			}
		})
	}
}

func TestARenameKeepsTheTimeThatAPollThroughAnotherProcessGave(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	fleet.MustReserve("H100:8")
	waiter := fleet.MustReserve("H100:1", dibstest.Waiting("1h"), func(r *api.Reservation) {
		r.Requests[0].Selector = &api.Selector{Instance: new("a")}
	})
	fleet.Clock.Advance(50 * time.Second)
	if _, err := client.Get[api.Reservation](t.Context(), fleet.Connect(connect.Hooks{}), waiter.ID); err != nil {
		t.Fatal(err)
	}
	dibstest.Edit(fleet, "a", func(i *api.ResourceInstance) { i.Name = "b" })
	fleet.Clock.Advance(50 * time.Second)
	expectStatus(t, fleet, waiter.ID, api.Pending)
}
