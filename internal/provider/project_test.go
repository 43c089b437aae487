package provider_test

import (
	"fmt"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestAClaimsProjectIsItsOwnElseTheProvidersElseTheEnvironments(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t, dibstest.Node("gpu-01", "H100", 8))
	for _, name := range []string{"own", "hcl", "env"} {
		dibstest.Create(fleet.Fleet, api.Project{Name: name})
	}
	claim := func(name, settings string) string {
		return fmt.Sprintf(`
			resource "dibs_resource_group" %[1]q {
				name    = %[1]q
				bundles = [{ CPU = 1 }]
				%[2]s
			}`, name, settings)
	}
	w := fleet.Workspace("provider \"dibs\" {\n alias = \"hcl\"\n project = \"hcl\"\n}\n" +
		claim("own", "provider = dibs.hcl\n project = \"own\"") +
		claim("hcl", "provider = dibs.hcl") +
		claim("env", ""))
	w.Env[connect.EnvProject] = "env"
	w.Apply()
	for _, name := range []string{"own", "hcl", "env"} {
		if project := *dibstest.Find[api.ResourceGroup](fleet.Fleet, name).Project; project != name {
			t.Errorf("the claim %s went to the project %s", name, project)
		}
	}
	// A change of the default project moves no claim.
	w.Env[connect.EnvProject] = "own"
	w.ExpectNoChanges()
}

func TestAQuotaBoundsGrowthAndTakesNothingAway(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t, dibstest.Node("gpu-01", "H100", 8))
	config := func(quota, cards int) string {
		return fmt.Sprintf(`
resource "dibs_project" "ml" {
  name = "ml"
  quota { devices = { H100 = %d } }
}
resource "dibs_reservation" "train" {
  project = dibs_project.ml.name
  wait    = "0s"
  request {
    resources { gpu = "H100:%d" }
  }
}`, quota, cards)
	}
	holds := func(cards string) resource.TestCheckFunc {
		return resource.TestCheckResourceAttr("dibs_reservation.train", "allocations.default.0.devices.#", cards)
	}
	fleet.Test(
		resource.TestStep{Config: config(2, 2), Check: holds("2")},
		resource.TestStep{Config: config(2, 4), ExpectError: acctest.Says("over_quota", "H100")},
		resource.TestStep{Config: config(4, 4), Check: holds("4")},
		resource.TestStep{Config: config(1, 4), Check: holds("4")},
		resource.TestStep{
			ResourceName:      "dibs_project.ml",
			ImportState:       true,
			ImportStateId:     "ml",
			ImportStateVerify: true,
		},
	)
}
