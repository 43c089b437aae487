package cli_test

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// nine is when the tests that print times begin.
var nine = time.Date(2037, time.January, 5, 9, 0, 0, 0, time.UTC)

// servedNode is a fleet of one node behind a server, and a shell on it for a member of the project "vision".
func servedNode(t *testing.T) (admin, member daily) {
	t.Parallel()
	mode := dibstest.Mode{Engine: dibstest.Chosen(t).Engine, Network: true}
	fleet := mode.New(t, dibstest.Node("gpu-01", "H100", 8))
	fleet.Clock.Set(nine)
	dibstest.Create(fleet, api.Project{Name: "vision"})
	token := dibstest.Create(fleet, api.Token{Name: "ada", Role: api.Member, Project: new("vision")})
	member = dailyOn(t, fleet)
	member.Shell.Env[connect.EnvToken] = token.Secret
	return dailyOn(t, fleet), member
}

func TestADryRunAnswersAsReserveWouldAndChangesNothing(t *testing.T) {
	d := oneNode(t)
	d.prints("reserve H100:6 --name first")
	before := d.Must(t, "events")

	d.do("reserve H100:2 --dry-run").Expect(t, 0, "Dry run: nothing was reserved.")
	d.prints("reserve H100:2 --dry-run", "gpu-01 H100[6,7]")
	if answer := d.reservation("reserve H100:2 --dry-run"); answer.ID != "" || len(answer.Allocations) != 1 {
		t.Errorf("got %+v", answer)
	}
	d.do("reserve H100:4 --dry-run").Expect(t, 2, "Dry run: nothing was reserved.", "(busy)")
	refused := d.do("reserve H100:4 --dry-run --json").Expect(t, 2)
	if problem := clitest.Decode[api.Error](t, refused.Stderr); problem.Code != api.Busy {
		t.Errorf("got %+v", problem)
	}
	d.do("reserve H100:1 --name first --dry-run").Expect(t, 1, "(conflict)")
	d.do("reserve H100:4 --dry-run --wait 1h").Expect(t, 1, "Leave out --wait and --detach.")
	d.do("reserve H100:4 --dry-run --detach").Expect(t, 1, "Leave out --wait and --detach.")

	if after := d.Must(t, "events"); after != before {
		t.Errorf("the events have become\n%s", after)
	}
}

func TestTheQueueShowsPrioritiesAndExpectedStarts(t *testing.T) {
	admin, member := servedNode(t)
	admin.prints("reserve H100:8 --ttl 1h")
	member.prints("reserve H100:8 --name sweep --ttl 2h --priority -5 --wait 1d --detach",
		"Priority: -5", "Expected start: 2037-01-05T10:00:00Z (in 1h)")
	admin.prints("reserve H100:8 --name urgent --ttl 30m --priority 7 --wait 1d --detach")
	member.prints("reserve H100:8 --name hasty --priority -9 --wait 5m --detach", "Expected start: not known")

	admin.prints("queue",
		"REASON 1 urgent default H100:8 1d ", "Priority 7. Expected start 2037-01-05T10:00:00Z. 2 sweep")
	member.prints("queue", "1 - default - 1d Expected start 2037-01-05T10:00:00Z. 2 sweep")

	admin.Columns, member.Columns = 2000, 2000
	admin.prints("queue",
		"REASON 1 urgent default DIBS_ADMIN_TOKEN H100:8 1d 7 2037-01-05T10:00:00Z",
		"2 sweep vision ada H100:8 1d -5 2037-01-05T10:30:00Z",
		"3 hasty vision ada H100:8 5m -9 - ")
	member.prints("queue", "1 - default - - 1d - ")
	member.prints("show sweep", "Expected start: 2037-01-05T10:30:00Z (in 1h30m)")
}

// brokenPolls fails the first polls of a wait, and says when one is held open again.
type brokenPolls struct {
	next      http.RoundTripper
	failures  *atomic.Int32
	recovered chan<- struct{}
}

func (b brokenPolls) RoundTrip(request *http.Request) (*http.Response, error) {
	wait := request.URL.Query().Get("wait")
	if wait != "" && b.failures.Add(1) <= 2 {
		return nil, errors.New("the cable is out")
	}
	if wait != "" && wait != "0s" {
		b.recovered <- struct{}{}
	}
	return b.next.RoundTrip(request)
}

