package dashboard_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func priority(n int64) option { return func(r *api.Reservation) { r.Priority = &n } }

func preemptible(r *api.Reservation) { r.Preemptible = new(true) }

// newBusySite has one node, whose holder has been pre-empted for the first of three waiters.
func newBusySite(t testing.TB) site {
	t.Helper()
	s := newSite(t, dibstest.Node("gpu-01", "H100", 8))
	s.projects("speech")
	dibstest.Create(s.Fleet, api.Project{
		Name:        "vision",
		Quota:       &api.Quota{Devices: map[string]float64{"H100": 4}, CPU: new(api.Quantity("64"))},
		Borrow:      &api.Quota{Devices: map[string]float64{"H100": 12}},
		MaxPriority: new(int64(10)),
		Weight:      new(2.5),
		Grace:       new("5m"),
		MinRuntime:  new("20m"),
	})
	s.reserve("vision", "sweep", "H100:8", priority(-5), preemptible)
	s.reserve("speech", "urgent", "H100:8", priority(73), dibstest.TTL("1h"), dibstest.Detached("1d"))
	s.reserve("vision", "ablation", "H100:4", dibstest.TTL("2h"), dibstest.Detached("1d"))
	s.reserve("speech", "hasty", "H100:8", priority(-9), dibstest.Detached("10m"))
	return s
}

func (s site) claimAddress(name string) string {
	return "claim?id=" + dibstest.Find[api.Reservation](s.Fleet, name).ID
}

func TestTheQueueShowsPrioritiesAndExpectedStarts(t *testing.T) {
	t.Parallel()
	s := newBusySite(t)
	s.get("queue").shows(
		"in order of arrival",
		"1 urgent speech DIBS_ADMIN_TOKEN 73 8 × H100 for 1h 10:00 UTC (in 20m)",
		"2 ablation vision DIBS_ADMIN_TOKEN 0 4 × H100 for 2h 11:00 UTC (in 1h20m)",
		"hasty speech DIBS_ADMIN_TOKEN -9 8 × H100 not known",
	)
	s.get(s.claimAddress("urgent")).shows("Priority 73", "Expected start 10:00 UTC (in 20m)")

	dibstest.Create(s.Fleet, api.Settings{QueueOrder: new("fair")})
	s.get("queue").shows("has had least for its weight")
	s.get("events?kind=settings").shows("created Queue order fair, usage half-life 7d.")
}

func TestAClaimShowsItsNoticeAndWhyItEnded(t *testing.T) {
	t.Parallel()
	s := newBusySite(t)
	sweep := s.claimAddress("sweep")
	s.get(sweep).shows("Priority -5 Pre-emptible yes", "has been pre-empted", "ends at 10:00 UTC (in 20m)")
	s.Clock.Advance(30 * time.Minute)
	s.get(sweep).shows("Pre-empted 09:40 UTC (30m ago)", "Why it ended It was pre-empted.").lacks("has been pre-empted")
	s.get("events?object=sweep").shows("preempted", "Its lease ends at 10:00:00 UTC.", "expired It was pre-empted.")
}

func TestAProjectsLimitsAreShownToThoseWhoMayReadIt(t *testing.T) {
	t.Parallel()
	s := newBusySite(t)
	s.getAs(s.member("vision").Secret, "fleet?project=vision").shows(
		"Quota 4 × H100, 64 CPU May borrow 12 × H100 Highest priority 10 Fair-share weight 2.5",
		"Notice of pre-emption 5m Notice of expiry 1h Minimum run time 20m",
	)
	speech := s.member("speech").Secret
	s.getAs(speech, "fleet?project=speech").shows("Quota no limit Highest priority 0 for members Fair-share weight 1")
	s.getAs(speech, "fleet?project=vision").is(http.StatusOK).lacks("Limits", "Quota", "borrow")
	s.get("fleet?project=%00").lacks("Limits")
}

func TestAMemberLearnsNothingOfTheWaiterThatPreemptedIt(t *testing.T) {
	t.Parallel()
	s := newBusySite(t)
	vision := s.member("vision").Secret
	for _, address := range []string{"queue", "events", s.claimAddress("sweep"), s.claimAddress("ablation")} {
		p := s.getAs(vision, address).is(http.StatusOK)
		expectNone(t, address, p.source, s.secretsKeptFrom("vision"))
		p.lacks(" 73 ", " 73.", " 73,")
	}
}

func TestEveryPageWarnsOfAClockThatIsAhead(t *testing.T) {
	t.Parallel()
	s := newSite(t, dibstest.Node("gpu-01", "H100", 8))
	s.get("fleet").lacks("clock")
	s.Clock.Advance(30 * 24 * time.Hour)
	s.MustReserve("H100:1")
	s.Clock.Set(morning)
	for _, address := range []string{"fleet", "timeline", "queue", "events"} {
		s.get(address).shows("clock is 30d ahead of the real time", "dibs clock reset")
	}
}
