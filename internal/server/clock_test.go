package server_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestAClockThatIsAheadShowsInTheMetricsAndOnceInTheLog(t *testing.T) {
	t.Parallel()
	s := newSite(t).withFleet()
	for episode := 1; episode <= 2; episode++ {
		s.clock.Advance(time.Hour)
		create(s.admin, dibstest.GPUs("H100:1"))
		s.clock.Advance(-time.Hour)
		for range 2 {
			s.admin.get("/metrics").shows("dibs_clock_ahead_seconds 3600\n")
		}
		keyed := s.admin.with(api.HeaderIdempotencyKey, strings.Repeat("k", episode))
		for range 2 {
			keyed.do(http.MethodPost, api.ClockResetRoute, nil).shows(`"moved_back_seconds":3600`, `"claims":1`)
		}
		s.admin.get("/metrics").shows("dibs_clock_ahead_seconds 0\n")
		if warnings := strings.Count(s.log.String(), "dibs clock reset"); warnings != episode {
			t.Errorf("the log has %d warnings after %d wrong clocks", warnings, episode)
		}
	}
}

func TestTheMetricsShowTheQueue(t *testing.T) {
	t.Parallel()
	s := newSite(t).withFleet()
	s.clock.Advance(0)
	create(s.admin, dibstest.GPUs("H100:8"))
	for range 2 {
		s.admin.post(dibstest.GPUs("H100:1", dibstest.Detached("1h"))).is(http.StatusAccepted)
		s.clock.Advance(time.Minute)
	}
	s.admin.get("/metrics").shows("dibs_waiters 2\n", "dibs_longest_wait_seconds 120\n", "dibs_preempted_claims 0\n")
}
