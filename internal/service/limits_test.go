package service_test

import (
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// moveTo edits a claim's start and ttl.
func moveTo(t *testing.T, fleet *dibstest.Fleet, id string, start time.Time, ttl string) (api.Reservation, error) {
	t.Helper()
	claim := dibstest.Find[api.Reservation](fleet, id)
	dibstest.Booked(start, ttl)(&claim)
	return client.Update(t.Context(), fleet.Client, claim)
}

func TestMaxTTLCountsAllTheTimeThatAClaimHasHeldItsHardware(t *testing.T) {
	t.Parallel()
	// Each case moves a lease of 4h when it has run for 3h. At most 1h is left to it.
	for name, newStart := range map[string]time.Duration{
		"to now": 3 * time.Hour, "to a moment later": 3*time.Hour + time.Second, "to next week": 7 * 24 * time.Hour,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fleet := timedFleet(t)
			dibstest.Create(fleet, api.Project{Name: "ml", MaxTTL: new("4h")})
			id := fleet.MustReserve("H100:8", dibstest.InProject("ml"), dibstest.TTL("4h")).ID
			fleet.Clock.Advance(3 * time.Hour)
			_, err := moveTo(t, fleet, id, noon.Add(newStart), "4h")
			dibstest.ExpectError(t, err, api.OverQuota, "first held its hardware", "held it for 3h")

			moved, err := moveTo(t, fleet, id, noon.Add(newStart), "1h")
			succeed(t, err)
			expectEnd(t, moved, newStart+time.Hour)

			restart(fleet)
			fleet.Clock.Set(noon.Add(newStart + 30*time.Minute))
			_, err = renew(t, fleet, id, "31m")
			dibstest.ExpectError(t, err, api.OverQuota, "held it for 3h")
			_, err = moveTo(t, fleet, id, fleet.Clock.Now(), "31m")
			dibstest.ExpectError(t, err, api.OverQuota, "held it for 3h30m")
		})
	}
}

func TestABookingThatHasNotBegunMayMoveWithItsWholeLength(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	dibstest.Create(fleet, api.Project{Name: "ml", MaxTTL: new("4h")})
	id := fleet.MustReserve("H100:8", dibstest.InProject("ml"), dibstest.Booked(noon.Add(time.Hour), "4h")).ID
	fleet.Clock.Advance(30 * time.Minute)
	moved, err := moveTo(t, fleet, id, noon.Add(24*time.Hour), "4h")
	succeed(t, err)
	expectEnd(t, moved, 28*time.Hour)
}

func TestMovingAStartBackAndForthNeitherAddsTimeNorTakesAny(t *testing.T) {
	t.Parallel()
	const year = 365 * 24 * time.Hour
	// Forty moves of nine years would overflow a duration, if each of them were added to the time held.
	for name, move := range map[string]struct {
		back  time.Duration
		times int
	}{"to the first start": {time.Hour, 2}, "by years": {9 * year, 40}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fleet := timedFleet(t)
			dibstest.Create(fleet, api.Project{Name: "ml", MaxTTL: new("4h")})
			id := fleet.MustReserve("H100:8", dibstest.InProject("ml"), dibstest.TTL("2h")).ID
			fleet.Clock.Advance(time.Hour)
			now := fleet.Clock.Now()
			for range move.times {
				_, err := moveTo(t, fleet, id, now.Add(-move.back), (move.back + time.Hour).String())
				succeed(t, err)
				_, err = moveTo(t, fleet, id, now, "1h")
				succeed(t, err)
				_, err = renew(t, fleet, id, "3h1s")
				dibstest.ExpectError(t, err, api.OverQuota, "max_ttl")
			}
			if move.back == time.Hour {
				_, err := renew(t, fleet, id, "3h")
				succeed(t, err)
			}
		})
	}
}
