package dashboard

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

// scale is a length of time that a timeline can show.
type scale struct {
	name, label string
	hours       int
	tickHours   int
}

const usualScale = "1d"

// mostAhead is how many lengths of its scale a timeline can move on.
const mostAhead = 1000

var scales = []scale{{"6h", "6 hours", 6, 1}, {"1d", "1 day", 24, 3}, {"7d", "7 days", 7 * 24, 24}, {"30d", "30 days", 30 * 24, 5 * 24}}

func scaleNames() []string {
	var names []string
	for _, s := range scales {
		names = append(names, s.name)
	}
	return names
}

// ruler is the stretch of time that a timeline shows, and the way to others.
type ruler struct {
	start, end time.Time
	// From labels the left edge.
	From          string
	Ticks         []tick
	Scales, Steps []link
}

type tick struct {
	Left percent
	// Label is empty where it would run into an edge.
	Label string
}

func (v *visit) ruler() ruler {
	chosen, ahead := cmp.Or(v.at.get(spanKey), usualScale), v.at.number(aheadKey)
	s := scales[slices.IndexFunc(scales, func(s scale) bool { return s.name == chosen })]
	length := time.Duration(s.hours) * time.Hour
	r := ruler{start: v.clock.now.Add(time.Duration(ahead) * length), From: "now"}
	r.end = r.start.Add(length)
	r.Ticks = r.ticks(s.tickHours)
	for _, other := range scales {
		r.Scales = append(r.Scales, link{other.label, v.at.without(aheadKey).with(spanKey, other.name).String(), other == s})
	}
	step := func(text string, to int) {
		r.Steps = append(r.Steps, link{Text: text, To: v.at.with(aheadKey, strconv.Itoa(to)).String()})
	}
	if ahead > 0 {
		r.From = r.start.Format("2 Jan")
		step("Now", 0)
		step("Earlier", ahead-1)
	}
	if ahead < mostAhead {
		step("Later", ahead+1)
	}
	return r
}

// ticks lie on round hours of the wall clock, also across a change to or from summer time.
func (r ruler) ticks(everyHours int) []tick {
	const margin = 7
	var ticks []tick
	year, month, day := r.start.Date()
	for hour := 0; ; hour += everyHours {
		at := time.Date(year, month, day, hour, 0, 0, 0, r.start.Location())
		if !at.Before(r.end) {
			return slices.Compact(ticks)
		}
		t := tick{Left: r.position(at)}
		switch {
		case t.Left < margin || t.Left > 100-margin/2:
		case hour%24 == 0:
			t.Label = at.Format("Mon 2 Jan")
		default:
			t.Label = at.Format("15:04")
		}
		if t.Left > 0 {
			ticks = append(ticks, t)
		}
	}
}

// position stops at the edges.
func (r ruler) position(t time.Time) percent {
	return min(max(percentOf(t.Sub(r.start).Seconds(), r.end.Sub(r.start).Seconds()), 0), 100)
}
