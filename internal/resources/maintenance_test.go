package resources_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

const maintenanceAddress = "dibs_maintenance.m"

func maintenance(name, startsAt, duration string) string {
	return fmt.Sprintf(`
		resource "dibs_maintenance" "m" {
			name      = %q
			starts_at = %q
			duration  = %q
			reason    = "PDU swap"
			selector { type = "server" }
		}`, name, startsAt, duration)
}

func TestMaintenanceUpdatesInPlaceAndNeitherTimeNorClaimsAreDrift(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	fleet.MustReserve("H100:1", dibstest.Named("train"))
	start := fleet.Clock.Now().Add(time.Hour).Truncate(time.Second)
	inUTC, elsewhere := start.UTC().Format(time.RFC3339), start.In(time.FixedZone("", 3600)).Format(time.RFC3339)
	end := knownvalue.StringExact(start.Add(3 * time.Hour).UTC().Format(time.RFC3339))
	fleet.Test(
		step{
			Config: maintenance("pdu", inUTC, "2h"),
			Check: has(maintenanceAddress,
				"status", "scheduled", "instance_count", "1", "affected_count", "1", "affected.0.name", "train"),
		},
		step{ResourceName: maintenanceAddress, ImportState: true, ImportStateId: "pdu", ImportStateVerify: true},
		step{
			PreConfig:        func() { fleet.Clock.Advance(90 * time.Minute) },
			Config:           maintenance("pdu", elsewhere, "120m"),
			ConfigPlanChecks: plansNothing,
			Check:            has(maintenanceAddress, "status", "active"),
		},
		step{
			Config: maintenance("power", inUTC, "3h"),
			ConfigPlanChecks: plansUpdate(maintenanceAddress,
				plancheck.ExpectKnownValue(maintenanceAddress, tfjsonpath.New("ends_at"), end),
				meanwhile(func() { fleet.Clock.Advance(24 * time.Hour) })),
			Check: has(maintenanceAddress, "status", "ended", "affected.#", "0"),
		},
	)
}

func TestMaintenanceWarnsTheClaimInItsWay(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	holder := fleet.Workspace(reservation("gpu = 1"))
	holder.Apply()
	output := fleet.Workspace(maintenance("pdu", "2100-01-09T08:00:00Z", "8h")).Apply()
	expectSays(t, output, "Maintenance has claims in its way", `the reservation "r"`, "1 added")
	expectSays(t, holder.Run("plan", "-detailed-exitcode"), "Claim is degraded", `"pdu" for "PDU swap"`, "2100-01-09")
}

func TestConditionsAndCleaningAreNoDriftAndStopNoEdit(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t)
	config := func(cleaningTime string, cores int) string {
		return fmt.Sprintf(`
			resource "dibs_resource_type" "t" {
				name           = "board"
				needs_cleaning = true
				cleaning_time  = %q
			}
			resource "dibs_resource_instance" "i" {
				name = "b1"
				type = dibs_resource_type.t.name
				cpu  = %d
			}`, cleaningTime, cores)
	}
	board := func() api.ResourceInstance { return dibstest.Find[api.ResourceInstance](fleet.Fleet, "b1") }
	useAndRelease := func() {
		whole := api.Reservation{Requests: []api.Request{{Selector: &api.Selector{Type: new("board")}}}}
		dibstest.Delete[api.Reservation](fleet.Fleet, dibstest.Create(fleet.Fleet, whole).ID)
	}
	fleet.Test(
		step{Config: config("1h", 1)},
		step{PreConfig: useAndRelease, Config: config("60m", 1), ConfigPlanChecks: plansNothing},
		step{
			Config:           config("1h", 2),
			ConfigPlanChecks: plansUpdate(instanceAddress, meanwhile(func() { fleet.Down("b1") })),
			Check: resource.ComposeTestCheckFunc(has(instanceAddress, "cpu", "2"), then(func() {
				expectEqual(t, "down and uncleaned", board().Down != nil && board().Cleaning != nil, true)
			})),
		},
	)
}

func TestAMaintenanceIsValidatedOffline(t *testing.T) {
	t.Parallel()
	config := maintenance("pdu", "tomorrow", "0s") + reservation("gpu = 1", `on_degraded = "fix"`)
	var lines []string
	for _, diagnostic := range acctest.New(t).Workspace(config).Validate() {
		lines = append(lines, diagnostic.Snippet.Code)
	}
	for _, attribute := range []string{"starts_at", "duration", "on_degraded"} {
		expectSays(t, strings.Join(lines, "\n"), attribute)
	}
}
