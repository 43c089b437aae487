package demand

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Lease is when a claim wants its hardware, and how long it will wait for it.
// No check here compares it with the present: a booking that has passed must
// still plan and destroy.
type Lease struct {
	// TTL is 0 for a claim that lasts until released.
	TTL time.Duration
	// StartsAt is zero for a claim that starts when granted.
	StartsAt time.Time
	Wait     time.Duration
}

func (c *checker) lease(claim api.Claim) Lease {
	var l Lease
	ttlAt, startAt := api.Root.Field("ttl"), api.Root.Field("starts_at")
	l.TTL = c.ttl(ttlAt, claim.TTL)
	var waits bool
	l.Wait, waits = c.duration(api.Root.Field("wait"), claim.Wait)
	if claim.Detached && (claim.Wait == nil || waits && l.Wait == 0) {
		c.failf(api.Root.Field("detached"), "Detached without a wait", "Only a claim that waits can be detached. Set wait, or remove detached.")
	}
	if claim.StartsAt == nil {
		return l
	}
	l.StartsAt = c.instant(startAt, *claim.StartsAt)
	if claim.TTL == nil && c.known(ttlAt) {
		c.failf(startAt, "Booking without an end", `starts_at needs ttl, which is how long the booking lasts. Set one, such as "4h".`)
	}
	return l
}

// TTL reads the length of a lease. Problems are reported at the path given.
func TTL(at api.Path, text string) (time.Duration, api.Problems) {
	var c checker
	ttl := c.ttl(at, &text)
	return ttl, c.problems
}

func (c *checker) ttl(at api.Path, text *string) time.Duration {
	ttl, given := c.duration(at, text)
	if given && ttl == 0 {
		c.failf(at, "Invalid duration", `A lease of no length would hold nothing. Write more, such as "30m", or omit it for no end.`)
	}
	return ttl
}

// Instant reads an RFC 3339 time. Problems are reported at the path given.
func Instant(at api.Path, text string) (time.Time, api.Problems) {
	var c checker
	instant := c.instant(at, text)
	return instant, c.problems
}

func (c *checker) instant(at api.Path, text string) time.Time {
	const summary, firstYear, lastYear = "Invalid time", 1971, 9000
	instant, err := time.Parse(time.RFC3339, strings.ToUpper(text))
	switch {
	case err != nil:
		c.failf(at, summary, "%s is not an RFC 3339 time. %s", spell.Quote(text), respellInstant(text))
	case instant.Year() < firstYear || instant.Year() > lastYear:
		c.failf(at, summary, "The year of %s is out of range. Write one from %d to %d.", spell.Quote(text), firstYear, lastYear)
	default:
		return instant.UTC().Truncate(time.Microsecond)
	}
	return time.Time{}
}

var looseInstant = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(?:[T ]+(\d\d:\d\d)(:\d\d(?:\.\d{1,9})?)?)? *(Z|UTC|[+-]\d\d:?\d\d)?$`)

func respellInstant(text string) string {
	m := looseInstant.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(text)))
	if m == nil {
		return `Write a date, a time and a zone, such as "2027-01-05T14:00:00Z".`
	}
	local, zone := m[1]+"T"+cmp.Or(m[2], "00:00")+cmp.Or(m[3], ":00"), "Z"
	if offset := strings.ReplaceAll(m[4], ":", ""); len(offset) == len("+0100") {
		zone = offset[:3] + ":" + offset[3:]
	}
	if _, err := time.Parse(time.RFC3339, local+zone); err != nil {
		return "There is no such date or time of day."
	}
	if m[4] == "" {
		return "It has no zone. Write " + spell.Quote(local+"Z") + " for UTC, or an offset such as " + spell.Quote(local+"+01:00") + "."
	}
	return "Write " + spell.Quote(local+zone) + "."
}