func TestAWaitSaysOnceThatItRidesOutAnOutage(t *testing.T) {
	d := oneNode(t)
	d.MustReserve("H100:8")
	recovered := make(chan struct{}, 1)
	d.Hooks.WrapTransport = func(next http.RoundTripper) http.RoundTripper {
		return brokenPolls{next, new(atomic.Int32), recovered}
	}
	waiter := d.Start(t, "reserve", "H100:1", "--wait", "1h")
	<-recovered
	result := waiter.Interrupt().Expect(t, 130, "keeps its place", "the cable is out", "is back", "position 1")
	if strings.Count(result.Stderr, "Cannot reach dibs") != 1 {
		t.Errorf("got\n%s", result.Stderr)
	}
}

func TestAProjectsLimitsNameTheFlagsThatMeetThem(t *testing.T) {
	admin, member := servedNode(t)
	member.do("reserve H100:1 --priority 1 --wait 1h").Expect(t, 2, "(over_quota)", "Set --priority to 0 or less.")

	four := &api.Quota{Devices: map[string]float64{"H100": 4}}
	dibstest.Edit(admin.Fleet, "vision", func(p *api.Project) { p.Quota, p.Borrow = four, four })
	member.do("reserve H100:8").Expect(t, 2, "(over_quota)", "To borrow, add --preemptible.")
	member.prints("reserve H100:8 --preemptible", "Status: active")
}

func TestListShowAndEventsFollowAPreemption(t *testing.T) {
	d := oneNode(t)
	d.Clock.Set(nine)
	d.prints("reserve H100:1 --name plain --ttl 1m")
	if listed := d.Must(t, "list"); strings.Contains(listed, "PRIORITY") {
		t.Errorf("no claim has a priority, but the list is\n%s", listed)
	}
	d.prints("reserve H100:7 --name sweep --priority -5 --preemptible", "Priority: -5 Pre-emptible: yes")
	d.prints("list", "LABELS OWNER PRIORITY PREEMPTION", " 0 - sweep", "-5 preemptible")

	d.prints("reserve H100:8 --name urgent --wait 1h --detach")
	d.prints("list", "2037-01-05T09:02:00Z - ", " -5 on-notice")
	d.prints("show sweep", "Pre-empted: 2037-01-05T09:00:00Z Expires: 2037-01-05T09:02:00Z")
	d.do("renew sweep --ttl 1h").Expect(t, 1, "Claim was pre-empted")

	d.Clock.Advance(time.Hour)
	d.prints("list --all", "-5 preempted")
	d.prints("show sweep", "Status: expired End reason: preempted")
	d.prints("show plain", "Status: expired End reason: ttl")
	d.do("wait sweep").Expect(t, 3, "was pre-empted", "--wait")
	d.prints("events",
		"created reservation default sweep Priority -5. Pre-emptible.",
		"preempted reservation default sweep", "Its lease ends at 2037-01-05T09:02:00Z.",
		"expired reservation default plain Its lease ran out.",
		"expired reservation default sweep It was pre-empted.")
}

func TestStatusNamesAQueueOrderThatIsNotTheDefault(t *testing.T) {
	d := oneNode(t)
	d.prints("status --json", `"queue_order": "arrival"`)
	if _, err := client.Create(t.Context(), d.Client, api.Settings{QueueOrder: new("fair")}); err != nil {
		t.Fatal(err)
	}
	d.prints("status", "Queue order: fair")
	d.prints("status --json", `"queue_order": "fair"`)
	d.prints("events --kind settings", "Queue order fair, usage half-life 7d.")
}

func TestStatusWarnsOfAClockThatIsAheadUntilItIsReset(t *testing.T) {
	admin, member := servedNode(t)
	admin.prints("clock reset", "nothing was changed")
	admin.Clock.Advance(30 * 24 * time.Hour)
	member.prints("reserve H100:1 --name meanwhile --ttl 1h")
	admin.Clock.Set(nine)

	member.do("status").Expect(t, 0, "30d ahead of the real time", "`dibs clock reset`")
	member.do("clock reset").Expect(t, 1, "(forbidden)")
	admin.prints("clock reset", "back by 30d, to 2037-01-05T09:00:00Z", "1 claim and")
	member.prints("show meanwhile", "Expires: 2037-01-05T10:00:00Z")
	if warnings := member.do("status").Expect(t, 0).Stderr; warnings != "" {
		t.Errorf("got %s", warnings)
	}
	admin.prints("clock reset --json", `"moved_back_seconds": 0`)
	admin.do("clock rest").Expect(t, 1, "Choose reset.")
}
