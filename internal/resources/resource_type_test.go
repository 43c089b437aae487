package resources_test

import (
	"fmt"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/plancheck"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestResourceTypeLifeCycle(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t)
	config := func(name, more string) string {
		return fmt.Sprintf(`
			resource "dibs_resource_type" "t" {
				name = %q
				attribute { name = "rack" }
				%s
			}`, name, more)
	}
	const ports = `
		description = "GPU node"
		attribute {
			name           = "ports"
			type           = "number"
			allowed_values = [4, 8]
			default        = 8
		}`
	fleet.Test(
		step{
			Config: config("server", ""),
			Check:  has(typeAddress, "attribute.0.type", "string", "attribute.0.required", "false"),
		},
		step{
			Config:           config("server", ports),
			ConfigPlanChecks: plansUpdate(typeAddress),
			Check:            has(typeAddress, "attribute.1.allowed_values.1", "8"),
		},
		step{ResourceName: typeAddress, ImportState: true, ImportStateVerify: true},
		step{ResourceName: typeAddress, ImportState: true, ImportStateVerify: true, ImportStateId: "server"},
		step{
			ResourceName:  typeAddress,
			ImportState:   true,
			ImportStateId: "sever",
			ExpectError:   acctest.Says(`There is no resource type "sever"`),
		},
		step{
			PreConfig: func() {
				dibstest.Edit(fleet.Fleet, "server", func(t *api.ResourceType) { t.Attributes = nil })
			},
			Config:           config("server", ports),
			ConfigPlanChecks: plansUpdate(typeAddress),
			Check: then(func() {
				expectEqual(t, "attributes", len(dibstest.Find[api.ResourceType](fleet.Fleet, "server").Attributes), 2)
			}),
		},
		step{
			PreConfig:        func() { dibstest.Delete[api.ResourceType](fleet.Fleet, "server") },
			Config:           config("server", ports),
			ConfigPlanChecks: plans(typeAddress, plancheck.ResourceActionCreate),
		},
		step{Config: config("host", ports), ConfigPlanChecks: plans(typeAddress, plancheck.ResourceActionReplace)},
	)
	expectEqual(t, "types left", len(dibstest.All[api.ResourceType](fleet.Fleet)), 0)
}
