package resources_test

import (
	"fmt"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/plancheck"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func instance(name, lines, device string) string {
	return fmt.Sprintf(`
		resource "dibs_resource_instance" "i" {
			name = %q
			type = "server"
			%s
			device {
				model = "H100"
				%s
			}
		}`, name, lines, device)
}

func withServerType(t *testing.T) *acctest.Fleet {
	t.Helper()
	fleet := acctest.New(t)
	dibstest.Create(fleet.Fleet, dibstest.Server())
	return fleet
}

func TestResourceInstanceLifeCycle(t *testing.T) {
	t.Parallel()
	fleet := withServerType(t)
	const full = "attributes = { rack = \"r1\" }\ncores = \"4-7,12\"\nmemory = \"1Ti\"\ndisk = \"500G\""
	const cards = "count = 2\nindices = [4, 6]\nuuids = [\"GPU-a\", \"GPU-b\"]"
	fleet.Test(
		step{
			Config:      instance("n", `attributes = { rak = "r1" }`, ""),
			ExpectError: acctest.Says(`attributes = { rak = "r1" }`, `The type "server" has no attribute "rak". Did you mean "rack"?`),
		},
		step{Config: instance("n", "cpu = 8", ""), Check: has(instanceAddress, "cpu", "8", "drain", "false", "device.0.count", "1", "device.0.streams", "110")},
		step{ResourceName: instanceAddress, ImportState: true, ImportStateVerify: true},
		step{Config: instance("n", full, cards), ConfigPlanChecks: plansUpdate(instanceAddress), Check: has(instanceAddress, "device.0.uuids.1", "GPU-b")},
		step{ResourceName: instanceAddress, ImportState: true, ImportStateVerify: true, ImportStateId: "n"},
		step{
			Config:           instance("n", "attributes = { rack = \"r1\" }\ncores = \"12,4,5-7\"\nmemory = \"1024Gi\"\ndisk = \"0.5T\"", cards),
			ConfigPlanChecks: plansNothing,
		},
		step{
			PreConfig:        func() { dibstest.Edit(fleet.Fleet, "n", func(i *api.ResourceInstance) { i.Drain = new(true) }) },
			Config:           instance("n", full, cards),
			ConfigPlanChecks: plansUpdate(instanceAddress),
			Check: then(func() {
				expectEqual(t, "status", dibstest.Find[api.ResourceInstance](fleet.Fleet, "n").Status, api.Available)
			}),
		},
		step{Config: instance("m", full, cards), ConfigPlanChecks: plans(instanceAddress, plancheck.ResourceActionReplace)},
	)
	expectEqual(t, "instances left", len(dibstest.All[api.ResourceInstance](fleet.Fleet)), 0)
}

func TestDrainKeepsHoldersAndGrantsNothingNew(t *testing.T) {
	t.Parallel()
	fleet := withServerType(t)
	var held []string
	fleet.Test(
		step{Config: instance("n", "", "count = 3\ndrained_indices = [0]")},
		step{
			PreConfig: func() {
				held = dibstest.Cards(fleet.MustReserve("H100:2", dibstest.Named("holder")).Allocations["default"]...)
				expectCards(t, held, []string{"n/1", "n/2"})
			},
			Config:           instance("n", "", "count = 3\ndrained_indices = [0]"),
			ConfigPlanChecks: plansNothing, // holds are not drift
		},
		step{
			Config: instance("n", "drain = true", "count = 4"),
			Check: then(func() {
				expectCards(t, cardsOf(fleet, "holder"), held)
				_, err := fleet.Reserve("H100:1")
				dibstest.ExpectError(t, err, api.Infeasible, "drained")
				dibstest.Delete[api.Reservation](fleet.Fleet, "holder")
			}),
		},
	)
}

func TestHeldInventoryCannotBeRemovedAndNamesItsHolders(t *testing.T) {
	t.Parallel()
	const withType = `resource "dibs_resource_type" "t" { name = "server" }`
	for name, c := range map[string]struct {
		config string
		args   []string
		says   []string
	}{
		"a held card":     {withType + instance("n", "", "count = 1"), nil, []string{"(in_use)", `"train"`, "-target"}},
		"a held instance": {withType, nil, []string{"(in_use)", `"train"`}},
		"a type in use":   {withType, []string{"-destroy", "-target=" + typeAddress}, []string{"(in_use)", `"server"`, `"n"`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fleet := acctest.New(t)
			w := fleet.Workspace(withType + instance("n", "", "count = 2")) // with no edge from the instance to its type
			w.Apply()
			fleet.MustReserve("H100:2", dibstest.Named("train"))
			w.Write("main.tf", c.config)
			w.Fail(acctest.Says(c.says...), "apply", append([]string{"-auto-approve"}, c.args...)...)
			expectCards(t, cardsOf(fleet, "train"), []string{"n/0", "n/1"})
			expectEqual(t, "held", fleet.Held("H100"), 2)
		})
	}
}

func TestAnAttributeIsDeclaredAndSetInOneApplyWithNoEdge(t *testing.T) {
	t.Parallel()
	w := acctest.New(t).Workspace(`resource "dibs_resource_type" "t" { name = "server" }` + instance("n", "", ""))
	w.Apply()
	w.Write("main.tf", instance("n", `attributes = { rack = "r1" }`, "")+`
		resource "terraform_data" "delay" {
			provisioner "local-exec" { command = "sleep 1" }
		}
		resource "dibs_resource_type" "t" {
			name = "server"
			attribute { name = "rack" }
			depends_on = [terraform_data.delay]
		}`)
	w.Apply()
}
