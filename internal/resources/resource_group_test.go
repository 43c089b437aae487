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

func group(bundles, lines string) string {
	return fmt.Sprintf(`
		resource "dibs_resource_group" "g" {
			wait    = "0s"
			bundles = %s
			%s
		}`, bundles, lines)
}

// threeRacked is a fleet of three nodes of eight H100, of which only b and c share a rack.
func threeRacked(t *testing.T) *acctest.Fleet {
	t.Helper()
	var nodes []api.ResourceInstance
	for name, rack := range map[string]string{"a": "r1", "b": "r2", "c": "r2"} {
		node := dibstest.Node(name, "H100", 8)
		node.Attributes = map[string]string{"rack": rack}
		nodes = append(nodes, node)
	}
	return acctest.New(t, nodes...)
}

func TestResourceGroupLifeCycle(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	const bundles = `[{ "GPU/H100/count" = 2, "GPU/T4/count" = 0 }, { CPU = 2000, "GPU/.+/count" = 1 / 3 }]`
	const named = "name = \"ocean\"\nselector { type = \"server\" }"
	firstBundle := tfjsonpath.New("effective_bundles").AtSliceIndex(0)
	effective := plancheck.ExpectKnownValue(groupAddress, firstBundle, knownvalue.MapExact(map[string]knownvalue.Check{
		"CPU":            knownvalue.Int64Exact(300),
		"Memory":         knownvalue.Int64Exact(128),
		"GPU/H100/count": knownvalue.Int64Exact(2),
	}))
	fleet.Test(
		step{
			Config:           group(bundles, ""),
			ConfigPlanChecks: plans(groupAddress, plancheck.ResourceActionCreate, effective),
			Check: resource.ComposeTestCheckFunc(
				resource.TestMatchResourceAttr(groupAddress, "name", regexp.MustCompile(`^rgroup-[0-9a-f-]{36}$`)),
				has(groupAddress,
					"allocations.0.cpu_millis", "300",
					"allocations.0.cores.#", "0",
					"allocations.0.memory_bytes", "134217728",
					"allocations.0.devices.#", "2",
					"allocations.1.cores.#", "2",
					"allocations.1.devices.0.fraction", "0.3333",
					"totals.devices.H100", "2",
					"totals.devices.any", "0.3333",
					"totals.cpu_millis", "2300",
				),
			),
		},
		step{Config: group(`[{ "GPU/H100/count" = 2 }]`, named), ConfigPlanChecks: plansUpdate(groupAddress)},
		importsClaim(groupAddress, ""),
		importsClaim(groupAddress, "ocean"),
		step{
			PreConfig: func() {
				dibstest.Edit(fleet.Fleet, "ocean", func(g *api.ResourceGroup) {
					g.Bundles = append(g.Bundles, api.Bundle{"GPU/H100/count": 4})
				})
			},
			Config:           group(`[{ "GPU/H100/count" = 2 }]`, named),
			ConfigPlanChecks: plansUpdate(groupAddress),
			Check:            then(func() { expectEqual(t, "held", fleet.Held("H100"), 2) }),
		},
		step{
			PreConfig:        func() { dibstest.Delete[api.ResourceGroup](fleet.Fleet, "ocean") },
			Config:           group(`[{ "GPU/H100/count" = 2 }]`, named),
			ConfigPlanChecks: plans(groupAddress, plancheck.ResourceActionCreate),
		},
	)
	expectEqual(t, "held after destroy", fleet.Held("H100"), 0)
}

func TestEachStrategyUsesTheInstancesItPromises(t *testing.T) {
	t.Parallel()
	fleet := threeRacked(t)
	gang := func(count, cards int, lines string) string {
		return group(fmt.Sprintf(`[for _ in range(%d) : { "GPU/H100/count" = %d }]`, count, cards), lines) + `
			output "hosts" { value = join(",", sort(distinct(dibs_resource_group.g.allocations[*].instance))) }`
	}
	on := func(pattern string) resource.TestCheckFunc {
		return resource.TestMatchOutput("hosts", regexp.MustCompile("^"+pattern+"$"))
	}
	fleet.Test(
		step{Config: gang(3, 4, `strategy = "STRICT_PACK"`), ExpectError: acctest.Says("(infeasible)")},
		step{Config: gang(4, 1, `strategy = "STRICT_SPREAD"`), ExpectError: acctest.Says("(infeasible)")},
		step{Config: gang(3, 4, `strategy = "PACK"`), Check: on(".,.")},
		step{
			Config:           gang(4, 1, `strategy = "SPREAD"`),
			ConfigPlanChecks: plansUpdate(groupAddress),
			Check:            on("a,b,c"),
		},
		step{Config: gang(4, 1, `strategy = "STRICT_PACK"`), Check: on(".")},
		step{Config: gang(2, 1, "strategy = \"STRICT_SPREAD\"\ncolocate_by = \"rack\""), Check: on("b,c")},
		step{Config: gang(6, 4, `strategy = "None"`), Check: on("a,b,c")},
	)
}

func TestReservationsAreCarvedOutOfTheirGroup(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	gang := group(`[{ "GPU/H100/count" = 2 }, { "GPU/H100/count" = 3, CPU = 4000 }]`, `name = "g"`)
	inside := func(gpu int) string {
		return gang + fmt.Sprintf(`
			resource "dibs_reservation" "r" {
				name           = "r"
				wait           = "0s"
				resource_group = dibs_resource_group.g.id
				request {
					bundle_index = 1
					resources {
						cpu = 2
						gpu = %d
					}
				}
			}`, gpu)
	}
	fleet.Test(
		step{Config: inside(3), Check: then(func() {
			bundle := dibstest.Find[api.ResourceGroup](fleet.Fleet, "g").Allocations[1]
			expectCards(t, cardsOf(fleet, "r"), dibstest.Cards(bundle))
			expectEqual(t, "held", fleet.Held("H100"), 5)
		})},
		step{Config: inside(4), ExpectError: acctest.Says("(infeasible)")},
		step{
			Config:           gang + reservation("gpu = 3"),
			ConfigPlanChecks: plans(reservationAddress, plancheck.ResourceActionReplace),
			Check:            then(func() { expectEqual(t, "held", fleet.Held("H100"), 8) }),
		},
		step{Config: inside(1), ConfigPlanChecks: plans(reservationAddress, plancheck.ResourceActionReplace)},
	)
}
