package resources_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestReservationLifeCycle(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	const portion = "cpu = 4\nmemory = \"8Gi\"\nmemory_limit = \"16Gi\"\ndisk = \"1G\"\nshm = \"auto\"\n"
	const first = "allocations.default.0."
	allocationsUnknown := plancheck.ExpectUnknownValue(reservationAddress, tfjsonpath.New("allocations"))
	var two, five []string
	fleet.Test(
		step{
			Config: reservation(portion + `gpu = "H100:2"`),
			Check: resource.ComposeTestCheckFunc(has(reservationAddress,
				"status", "active",
				"project", "default",
				"strategy", "PACK",
				"totals.devices.H100", "2",
				"totals.cpu_millis", "4000",
				first+"instance", "gpu-01",
				first+"type", "server",
				first+"cores.#", "4",
				first+"memory_bytes", "8589934592",
				first+"memory_limit_bytes", "17179869184",
				first+"disk_bytes", "1000000000",
				first+"shm_bytes", "549755813888",
				first+"devices.1.model", "H100",
				first+"devices.1.class", "GPU",
				first+"devices.1.fraction", "1",
				first+"devices.1.shared", "false",
			), then(func() { two = cardsOf(fleet, "r") })),
		},
		importsClaim(reservationAddress, ""),
		importsClaim(reservationAddress, "r"),
		step{
			Config:           reservation(portion + `gpu = "H100:5"`),
			ConfigPlanChecks: plansUpdate(reservationAddress, allocationsUnknown),
			Check: then(func() {
				five = cardsOf(fleet, "r")
				expectSubset(t, two, five)
			}),
		},
		step{
			Config:           reservation(portion + `gpu = "H100:1"`),
			ConfigPlanChecks: plansUpdate(reservationAddress),
			Check: then(func() {
				expectSubset(t, cardsOf(fleet, "r"), five)
				expectEqual(t, "held", fleet.Held("H100"), 1)
			}),
		},
		step{
			PreConfig: func() {
				dibstest.Edit(fleet.Fleet, "r", func(r *api.Reservation) {
					r.Requests[0].Resources.GPU = new(api.Quantity("H100:3"))
				})
			},
			Config:           reservation(portion + `gpu = "H100:1"`),
			ConfigPlanChecks: plansUpdate(reservationAddress),
			Check:            then(func() { expectEqual(t, "held", fleet.Held("H100"), 1) }),
		},
		step{
			PreConfig:        func() { dibstest.Delete[api.Reservation](fleet.Fleet, "r") },
			Config:           reservation(portion + `gpu = "H100:1"`),
			ConfigPlanChecks: plans(reservationAddress, plancheck.ResourceActionCreate),
		},
		step{
			PreConfig:        func() { dibstest.Create(fleet.Fleet, api.Project{Name: "vision"}) },
			Config:           reservation(`gpu = 1`, `project = "vision"`),
			ConfigPlanChecks: plans(reservationAddress, plancheck.ResourceActionReplace),
		},
		step{
			Config:           reservation(`gpu = 1`),
			ConfigPlanChecks: plansNothing,
			Check:            has(reservationAddress, "project", "vision"),
		},
	)
	expectEqual(t, "held after destroy", fleet.Held("H100"), 0)
}

func TestRequestsAreGrantedTogetherAndKeepTheirHardwareThroughEdits(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	dibstest.Create(fleet.Fleet, api.ResourceType{
		Name:       "scope",
		Attributes: []api.Attribute{{Name: "ghz", Type: new("number")}, {Name: "serial"}},
	})
	for name, ghz := range map[string]string{"a": "1", "b": "8.0", "c": "8"} {
		dibstest.Create(fleet.Fleet, api.ResourceInstance{
			Name:       name,
			Type:       "scope",
			Attributes: map[string]string{"ghz": ghz, "serial": name},
		})
	}
	scopes := func(quantity string) string {
		return fmt.Sprintf(`
			request {
				name = "scopes"
				selector {
					type       = "scope"
					quantity   = %s
					attributes = { ghz = 8, serial = "" }
				}
			}
		`, quantity)
	}
	const cards = "request {\nname = \"cards\"\nresources { gpu = 2 }\n}\n"
	const shared = "request {\nname = \"shared\"\nselector { quantity = 2 }\nresources { cpu = \"1500m\" }\n}\n"
	config := func(body string) string { return "resource \"dibs_reservation\" \"r\" {\nwait = \"0s\"\n" + body + "}" }
	allocations := tfjsonpath.New("allocations")
	cardsInstance := allocations.AtMapKey("cards").AtSliceIndex(0).AtMapKey("instance")
	cardsStay := plancheck.ExpectKnownValue(reservationAddress, cardsInstance, knownvalue.StringExact("gpu-01"))
	sharedUnknown := plancheck.ExpectUnknownValue(reservationAddress, allocations.AtMapKey("shared"))
	fleet.Test(
		step{Config: config(cards + scopes("3")), ExpectError: acctest.Says("(infeasible)")},
		step{
			PreConfig: func() { expectEqual(t, "held after the refusal", fleet.Held("H100"), 0) },
			Config:    config(cards + scopes("2")),
			Check: resource.ComposeTestCheckFunc(
				resource.TestMatchResourceAttr(reservationAddress, "name", regexp.MustCompile(`^rsv-[0-9a-f-]{36}$`)),
				has(reservationAddress,
					"totals.instances", "2",
					"totals.devices.any", "2",
					"allocations.scopes.0.instance", "b",
					"allocations.scopes.1.attributes.serial", "c",
					"allocations.scopes.0.devices.#", "0",
				),
			),
		},
		step{
			Config:           config(shared + scopes("2") + cards),
			ConfigPlanChecks: plansUpdate(reservationAddress, cardsStay, sharedUnknown),
			Check: has(reservationAddress,
				"allocations.shared.#", "2",
				"allocations.shared.1.cpu_millis", "1500",
				"allocations.shared.1.cores.#", "0",
			),
		},
		step{
			Config:           config("name = \"renamed\"\nlabels = { a = \"b\" }\n" + cards),
			ConfigPlanChecks: plansUpdate(reservationAddress, cardsStay),
			Check:            has(reservationAddress, "name", "renamed", "allocations.%", "1"),
		},
	)
}

