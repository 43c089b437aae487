package resources_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

const settingsAddress = "dibs_settings.s"

func settings(lines string) string { return "resource \"dibs_settings\" \"s\" {\n" + lines + "\n}\n" }

func TestSettingsAreEditedImportedAndRestoredByDestroy(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	stored := func() api.Settings { return must(fleet.Client.Settings(t.Context()))(t) }
	fleet.Test(
		step{Config: settings(""), Check: has(settingsAddress, "queue_order", "arrival", "usage_half_life", "7d")},
		step{Config: settings(`usage_half_life = "1w"`), ConfigPlanChecks: plansNothing},
		step{
			PreConfig: func() {
				must(fleet.Client.PutSettings(t.Context(), api.Settings{UsageHalfLife: new("1h")}))(t)
			},
			Config: settings(`queue_order = "fair"`), ConfigPlanChecks: plansUpdate(settingsAddress),
			Check: then(func() { expectEqual(t, "settings", *stored().QueueOrder+*stored().UsageHalfLife, "fair7d") }),
		},
		step{ResourceName: settingsAddress, ImportState: true, ImportStateVerify: true},
		step{ResourceName: settingsAddress, ImportState: true, ImportStateVerify: true, ImportStateId: "settings"},
		step{
			ResourceName: settingsAddress, ImportState: true, ImportStateId: "this",
			ExpectError: acctest.Says(`Import them as "settings"`),
		},
	)
	expectEqual(t, "order after destroy", *stored().QueueOrder, "arrival")
	expectEqual(t, "id after destroy", stored().ID, "")
}

func TestADatabaseHasOneSettingsResource(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	first, second := fleet.Workspace(settings(`queue_order = "fair"`)), fleet.Workspace(settings(""))
	second.Fail(acctest.Says("no stored settings", "without importing"), "import", settingsAddress, "settings")
	first.Apply()
	says := acctest.Says("Warning", "Settings already exist", "Error", "terraform import dibs_settings.NAME settings")
	second.Fail(says, "apply", "-auto-approve")

	// A workspace whose settings were deleted must not destroy those that took their place.
	second.Run("import", settingsAddress, "settings")
	second.Destroy()
	dibstest.Create(fleet.Fleet, api.Settings{UsageHalfLife: new("1h")})
	first.Destroy("-refresh=false")
	expectEqual(t, "half-life", *must(fleet.Client.Settings(t.Context()))(t).UsageHalfLife, "1h")
}
