package forecast_test

import (
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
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

func TestAPlanWarnsOfLevelsAndValuesThatTheFleetShowsToBeMistakes(t *testing.T) {
	t.Parallel()
	f := dibstest.New(t)
	dibstest.Create(f, api.ResourceType{Name: "node", Attributes: []api.Attribute{{Name: "rack"}, {Name: "spine"}}})
	for rack, spine := range map[string]string{"r1": "s1", "r2": "s1", "r3": "s2"} {
		attributes := map[string]string{"rack": rack, "spine": spine}
		dibstest.Create(f, api.ResourceInstance{Name: "in-" + rack, Type: "node", Attributes: attributes})
	}
	fleet := must(f.Client.Fleet(t.Context()))
	asking := func(condition string, levels ...api.TopologyLevel) api.Reservation {
		request := api.Request{Selector: &api.Selector{Where: []string{condition}}}
		return api.Reservation{Claim: api.Claim{TopologyLevels: levels}, Requests: []api.Request{request}}
	}
	rack := api.TopologyLevel{Attribute: "rack", Rule: "fewest"}
	spine := api.TopologyLevel{Attribute: "spine", Rule: "same"}
	for want, reservation := range map[string]api.Reservation{
		`list "spine" before "rack"`: asking("rack", rack, spine),
		`Did you mean "r2"?`:         asking("rack != R2"),
		`Did you mean "r3"?`:         asking("rack in (r1, r-3)"),
	} {
		if got := warningsOfPlan(t, fleet, reservation); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := warningsOfPlan(t, fleet, asking("rack notin (r2, r9)", spine, rack)); got != "" {
		t.Errorf("got %q", got)
	}
}
