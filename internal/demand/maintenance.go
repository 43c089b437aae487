package demand

import (
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Maintenance is a parsed maintenance.
type Maintenance struct {
	Name, Reason string
	// Start and End are both zero if either could not be read.
	Start, End time.Time
	Selector   Selector
}

// ParseMaintenance reads a maintenance. It may lie in the past, so that an old one still plans and destroys.
func ParseMaintenance(m api.Maintenance, unknown Unknown) (Maintenance, api.Problems) {
	c := checker{unknown: unknown}
	c.name(api.Root.Field("name"), "name", m.Name)
	parsed := Maintenance{Name: m.Name, Selector: c.filter(api.Root.Field("selector"), m.Selector)}
	if m.Reason != nil && c.reason(api.Root.Field("reason"), *m.Reason) {
		parsed.Reason = *m.Reason
	}

	start := c.instant(api.Root.Field("starts_at"), m.StartsAt)
	lengthAt := api.Root.Field("duration")
	length, valid := c.duration(lengthAt, &m.Duration)
	if valid && length == 0 {
		c.failf(lengthAt, "Invalid duration",
			`A maintenance of no length would keep nothing free. Write more, such as "8h".`)
	}
	if !start.IsZero() && length > 0 {
		parsed.Start, parsed.End = start, start.Add(length)
	}
	return parsed, c.problems
}
