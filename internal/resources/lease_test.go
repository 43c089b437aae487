package resources_test

import (
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// atNoon is [eightCards] with a clock that stands at noon on 5 January 2100.
func atNoon(t *testing.T) *acctest.Fleet {
	t.Helper()
	fleet := eightCards(t)
	fleet.Clock.Set(time.Date(2100, time.January, 5, 12, 0, 0, 0, time.UTC))
	return fleet
}

const usesItsAllocation = "\noutput \"host\" { value = dibs_reservation.r.allocations[\"default\"][0].instance }"

func TestEditingTTLKeepsTheHardwareAndAnyRenewal(t *testing.T) {
	t.Parallel()
	fleet := atNoon(t)
	known := plancheck.ExpectKnownValue(reservationAddress, tfjsonpath.New("allocations"), knownvalue.MapSizeExact(1))
	fleet.Test(
		step{
			Config: reservation("gpu = 1", `ttl = "30m"`),
			Check:  has(reservationAddress, "expires_at", "2100-01-05T12:30:00Z", "totals.ttl_seconds", "1800"),
		},
		step{
			PreConfig: func() {
				id := dibstest.Find[api.Reservation](fleet.Fleet, "r").ID
				must(client.Renew[api.Reservation](t.Context(), fleet.Client, id, new("1d")))(t)
			},
			Config: reservation("gpu = 1", `ttl = "1800s"`), ConfigPlanChecks: plansNothing,
		},
		step{
			Config: reservation("gpu = 1", `ttl = "1h"`), ConfigPlanChecks: plansUpdate(reservationAddress, known),
			Check: has(reservationAddress, "expires_at", "2100-01-06T12:30:00Z", "status", "active"),
		},
	)
}

func TestAnExpiredClaimIsKeptOrRecreatedAsAsked(t *testing.T) {
	t.Parallel()
	fleet := atNoon(t)
	config := func(lines ...string) string { return reservation("gpu = 8", lines...) + usesItsAllocation }
	fleet.Test(
		step{Config: config(`ttl = "1m"`)},
		step{
			PreConfig: func() { fleet.Clock.Advance(time.Hour) },
			Config:    config(`ttl = "1m"`), ConfigPlanChecks: plansNothing,
			Check: has(reservationAddress, "status", "expired", "allocations.default.0.devices.#", "8"),
		},
		step{Config: config(`ttl = "1d"`), ExpectError: acctest.Says("Claim has expired", "-replace")},
		step{
			Config:           config(`ttl = "1d"`, `on_expiry = "recreate"`),
			ConfigPlanChecks: plans(reservationAddress, plancheck.ResourceActionReplace),
			Check:            has(reservationAddress, "status", "active", "expires_at", "2100-01-06T13:00:00Z"),
		},
	)
}

func TestALateDestroyLeavesTheNextHolderAlone(t *testing.T) {
	t.Parallel()
	fleet := atNoon(t)
	fleet.Test(
		step{Config: reservation("gpu = 8", `ttl = "1m"`) + usesItsAllocation},
		step{
			PreConfig: func() {
				fleet.Clock.Advance(time.Minute)
				fleet.MustReserve("H100:8", dibstest.Named("r"))
			},
			Config: reservation("gpu = 8", `ttl = "1m"`) + usesItsAllocation, ConfigPlanChecks: plansNothing,
		},
	)
	expectEqual(t, "status of the next holder", dibstest.Find[api.Reservation](fleet.Fleet, "r").Status, api.Active)
	expectEqual(t, "held", fleet.Held("H100"), 8)
}

func TestABookingStillPlansAndDestroysOnceItsStartHasPassed(t *testing.T) {
	t.Parallel()
	fleet := atNoon(t)
	booking := func(start string) string { return reservation("gpu = 8", `ttl = "2h"`, `starts_at = "`+start+`"`) }
	later := func(status string) step {
		return step{
			PreConfig:        func() { fleet.Clock.Advance(2 * time.Hour) },
			Config:           booking("2100-01-05T15:00:00+01:00"),
			ConfigPlanChecks: plansNothing,
			Check:            has(reservationAddress, "status", status),
		}
	}
	fleet.Test(
		step{Config: booking("2100-01-05T13:00:00Z"), Check: has(reservationAddress, "status", "scheduled")},
		step{
			Config: booking("2100-01-05T14:00:00Z"),
			Check:  has(reservationAddress, "expires_at", "2100-01-05T16:00:00Z"),
		},
		later("active"),
		later("expired"),
	)
}

func TestARefreshWarnsOfAnExpiryAndOfABookingOnDrainedHardware(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	booking := group(`[{ "GPU/H100/count" = 1 }]`, "ttl = \"1h\"\nstarts_at = \"2100-01-05T14:00:00Z\"")
	w := fleet.Workspace(booking + reservation("gpu = 1", `ttl = "1ms"`))
	w.Apply()
	dibstest.Edit(fleet.Fleet, "gpu-01", func(i *api.ResourceInstance) { i.Drain = new(true) })
	output := w.Run("plan")
	for _, warning := range [][]string{
		{"Warning: Claim has expired", "holds nothing"},
		{"Warning: Claim is degraded", `Part 0: The instance "gpu-01" is drained.`},
	} {
		if !acctest.Says(warning...).MatchString(output) {
			t.Errorf("no %q in:\n%s", warning, output)
		}
	}
}

func TestAnExpiredReservationInAGroupThatIsRecreatedIsNotSaidToBeUpdated(t *testing.T) {
	t.Parallel()
	fleet := atNoon(t)
	recreated := group(`[{ "GPU/H100/count" = 8 }]`, "ttl = \"1h\"\non_expiry = \"recreate\"")
	w := fleet.Workspace(recreated + reservation("gpu = 1", "resource_group = dibs_resource_group.g.id"))
	w.Apply()
	fleet.Clock.Advance(time.Hour)
	// This read also records the expiry, which the provider's process, on the real clock, would not see.
	expectEqual(t, "status", dibstest.Find[api.Reservation](fleet.Fleet, "r").Status, api.Expired)
	if output := w.Apply(); strings.Contains(output, "cannot be updated") {
		t.Errorf("got\n%s", output)
	}
	expectEqual(t, "status", dibstest.Find[api.Reservation](fleet.Fleet, "r").Status, api.Active)
}
