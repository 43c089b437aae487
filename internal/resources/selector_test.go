package resources_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestASelectorCanNameAnInstance(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	for i := range 130 { // enough for the scheduler to use its indexes
		dibstest.Create(fleet.Fleet, dibstest.Node(fmt.Sprint("node-", i), "H100", 8))
	}
	on := func(instance string) string {
		return fmt.Sprintf(`
			resource "dibs_reservation" "r" {
				wait = "0s"
				request {
					selector { instance = %[1]q }
					resources { gpu = "H100:1" }
				}
			}
			resource "dibs_resource_group" "g" {
				wait    = "0s"
				bundles = [{ CPU = 1000 }]
				selector {
					type     = "server"
					instance = %[1]q
				}
			}`, instance)
	}
	lieOn := func(instance string) resource.TestCheckFunc {
		return resource.ComposeTestCheckFunc(
			has(reservationAddress, "allocations.default.0.instance", instance),
			has(groupAddress, "allocations.0.instance", instance),
		)
	}
	fleet.Test(
		step{Config: on("gpu01"), ExpectError: regexp.MustCompile(`Did\s+you\s+mean\s+"gpu-01"`)},
		step{Config: on("node-77"), Check: lieOn("node-77")},
		step{Config: on("node-9"), ConfigPlanChecks: plansUpdate(reservationAddress), Check: lieOn("node-9")},
	)
}
