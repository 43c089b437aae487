package functions_test

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

func TestParseResourcesRefusesAMisspeltKeyAndWaitsForUnknownValues(t *testing.T) {
	t.Parallel()
	acctest.New(t).Test(
		resource.TestStep{
			Config:      `output "r" { value = provider::dibs::parse_resources({ gpus = "H100:8" }) }`,
			ExpectError: acctest.Says(`There is no key "gpus". Did you mean "gpu"?`),
		},
		resource.TestStep{
			Config: `
				resource "terraform_data" "late" { input = 2 }
				output "limit" {
					value = provider::dibs::parse_resources({ cpu = [1, terraform_data.late.output] }).cpu_limit_millis
				}`,
			ConfigStateChecks: []statecheck.StateCheck{
				statecheck.ExpectKnownOutputValue("limit", knownvalue.Int64Exact(2000)),
			},
		},
	)
}
