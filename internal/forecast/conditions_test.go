package forecast_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestMistakesInConditionsAreWarnedOfWhetherOrNotTheClaimFits(t *testing.T) {
	t.Parallel()
	w := acctest.New(t, dibstest.Node("gpu-01", "H100", 8)).Workspace(`
		resource "dibs_reservation" "fits" {
		  request {
		    selector {
		      where  = ["racks != r2", "@instance != gpu-1"]
		      prefer = ["speed >= 3"]
		    }
		    resources { gpu = 1 }
		  }
		}
		resource "dibs_reservation" "unordered" {
		  request {
		    selector { where = ["rack >= 2"] }
		  }
		}
		resource "dibs_reservation" "negated" {
		  request {
		    selector { attributes = { rack = "!r2" } }
		  }
		}`)
	plan(t, w).
		warns("Unknown attribute", "Check the condition").
		warns("Unknown instance", `Did you mean "gpu-01"?`).
		warns("Attribute has no order", "needs a number or a version").
		checks(2, `write where = ["rack != r2"].`, `Did you mean "rack"?`,
			`prefer[0]: Check the condition "speed >= 3"`)
}
