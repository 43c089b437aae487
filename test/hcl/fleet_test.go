package hcl_test

import (
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestAFaultyFleetFileStopsEvenATargetedApply(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t)
	w := fleet.Example("guides/discovery")
	w.Apply()
	before := len(dibstest.All[api.ResourceInstance](fleet.Fleet))

	w.Write("fleet.yaml", strings.Replace(w.Read("fleet.yaml"), "instances:", "instnaces:", 1))
	w.Fail(acctest.Says(`the file has the unknown key "instnaces". Its keys are instances, types.`),
		"apply", "-auto-approve", "-target=module.fleet.dibs_resource_instance.this")
	if after := len(dibstest.All[api.ResourceInstance](fleet.Fleet)); after != before || before == 0 {
		t.Errorf("%d instances before, %d after", before, after)
	}
}

func TestAClaimThatTakesItsTypeFromTheFleetModuleDependsOnEveryInstance(t *testing.T) {
	t.Parallel()
	w := acctest.New(t).Example("guides/discovery")
	plan := w.Plan("-target=dibs_reservation.train")
	planned := 0
	for _, change := range plan.ResourceChanges {
		if change.Type == "dibs_resource_instance" {
			planned++
		}
	}
	if want := strings.Count(w.Read("fleet.yaml"), `type: "server"`); planned != want || want == 0 {
		t.Errorf("targeting the claim plans %d instances, want %d", planned, want)
	}
}
