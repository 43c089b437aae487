package usage

import (
	"maps"
	"strings"
	"time"
)

// Series names one of the [Counters].
type Series struct {
	Project, Model string
	Measure        Measure
}

// Totals adds up spans for all time, by project and model.
type Totals map[projectModel]*amount

type projectModel struct{ project, model string }

// Add counts a span up to a time. It keeps nothing of the span.
func (t Totals) Add(span *Span, until int64) {
	micros := min(span.To, until) - span.From
	if micros <= 0 {
		return
	}
	for _, hardware := range span.Holding.Hardware {
		t.of(projectModel{span.Holding.Project, hardware.Model}).add(hardware.Rate, micros)
	}
}

// of finds or makes one total.
func (t Totals) of(key projectModel) *amount {
	sum := t[key]
	if sum == nil {
		sum = new(amount)
		// The strings may be parts of a block.
		t[projectModel{strings.Clone(key.project), strings.Clone(key.model)}] = sum
	}
	return sum
}

// Counters turns totals into numbers that never go down. Its zero value is ready for use.
//
// A total does go down when a backup is restored, or when a release is committed just after a reading that is dated
// later. Prometheus would take that for a new start, and count all usage so far once more.
type Counters struct {
	shown map[Series]float64
	// lost is by how much each total has gone down.
	lost map[Series]float64
}

// Read gives the seconds of each series that has any, from the totals of the ended spans and the leases up to a time.
func (c *Counters) Read(ended Totals, leases map[string]Lease, now int64) map[Series]float64 {
	if c.shown == nil {
		c.shown = map[Series]float64{}
		c.lost = map[Series]float64{}
	}
	totals := make(Totals, len(ended))
	for key, sum := range ended {
		totals[key] = new(*sum)
	}
	for _, lease := range leases {
		totals.Add(new(lease.Until(now)), now)
	}
	for series := range c.shown {
		totals.of(projectModel{series.Project, series.Model}) // A total that is gone has gone down to 0.
	}
	for key, sum := range totals {
		for measure := range measures {
			c.advance(Series{key.project, key.model, measure}, sum.in(time.Second, measure))
		}
	}
	return maps.Clone(c.shown)
}

func (c *Counters) advance(series Series, total float64) {
	seconds := total + c.lost[series]
	if seconds > c.shown[series] {
		c.shown[series] = seconds
	} else if seconds < c.shown[series] {
		c.lost[series] = c.shown[series] - total
	}
}
