package dashboard

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// span is a length of time that a timeline can show.
type span struct {
	name, label string
	hours       int
	// tickHours is the time between two marks on the axis.
	tickHours int
	// column is the time that one column of what is free stands for, if there are too many changes to show each.
	column time.Duration
}

func (s span) length() time.Duration { return time.Duration(s.hours) * time.Hour }

// after is the time some spans from another. Whole days follow the calendar, so midnight stays midnight.
func (s span) after(t time.Time, count int) time.Time {
	if s.hours%24 == 0 {
		return t.AddDate(0, 0, count*s.hours/24)
	}
	return t.Add(time.Duration(count) * s.length())
}

const defaultSpan = "1d"

// maxSpansAhead is how many spans into the future or the past a timeline can move.
const maxSpansAhead = 1000

var spans = []span{
	{name: "6h", label: "6 hours", hours: 6, tickHours: 1, column: 10 * time.Minute},
	{name: "1d", label: "1 day", hours: 24, tickHours: 3, column: 30 * time.Minute},
	{name: "7d", label: "7 days", hours: 7 * 24, tickHours: 24, column: 3 * time.Hour},
	{name: "30d", label: "30 days", hours: 30 * 24, tickHours: 5 * 24, column: 12 * time.Hour},
}

// spanNamed returns the span with a name, which must be one of theirs.
func spanNamed(name string) span {
	return spans[slices.IndexFunc(spans, func(s span) bool { return s.name == name })]
}

func spanNames() []string {
	var names []string
	for _, s := range spans {
		names = append(names, s.name)
	}
	return names
}

// timeAxis is the period that a timeline shows.
type timeAxis struct {
	start, end time.Time
	column     time.Duration
	// From labels the left edge if that is now. Period names both edges.
	From, Period string
	// Now is where the present lies. It is 0 unless that is between the edges.
	Now   percent
	Ticks []tick
	// Spans link to the other lengths of time, and Steps to earlier and later periods.
	Spans, Steps []link
	// DateForm moves the axis to the start of a day. Date is the day on which the axis starts.
	DateForm form
	Date     string
}

func (a timeAxis) window() ledger.Window { return ledger.Window{Start: a.start, End: a.end} }

type tick struct {
	Left percent
	// Label is empty where it would run into an edge.
	Label string
}

// timeAxis returns the axis that the address asks for. The address must be valid. The axis starts
// some spans away from midnight of the address's date or, if that has none, from now.
func (v *visit) timeAxis() timeAxis {
	now := v.clock.now
	chosen := spanNamed(cmp.Or(v.address.get(spanKey), defaultSpan))
	ahead := v.address.number(aheadKey)
	start := now.Add(time.Duration(ahead) * chosen.length())
	end := start.Add(chosen.length())
	if midnight, hasDate := v.address.date(now.Location()); hasDate {
		start = chosen.after(midnight, ahead)
		end = chosen.after(start, 1)
	}

	axis := timeAxis{
		start: start, end: end, column: chosen.column,
		Period:   v.clock.inFull(start) + " to " + v.clock.inFull(end),
		Steps:    v.stepLinks(ahead),
		DateForm: formOf(v.address.without(dateKey, aheadKey)),
		Date:     start.Format(time.DateOnly),
	}
	axis.Ticks = axis.ticks(chosen.tickHours)
	if now.Before(end) {
		axis.Now = axis.position(now)
	}
	// Another length of time starts on the same day.
	sameStart := v.address.without(aheadKey).with(dateKey, axis.Date)
	if start.Equal(now) {
		axis.From = "now"
		sameStart = sameStart.without(dateKey)
	}
	for _, s := range spans {
		target := sameStart.with(spanKey, s.name)
		axis.Spans = append(axis.Spans, link{Text: s.label, To: target.String(), Current: s == chosen})
	}
	return axis
}

func (v *visit) stepLinks(ahead int) []link {
	step := func(text string, spansAhead int) link {
		return link{Text: text, To: v.address.with(aheadKey, strconv.Itoa(spansAhead)).String()}
	}
	var links []link
	if ahead > -maxSpansAhead {
		links = append(links, step("Earlier", ahead-1))
	}
	links = append(links, link{Text: "Now", To: v.address.without(aheadKey, dateKey).String()})
	if ahead < maxSpansAhead {
		links = append(links, step("Later", ahead+1))
	}
	return links
}

// date returns the midnight at which the address's date begins in a zone. It reports false if there is no valid date.
func (a address) date(zone *time.Location) (time.Time, bool) {
	// These are the years in which a lease may start.
	const firstYear, lastYear = 1971, 9000
	midnight, err := time.ParseInLocation(time.DateOnly, a.get(dateKey), zone)
	return midnight, err == nil && firstYear <= midnight.Year() && midnight.Year() <= lastYear
}

func (a address) checkDate() []api.Problem {
	if _, valid := a.date(time.UTC); a.values.Has(dateKey) && !valid {
		return a.invalid(dateKey, "a day such as 2027-03-30")
	}
	return nil
}

// ticks marks round hours of the wall clock, also across a change to or from summer time.
func (a timeAxis) ticks(everyHours int) []tick {
	// A label outside this range would overlap the From label or the right edge.
	const firstLabelled, lastLabelled percent = 7, 97
	var ticks []tick
	year, month, day := a.start.Date()
	for hour := 0; ; hour += everyHours {
		at := time.Date(year, month, day, hour, 0, 0, 0, a.start.Location())
		if !at.Before(a.end) {
			// The hour that summer time skips gives the same tick twice.
			return slices.Compact(ticks)
		}
		t := tick{Left: a.position(at)}
		if t.Left == 0 {
			continue
		}
		if firstLabelled <= t.Left && t.Left <= lastLabelled {
			t.Label = at.Format("15:04")
			if hour%24 == 0 {
				t.Label = at.Format("Mon 2 Jan")
			}
		}
		ticks = append(ticks, t)
	}
}

// position returns where a time lies on the axis. A time outside the axis lies at the nearer edge.
func (a timeAxis) position(t time.Time) percent {
	p := percentOf(t.Sub(a.start).Seconds(), a.end.Sub(a.start).Seconds())
	return min(max(p, 0), 100)
}
