package dashboard_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// listedTimes is the text below the bars of the track whose summary begins with some words.
func (p page) listedTimes(summary string) page {
	p.t.Helper()
	for _, list := range regexp.MustCompile(`(?s)<details class="times">.*?</details>`).FindAllString(p.source, -1) {
		found := p
		found.source = list
		if strings.HasPrefix(found.text(), summary) {
			return found
		}
	}
	p.t.Fatalf("%s has no times of %q: %s", p.url, summary, p.text())
	return p
}

func TestTheTimelineShowsWhereEightCardsAreFreeNextTuesday(t *testing.T) {
	t.Parallel()
	oneShort := dibstest.Node("gpu-01", "H100", 8)
	oneShort.Devices[0].DrainedIndices = []int64{7}
	s := newSite(t, oneShort, dibstest.Node("gpu-02", "H100", 8), dibstest.Node("gpu-03", "H100", 8))
	s.reserve("default", "today", "H100:2", on("gpu-01"), dibstest.TTL("3h"))
	s.reserve("default", "for-good", "H100:1", on("gpu-02"))

	for _, tuesday := range []string{"ahead=7", "date=2027-03-30"} {
		s.get("timeline?model=H100&"+tuesday).shows(
			"gpu-01: 7 of 8 H100 cards free", "GPU card 7 drained",
			"gpu-02: 7 of 8 H100 cards free", "gpu-03: 8 of 8 H100 cards free", "22 of 24 H100 cards free",
		).lacks("today")
	}
}

func TestWhatIsFreeAllowsForBookingsWaitersMaintenanceAndFaults(t *testing.T) {
	t.Parallel()
	s := newSite(t, dibstest.Node("gpu-01", "H100", 8), dibstest.Node("gpu-02", "H100", 8))
	s.reserve("default", "first", "H100:6", on("gpu-01"), dibstest.TTL("80m30s"))
	s.reserve("default", "queued", "H100:8", on("gpu-01"), dibstest.TTL("1h"), dibstest.Detached("1d"))
	s.reserve("default", "booked", "H100:3", on("gpu-02"), bookedIn(2, "2h"))
	s.maintain("pdu", "PDU swap", "gpu-02", 3, "2h")
	s.Down("gpu-02", 7)

	timeline := s.get("timeline?span=6h")
	timeline.listedTimes("gpu-01").shows(
		"09:40 – 11:00 UTC 2 11:00 – 12:01 UTC 0 12:01 – 15:40 UTC 8",
		"queued 8 × H100, kept for a waiter, 11:00 – 12:00 UTC")
	timeline.listedTimes("gpu-02").shows(
		"09:40 – 11:00 UTC 7 11:00 – 12:00 UTC 4 12:00 – 14:00 UTC 0 14:00 – 15:40 UTC 7",
		"GPU card 7 down , from 09:40 UTC, with no end set: Xid 79", "Maintenance pdu , 12:00 – 14:00 UTC: PDU swap",
		"booked 3 × H100, 11:00 – 13:00 UTC")
	timeline.listedTimes("0 to 15 of 16 H100 cards free").shows(
		"09:40 – 11:00 UTC 9 11:00 – 12:00 UTC 4 12:00 – 12:01 UTC 0 " +
			"12:01 – 14:00 UTC 8 14:00 – 15:40 UTC 15")
}

// newSiteWithAPast has had a day on which claims ended in every way. Its clock shows 09:40 on the day after.
func newSiteWithAPast(t testing.TB) site {
	t.Helper()
	s := newSite(t, dibstest.Node("gpu-01", "H100", 8), dibstest.Node("old-name", "H100", 8))
	s.projects("speech", "vision")
	at := func(hour int) { s.Clock.Set(morning.Truncate(24 * time.Hour).Add(time.Duration(hour) * time.Hour)) }
	at(10)
	s.reserve("vision", "released-early", "H100:2", on("gpu-01"), dibstest.TTL("9h"))
	s.reserve("speech", "ran-out", "H100:1", on("gpu-01"), dibstest.TTL("3h"))
	s.reserve("vision", "called-off", "H100:1", on("gpu-01"), bookedIn(6, "1h"))
	s.reserve("speech", "before-renaming", "H100:4", on("old-name"), dibstest.TTL("1h"))
	s.reserve("vision", "grown", "H100:1", on("gpu-01"))
	at(11)
	for _, name := range []string{"released-early", "grown"} {
		dibstest.Edit(s.Fleet, name, func(r *api.Reservation) { r.Labels = map[string]string{"data": "streets"} })
	}
	at(12)
	dibstest.Delete[api.Reservation](s.Fleet, "released-early")
	dibstest.Delete[api.Reservation](s.Fleet, "called-off")
	dibstest.Edit(s.Fleet, "old-name", func(n *api.ResourceInstance) { n.Name = "gpu-02" })
	at(14)
	dibstest.Delete[api.Reservation](s.Fleet, "ran-out")
	dibstest.Edit(s.Fleet, "grown", func(r *api.Reservation) {
		r.Requests[0].Resources.GPU = new(api.Quantity("H100:3"))
	})
	s.maintain("fans", "Two new fans", "gpu-01", 9, "1h")
	s.Down("gpu-02")
	at(16)
	s.Up("gpu-02")
	s.Clock.Set(morning.AddDate(0, 0, 1))
	return s
}

