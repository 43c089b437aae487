package dashboard

import (
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// clock spells times for someone who reads them now, in now's zone.
type clock struct{ now time.Time }

// short leaves out the day and the year where they are the present ones.
func (c clock) short(t time.Time) string { return c.format(t, "15:04") }

// exact is short, to the second.
func (c clock) exact(t time.Time) string { return c.format(t, "15:04:05") }

func (c clock) format(t time.Time, layout string) string {
	switch t = t.In(c.now.Location()); {
	case t.Year() != c.now.Year():
		return t.Format("2 Jan 2006 " + layout)
	case t.YearDay() != c.now.YearDay():
		return t.Format("2 Jan " + layout)
	default:
		return t.Format(layout)
	}
}

// withDistance adds how far off a time is: "14:30 (in 2h5m)".
func (c clock) withDistance(t time.Time) string {
	switch d := t.Sub(c.now); {
	case d.Abs() < time.Second:
		return c.short(t) + " (now)"
	case d < 0:
		return c.short(t) + " (" + roughly(d.Abs()) + " ago)"
	default:
		return c.short(t) + " (in " + roughly(d) + ")"
	}
}

// roughly keeps two units of a duration.
func roughly(d time.Duration) string {
	switch {
	case d >= 24*time.Hour:
		d = d.Round(time.Hour)
	case d >= time.Hour:
		d = d.Round(time.Minute)
	}
	return spell.Duration(d)
}

// period spells a lease, whose start is zero once it has begun, and whose end is zero if it has none.
func (c clock) period(start, end time.Time) string {
	switch {
	case start.IsZero() && end.IsZero():
		return "until released"
	case start.IsZero():
		return "until " + c.short(end)
	default:
		return c.short(start) + " – " + clock{start.In(c.now.Location())}.short(end)
	}
}
