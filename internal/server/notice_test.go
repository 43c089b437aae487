package server_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestAPollForANoticeIsHeldUntilAnyServerPreemptsTheClaimOrItsGroup(t *testing.T) {
	t.Parallel()
	s := newSite(t).withFleet()
	group := create(s.admin, api.ResourceGroup{
		Claim: api.Claim{Preemptible: new(true)}, Bundles: []api.Bundle{{"GPU/H100/count": 8}},
	})
	inside := create(s.admin, dibstest.GPUs("H100:1", func(r *api.Reservation) { r.ResourceGroup = &group.ID }))
	s.admin.get(pathOf(inside) + "?wait=1ms&until=preempted").is(http.StatusOK).hides("preempted_at")
	s.admin.get(pathOf(inside) + "?wait=1ms&until=tuesday").fails(api.Invalid)

	var polls sync.WaitGroup
	for _, path := range []string{pathOf(group), pathOf(inside)} {
		polls.Go(func() { s.admin.get(path + "?wait=20s&until=preempted").shows("preempted_at") })
	}
	for !strings.Contains(s.admin.get("/metrics").body, "dibs_long_polls 2") {
		time.Sleep(time.Millisecond)
	}
	urgent := dibstest.GPUs("H100:8", dibstest.Detached("1h"), func(r *api.Reservation) { r.Priority = new(int64(1)) })
	enqueue(s.another().admin, urgent)
	polls.Wait()
	s.admin.get("/metrics").shows("dibs_preempted_claims 1\n")
}