func TestWholeInstanceListsAllThatItHas(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	fleet.Test(step{
		Config: "resource \"dibs_reservation\" \"r\" {\nrequest {\nselector { type = \"server\" }\n}\n}",
		Check: resource.ComposeTestCheckFunc(
			has(reservationAddress,
				"wait", "5s",
				"allocations.default.0.cores.#", "64",
				"allocations.default.0.devices.#", "8",
				"allocations.default.0.memory_bytes", "549755813888",
				"totals.instances", "1",
				"totals.devices.%", "0",
			),
			then(func() {
				_, err := fleet.Reserve("H100:1")
				dibstest.ExpectError(t, err, api.Busy)
			})),
	})
}

func TestWaitOutlastsAHolderAndOtherwiseNamesIt(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	fleet.MustReserve("H100:8", dibstest.Named("hog"))
	config := func(wait string) string {
		return "resource \"dibs_reservation\" \"r\" {\nwait = \"" + wait + "\"\nrequest {\nresources { gpu = 1 }\n}\n}"
	}
	w := fleet.Workspace(config("200ms"))
	w.Fail(acctest.Says("(busy)", `"hog"`), "apply", "-auto-approve")

	w.Write("main.tf", config("5m"))
	apply := w.Start("apply", "-auto-approve")
	awaitWaiter(t, fleet)
	dibstest.Delete[api.Reservation](fleet.Fleet, "hog")
	if output, err := apply.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	expectEqual(t, "held", fleet.Held("H100"), 1)
}

func TestTakenNameShowsTheImportCommandThatRecoversTheClaim(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	lost := fleet.MustReserve("H100:2", dibstest.Named("r"))
	w := fleet.Workspace(reservation(`gpu = "H100:2"`))
	advice := acctest.Says("Name already taken", "terraform import dibs_reservation.NAME "+lost.ID)
	w.Fail(advice, "apply", "-auto-approve")
	w.Run("import", reservationAddress, lost.ID)
	w.Apply()
	expectCards(t, cardsOf(fleet, lost.ID), dibstest.Cards(lost.Allocations["default"]...))
	expectEqual(t, "held", fleet.Held("H100"), 2)
}

func TestSavedPlanDoesNotOverwriteALaterEdit(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	w := fleet.Workspace(reservation("gpu = 1"))
	w.Apply()
	w.Write("main.tf", reservation("gpu = 2"))
	w.Run("plan", "-out=plan.out")
	dibstest.Edit(fleet.Fleet, "r", func(r *api.Reservation) { r.Labels = map[string]string{"by": "another"} })
	w.Fail(acctest.Says("Changed by someone else", "Plan again"), "apply", "plan.out")
	expectEqual(t, "label", dibstest.Find[api.Reservation](fleet.Fleet, "r").Labels["by"], "another")
}

func TestAmountsComputedInHCLAreRounded(t *testing.T) {
	t.Parallel()
	// Terraform writes each of these products with some 150 decimals.
	computed := reservation("cpu = 12 * 0.85\nmemory = \"${1.1 * 3}G\"\ndisk = \"${1 / 3}Ki\"")
	eightCards(t).Test(
		step{Config: computed, Check: has(reservationAddress,
			"totals.cpu_millis", "10200",
			"totals.memory_bytes", "3300000000",
			"totals.disk_bytes", "342",
		)},
		step{Config: reservation("cpu = 10.2\nmemory = \"3300M\"\ndisk = 342"), ConfigPlanChecks: plansNothing},
	)
}
