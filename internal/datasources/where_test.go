package datasources_test

import (
	"slices"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

func TestASelectorTakesConditions(t *testing.T) {
	t.Parallel()
	w := busyFleet(t).Workspace(`
		data "dibs_resource_instances" "some" {
			selector { where = ["rack in (r1, r2)", "@instance != c"] }
		}
		data "dibs_capacity" "rest" {
			selector { where = ["rack notin (r1, r2)"] }
		}
		output "found" {
			value = concat(data.dibs_resource_instances.some.names, keys(data.dibs_capacity.rest.models))
		}`)
	w.Apply()
	if found := acctest.Output[[]string](w, "found"); !slices.Equal(found, []string{"b", "d", "L4"}) {
		t.Errorf("found %q", found)
	}
}
