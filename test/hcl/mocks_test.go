package hcl_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

func TestTheMockDataServesEveryModuleWithoutADatabase(t *testing.T) {
	t.Parallel()
	const testFile, source = "tests/training.tftest.hcl", `source = "../../../modules/mocks"`
	w := acctest.New(t).Example("guides/testing")
	w.Write("large.tf", `
		module "large" {
		  source = "../../../modules/gang"
		  nodes  = 4
		  cpu    = 32
		  gpu    = "H100:8"
		  launch = { launcher = "slurm", ntasks = 32, cpus_per_task = 4 }
		}

		resource "dibs_maintenance" "fans" {
		  name      = "fans"
		  starts_at = "2027-01-09T08:00:00Z"
		  duration  = "8h"
		}

		output "healthy" {
		  value = module.large.health

		  precondition {
		    condition     = module.large.health == "ok" && dibs_maintenance.fans.status == "scheduled"
		    error_message = "The mocks have no health, or no maintenance."
		  }
		}`)
	database := filepath.Join(t.TempDir(), "dibs.db")
	w.Env = map[string]string{"DIBS_DATABASE": database}
	if acctest.IsOpenTofu(t) {
		// OpenTofu reads no files of mock data, so the guide has its users paste this one.
		edit(t, w, testFile, source, w.Read("../../../modules/mocks/dibs.tfmock.hcl"))
	}

	if output := w.Run("test"); !strings.Contains(output, " 2 passed, 0 failed") {
		t.Errorf("want both runs to pass:\n%s", output)
	}
	if _, err := os.Stat(database); err == nil {
		t.Error("the test made a database")
	}
}
