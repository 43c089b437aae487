package service_test

import (
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestALargeWaiterIsServedDespiteAStreamOfSmallClaims(t *testing.T) {
	t.Parallel()
	for name, ttl := range map[string]*string{"without ttls": nil, "with ttls and renewals": new("10m")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fleet, lease := timedFleet(t, dibstest.Node("b", "T4", 1)), func(r *api.Reservation) { r.TTL = ttl }
			var running []string
			for range 8 {
				running = append(running, fleet.MustReserve("H100:1", lease).ID)
				fleet.Clock.Advance(time.Minute)
			}
			large := fleet.MustReserve("H100:8", dibstest.Named("large"), dibstest.Detached("1h"))
			expectStatus(t, fleet, fleet.MustReserve("T4:1").ID, api.Active)
			behind := fleet.MustReserve("H100:1", lease, dibstest.Detached("1h"))
			for _, id := range running {
				expectStatus(t, fleet, large.ID, api.Pending)
				if ttl != nil {
					_, err := renew(t, fleet, id, "10m")
					dibstest.ExpectError(t, err, api.Busy, `"large"`)
				}
				dibstest.Delete[api.Reservation](fleet, id)
				_, err := fleet.Reserve("H100:1", lease)
				dibstest.ExpectError(t, err, api.Busy, `"large"`)
				fleet.Clock.Advance(time.Minute)
			}
			expectStatus(t, fleet, large.ID, api.Active)
			expectStatus(t, fleet, behind.ID, api.Pending)
		})
	}
}

func TestABackfillHoldSurvivesARestartAndAClockThatStepsBack(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	fleet.MustReserve("H100:1", dibstest.TTL("1h"))
	fleet.MustReserve("H100:8", dibstest.Named("large"), dibstest.Detached("2h"))
	behind := fleet.MustReserve("H100:1", dibstest.Detached("1h"))
	fleet.Clock.Set(noon.Add(-time.Hour))
	restart(fleet)
	_, err := fleet.Reserve("H100:1", dibstest.TTL("61m"))
	dibstest.ExpectError(t, err, api.Busy, `"large" (expected to start at 2100-01-05T13:00:00Z)`)
	fleet.MustReserve("H100:1", dibstest.TTL("1h"))
	q := expectStatus(t, fleet, behind.ID, api.Pending).Queue
	if q.Position != 2 || q.Title != "Hardware is kept for a waiter" {
		t.Errorf("it waits with %+v", q)
	}
}

func TestABackfillHoldEndsWithItsWait(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	fleet.MustReserve("H100:1")
	fleet.MustReserve("H100:8", dibstest.Detached("30m"))
	behind := fleet.MustReserve("H100:1", dibstest.Detached("1h"))
	expectStatus(t, fleet, behind.ID, api.Pending)
	fleet.Clock.Set(noon.Add(30 * time.Minute))
	expectStatus(t, fleet, behind.ID, api.Active)
}
