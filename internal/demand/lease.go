package demand

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Lease is when a claim wants its hardware, how long it will wait for it, and how it ranks against others.
// No check here compares it with the present: a booking that has passed must
// still plan and destroy.
type Lease struct {
	// TTL is 0 for a claim that lasts until released.
	TTL time.Duration
	// StartsAt is zero for a claim that starts when granted.
	StartsAt time.Time
	Wait     time.Duration

	Priority    int
	Preemptible bool
}

// lease reads the fields of a claim that are about time, and checks that each has the others that it needs.
func (c *checker) lease(claim api.Claim) Lease {
	ttlAt := api.Root.Field("ttl")
	lease := Lease{TTL: c.ttl(ttlAt, claim.TTL), Preemptible: claim.Preemptible != nil && *claim.Preemptible}
	lease.Priority, _ = c.priority(api.Root.Field("priority"), claim.Priority)
	wait, validWait := c.duration(api.Root.Field("wait"), claim.Wait)
	lease.Wait = wait

	neverWaits := claim.Wait == nil || (validWait && wait == 0)
	if claim.Detached && neverWaits {
		c.fail(api.Root.Field("detached"), "Detached without a wait",
			"Only a claim that waits can be detached.", api.Hint{ID: api.HintWaitOrAttach})
	}
	if claim.StartsAt == nil {
		return lease
	}

	startAt := api.Root.Field("starts_at")
	lease.StartsAt = c.instant(startAt, *claim.StartsAt)
	if claim.TTL == nil && c.known(ttlAt) {
		c.fail(startAt, "Booking without an end",
			"A booking must say how long it lasts.", api.Hint{ID: api.HintSetLike, Field: ttlAt, Value: "4h"})
	}
	return lease
}

// priority reads an optional priority, and reports whether a valid one was given. It returns 0 for none.
func (c *checker) priority(at api.Path, n *int64) (int, bool) {
	if n == nil || !c.between(at, "priority", *n, api.MinPriority, api.MaxPriority) {
		return 0, false
	}
	return int(*n), true
}

// TTL reads the length of a lease. Problems are reported at the path given.
func TTL(at api.Path, text string) (time.Duration, api.Problems) {
	var c checker
	ttl := c.ttl(at, &text)
	return ttl, c.problems
}

// ttl reads the optional length of a lease. It returns 0 for none.
func (c *checker) ttl(at api.Path, text *string) time.Duration {
	ttl, given := c.duration(at, text)
	if given && ttl == 0 {
		c.failf(at, "Invalid duration",
			`A lease of no length would hold nothing. Write more, such as "30m", or omit it for no end.`)
	}
	return ttl
}

// Instant reads an RFC 3339 time. Problems are reported at the path given.
func Instant(at api.Path, text string) (time.Time, api.Problems) {
	var c checker
	instant := c.instant(at, text)
	return instant, c.problems
}

// instant reads a time, in UTC and to the microsecond. It returns the zero time for a problem.
func (c *checker) instant(at api.Path, text string) time.Time {
	const summary = "Invalid time"
	// These years keep a time after the Unix epoch in any zone, and the end of a lease within four digits.
	const firstYear, lastYear = 1971, 9000
	instant, err := time.Parse(time.RFC3339, strings.ToUpper(text))
	switch {
	case err != nil:
		c.failf(at, summary, "%s is not an RFC 3339 time. %s", spell.Quote(text), suggestInstant(text))
	case instant.Year() < firstYear || instant.Year() > lastYear:
		c.failf(at, summary,
			"The year of %s is out of range. Write one from %d to %d.", spell.Quote(text), firstYear, lastYear)
	default:
		return instant.UTC().Truncate(time.Microsecond)
	}
	return time.Time{}
}

// looseInstant matches a time that is close to RFC 3339. Its groups are the date, the hours and minutes, the seconds
// and the zone. All but the date are optional.
var looseInstant = regexp.MustCompile(
	`^(\d{4}-\d\d-\d\d)(?:[T ]+(\d\d:\d\d)(:\d\d(?:\.\d{1,9})?)?)? *(Z|UTC|[+-]\d\d:?\d\d)?$`)

// suggestInstant says how to write an invalid time.
func suggestInstant(text string) string {
	match := looseInstant.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(text)))
	if match == nil {
		return `Write a date, a time and a zone, such as "2027-01-05T14:00:00Z".`
	}
	date, clock, seconds, givenZone := match[1], match[2], match[3], match[4]
	local := date + "T" + cmp.Or(clock, "00:00") + cmp.Or(seconds, ":00")
	zone := "Z"
	if offset := strings.ReplaceAll(givenZone, ":", ""); len(offset) == len("+0100") {
		zone = offset[:3] + ":" + offset[3:]
	}

	if _, err := time.Parse(time.RFC3339, local+zone); err != nil {
		return "There is no such date or time of day."
	}
	if givenZone == "" {
		return fmt.Sprintf("It has no zone. Write %q for UTC, or an offset such as %q.", local+"Z", local+"+01:00")
	}
	return fmt.Sprintf("Write %q.", local+zone)
}
