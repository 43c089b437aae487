package dashboard

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

// span is a length of time that a timeline can show.
type span struct {
	name, label string
	hours       int
	// tickHours is the time between two marks on the axis.
	tickHours int
}

const defaultSpan = "1d"

// maxSpansAhead is how many spans into the future a timeline can move.
const maxSpansAhead = 1000

var spans = []span{
	{name: "6h", label: "6 hours", hours: 6, tickHours: 1},
	{name: "1d", label: "1 day", hours: 24, tickHours: 3},
	{name: "7d", label: "7 days", hours: 7 * 24, tickHours: 24},
	{name: "30d", label: "30 days", hours: 30 * 24, tickHours: 5 * 24},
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
	// From labels the left edge.
	From  string
	Ticks []tick
	// Spans link to the other lengths of time, and Steps to earlier and later periods.
	Spans, Steps []link
}

type tick struct {
	Left percent
	// Label is empty where it would run into an edge.
	Label string
}

// timeAxis returns the axis that the address asks for. The address must be valid.
func (v *visit) timeAxis() timeAxis {
	name := cmp.Or(v.address.get(spanKey), defaultSpan)
	chosen := spans[slices.IndexFunc(spans, func(s span) bool { return s.name == name })]
	length := time.Duration(chosen.hours) * time.Hour
	ahead := v.address.number(aheadKey)
	start := v.clock.now.Add(time.Duration(ahead) * length)

	axis := timeAxis{start: start, end: start.Add(length), From: "now", Steps: v.stepLinks(ahead)}
	if ahead > 0 {
		axis.From = start.Format("2 Jan")
	}
	axis.Ticks = axis.ticks(chosen.tickHours)
	for _, s := range spans {
		target := v.address.without(aheadKey).with(spanKey, s.name)
		axis.Spans = append(axis.Spans, link{Text: s.label, To: target.String(), Current: s == chosen})
	}
	return axis
}

func (v *visit) stepLinks(ahead int) []link {
	step := func(text string, spansAhead int) link {
		return link{Text: text, To: v.address.with(aheadKey, strconv.Itoa(spansAhead)).String()}
	}
	var links []link
	if ahead > 0 {
		links = append(links, step("Now", 0), step("Earlier", ahead-1))
	}
	if ahead < maxSpansAhead {
		links = append(links, step("Later", ahead+1))
	}
	return links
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