func TestThePastHasWhatWasReallyHeldAndOutOfService(t *testing.T) {
	t.Parallel()
	s := newSiteWithAPast(t)
	yesterday := s.get("timeline?date=2027-03-23")
	yesterday.lacks("called-off", "cut short")
	yesterday.listedTimes("gpu-01").shows(
		"23 Mar 00:00 – 09:40 UTC 0 23 Mar 09:40 – 10:00 UTC 8 23 Mar 10:00 – 12:00 UTC 4 "+
			"23 Mar 12:00 – 13:00 UTC 6 23 Mar 13:00 – 14:00 UTC 7 23 Mar 14:00 – 18:00 UTC 5 "+
			"23 Mar 18:00 – 19:00 UTC 0",
		"Not yet in the fleet", "Maintenance fans , 23 Mar 18:00 – 19:00 UTC",
		"released-early 2 × H100, 23 Mar 10:00 – 12:00 UTC", "ran-out 1 × H100, 23 Mar 10:00 – 13:00 UTC",
		"grown 1 × H100, 23 Mar 10:00 – 14:00 UTC", "grown 3 × H100, from 23 Mar 14:00 UTC, until released",
	)
	yesterday.listedTimes("gpu-02").shows("before-renaming 4 × H100", "Down , 23 Mar 14:00 – 16:00 UTC: Xid 79")

	s.get("instance?name=gpu-02&ahead=-1").shows("before-renaming")
	s.get("timeline?date=2027-03-23&q=ran-out").shows("gpu-01").lacks("gpu-02")
	s.get("timeline?date=2027-03-23&project=speech").shows("gpu-01", "gpu-02")
	s.get("timeline?date=2027-03-24").shows("grown").lacks("released-early", "Down")
}

func TestAMemberSeesOthersPastOnlyAsAProjectAndATime(t *testing.T) {
	t.Parallel()
	s := newSiteWithAPast(t)
	s.reserve("vision", "in-line", "H100:8", on("gpu-01"), dibstest.Detached("1h"))
	member := s.member("speech").Secret
	const week = "date=2027-03-23&span=7d"
	for _, address := range []string{"timeline?" + week, "instance?name=gpu-01&" + week} {
		seen := s.getAs(member, address).is(http.StatusOK).
			shows("vision 2 × H100, 23 Mar 10:00 – 12:00 UTC", "speech ran-out",
				"vision kept for a waiter, from 09:40 UTC")
		// The queue tells a member which project waits, but not for what.
		expectNone(t, address, seen.source, append(s.secretsKeptFrom("speech"), "released-early", "8 × H100"))
	}
	s.getAs(member, "timeline?date=2027-03-23&q=released-early").shows("No instance matches")
}

func TestThePastSaysWhereTheLogEnds(t *testing.T) {
	t.Parallel()
	s := newSite(t, dibstest.Node("gpu-01", "H100", 8))
	s.reserve("default", "forgotten", "H100:1", dibstest.TTL("1h"))
	s.Clock.Advance(2 * time.Hour)
	s.get("timeline?date=2027-03-23").shows("forgotten").lacks("cut short")

	s.Clock.Advance(100 * 24 * time.Hour)
	for range 32 { // Old events are pruned once in 64 events.
		must(t, createAndDelete(s, dibstest.GPUs("H100:1")))
	}
	s.get("timeline?date=2027-03-23").
		shows("what ended before 11:40 UTC is missing, because the event log goes back no further").
		lacks("forgotten", "cards free")
}

func TestManyChangesAreShownAsTheLeastThatIsFreeInEachColumn(t *testing.T) {
	t.Parallel()
	s := newSite(t, dibstest.Node("gpu-01", "H100", 2))
	for i := range 32 {
		start := morning.Add(20*time.Minute + time.Duration(i)*4*time.Minute)
		s.reserve("default", fmt.Sprint("short-", i), "H100:1", dibstest.Booked(start, "1m"))
	}
	s.get("timeline").listedTimes("gpu-01: 1 to 2 of 2").
		shows("The least that is free in each 30m",
			"09:40 – 10:00 UTC 2 10:00 – 12:30 UTC 1 12:30 – 24 Mar 09:40 UTC 2")
}

func TestADateIsADayInTheVisitorsZone(t *testing.T) {
	t.Parallel()
	s := newSite(t, dibstest.Node("gpu-01", "H100", 8))
	s.get("timeline?date=2027-03-28&tz=Europe/Berlin").
		shows("Sun 28 Mar 2027, 00:00 CET to Mon 29 Mar 2027, 00:00 CEST")
	s.get("timeline?date=2027-03-28&tz=Europe/Berlin&ahead=1").shows("Mon 29 Mar 2027, 00:00 CEST to Tue 30 Mar")
	for _, date := range []string{"tuesday", "2027-02-30", "0001-01-01"} {
		s.getAs(s.Settings.Token, "timeline?date="+date).shows("date is a day such as 2027-03-30")
	}

	const form = "find?from=2027-03-30T00%3A00&from_tz=UTC&model=H100"
	if links := s.get("timeline?model=H100&date=2027-03-30").links(); !slices.Contains(links, form) {
		t.Errorf("no link to the form among %q", links)
	}
	expectEqual(t, "the form", s.get(form).all(filledInputs),
		"gpu H100:1", "quantity 1", "from 2027-03-30T00:00", "for default")
}
