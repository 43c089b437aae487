package server_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func enqueue(c caller, claim api.Reservation) api.Reservation {
	c.t.Helper()
	return decode[api.Reservation](c.post(claim).is(http.StatusAccepted))
}

func rejoin(c caller, claim api.Reservation) answer {
	c.t.Helper()
	return c.do(http.MethodPost, pathOf(claim)+api.RejoinSuffix, nil)
}

func TestADroppedWaiterRejoinsOnceWithItsPlaceAndItsDeadline(t *testing.T) {
	t.Parallel()
	s := newSite(t).withFleet()
	holder := create(s.admin, dibstest.GPUs("H100:8"))
	lost := enqueue(s.admin, dibstest.GPUs("H100:8", dibstest.Named("lost"), dibstest.Waiting("1h")))
	later := enqueue(s.admin, dibstest.GPUs("H100:8", dibstest.Detached("1h")))
	for range 2 {
		s.clock.Advance(10 * time.Minute)
		back := decode[api.Reservation](rejoin(s.admin, lost).is(http.StatusAccepted))
		if back.Queue.Position != 1 || !back.Queue.GivesUpAt.Equal(lost.Queue.GivesUpAt) || *back.Name != "lost" {
			t.Errorf("%s rejoined with %+v, and had %+v", *back.Name, back.Queue, lost.Queue)
		}
		rejoin(s.admin, lost).fails(api.Conflict, "already").shows(`"existing_id":"` + back.ID)
		lost = back
	}

	restarted := s.another().admin
	remove(restarted, holder).is(http.StatusNoContent)
	restarted.get(pathOf(lost)).shows(`"status":"active"`)
	restarted.get(pathOf(later)).shows(`"status":"pending"`)
}

func TestOnlyAClaimThatWasLostInTimeMayRejoin(t *testing.T) {
	t.Parallel()
	s := newSite(t).withFleet()
	other := s.another().admin
	waiting := func(wait string) api.Reservation {
		return enqueue(s.admin, dibstest.GPUs("H100:1", dibstest.Waiting(wait), dibstest.TTL("20s")))
	}
	holder := create(s.admin, dibstest.GPUs("H100:8"))
	used, unseen, releasedUnseen, withdrawn := waiting("1h"), waiting("1h"), waiting("1h"), waiting("1h")
	detached := enqueue(s.admin, dibstest.GPUs("H100:1", dibstest.Detached("1h"), dibstest.TTL("20s")))
	rejoin(s.admin, used).fails(api.Conflict, "not lost")
	remove(s.admin, withdrawn).is(http.StatusNoContent)
	remove(s.admin, holder).is(http.StatusNoContent)
	other.get(pathOf(used)).shows(`"status":"active"`)
	s.clock.Advance(30 * time.Second)
	create(s.admin, dibstest.GPUs("H100:8"))
	remove(s.admin, releasedUnseen).is(http.StatusNoContent)
	tooLate := waiting("2m")
	s.clock.Advance(2 * time.Minute)

	for _, claim := range []api.Reservation{holder, used, releasedUnseen, withdrawn, detached} {
		rejoin(s.admin, claim).fails(api.Conflict, "not lost")
	}
	rejoin(s.admin, tooLate).fails(api.Conflict, "ran out")
	s.admin.do(http.MethodPost, "/v1/resource-groups/"+unseen.ID+api.RejoinSuffix, nil).fails(api.NotFound)
	rejoin(s.admin, unseen).is(http.StatusAccepted)
	s.admin.get(pathOf(unseen)).fails(api.NotFound)
}
