package service_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func takingOver(r *api.Reservation) { r.IfExists = new(api.IfExistsTakeOver) }

func from(origin string) func(*api.Reservation) {
	return func(r *api.Reservation) { r.Origin = &origin }
}

func TestATakeOverGivesTheSameHardwareANewIDInEveryProcess(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	dibstest.Create(fleet, api.Project{Name: "other"})
	old := fleet.MustReserve("H100:8", dibstest.Named("train"), from("here"))
	rival := fleet.MustReserve("H100:1", dibstest.Detached("1h"))
	follower := fleet.Connect(connect.Hooks{})
	if _, err := follower.Queue(t.Context()); err != nil {
		t.Fatal(err)
	}

	_, err := fleet.Reserve("H100:8", dibstest.Named("train"), takingOver, dibstest.InProject("other"))
	dibstest.ExpectError(t, err, api.Busy)
	_, err = fleet.Reserve("H100:8", takingOver)
	dibstest.ExpectError(t, err, api.Invalid, "this claim has no name")
	wanted := dibstest.GPUs("H100:8", dibstest.Named("train"), takingOver, from("there"))
	if _, err := client.DryRun(t.Context(), fleet.Client, wanted); err != nil {
		t.Fatal(err)
	}
	expectStatus(t, fleet, old.ID, api.Active)

	taken := dibstest.Create(fleet, wanted)
	if diff := cmp.Diff(old.Allocations, taken.Allocations); diff != "" || taken.ID == old.ID || taken.IfExists != nil {
		t.Errorf("got %+v (-old +new):\n%s", taken, diff)
	}
	expectGone(t, fleet, old.ID)
	expectStatus(t, fleet, rival.ID, api.Pending)
	for _, c := range []*client.Client{follower, fleet.Connect(connect.Hooks{})} {
		instance, err := client.Named[api.ResourceInstance](t.Context(), c, "a", "")
		if err != nil || len(instance.Holders) != 1 || instance.Holders[0].ID != taken.ID {
			t.Errorf("the holders are %+v, %v", instance.Holders, err)
		}
	}

	edited := dibstest.Edit(fleet, taken.ID, func(r *api.Reservation) { r.Origin = nil })
	if edited.Origin == nil || *edited.Origin != "there" {
		t.Errorf("an update that omits the origin leaves %v", edited.Origin)
	}
}
