package server_test

import (
	"net/http"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestTheFleetShowsAMemberOnlyTheHardwareOfOthersClaims(t *testing.T) {
	t.Parallel()
	s := newSite(t).withFleet()
	rival, ml := s.holderOf(memberOf("rival")), s.holderOf(memberOf("ml"))
	secret := func(r *api.Reservation) {
		r.Labels, r.Requests[0].Name = map[string]string{"goal": "moonshot"}, new("moonshot-trainer")
		r.Priority, r.Preemptible = new(int64(-5)), new(true)
	}
	held := create(rival, dibstest.GPUs("H100:8", dibstest.Named("skunkworks"), dibstest.TTL("1h"), secret))
	waiting := dibstest.GPUs("H100:4", dibstest.Named("skunkworks-2"), dibstest.Detached("1h"), secret)
	waiter := decode[api.Meta](rival.post(waiting).is(http.StatusAccepted))

	reply := ml.get(api.FleetRoute).is(http.StatusOK)
	reply.hides("skunkworks", "moonshot", "H100:4", "rival-ci", held.ID, waiter.ID)
	reply.hides(`"priority"`, `"preemptible"`, `"plan"`, `"past_use"`)
	fleet := decode[api.Fleet](reply)
	if len(fleet.Claims) != 1 || len(fleet.Claims[0].Holds[0].Devices) != 8 ||
		!fleet.Claims[0].ExpiresAt.Equal(held.ExpiresAt) ||
		len(fleet.Waiters) != 1 || len(fleet.Projects) != 1 || fleet.Project != "ml" {
		t.Errorf("got %s", reply.body)
	}
	rival.get(api.FleetRoute).shows(held.ID).shows(waiter.ID).shows(`"priority":-5`).shows(`"plan"`)
}
