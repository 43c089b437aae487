package hcl_test

import (
	"fmt"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestNoWayOfChoosingHardwareGetsRoundAPolicy(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t)
	dibstest.Create(fleet.Fleet, dibstest.Server())
	for i := range 6 {
		node := dibstest.Node(fmt.Sprint("gpu-", i), "H100", 8)
		node.Attributes = map[string]string{"rack": "r1"}
		dibstest.Create(fleet.Fleet, node)
	}
	w := fixture(t, fleet, "choices")
	w.Apply()
	plan := planFile(w, "plan.json", "-var=edited=true")
	const bare = "beside_a_choice[0] asks for devices by a bare count"
	const whole = "whole_instance_types: dibs_reservation.new[0] takes whole instances"

	expectFindings(t, plan, `dibs: {allowed_models: [H100, A100]}`, bare, whole,
		`allowed_models: dibs_reservation.new[0] asks for "matlab"`,
		"models_outside_catalog: dibs_reservation.new[0] asks for devices by min_memory")
	expectFindings(t, plan, `dibs:
  max_devices: {H100: 13, A100: 12, big: 3, matlab: 1}
  allowed_models: [H100, A100, matlab]
  models_outside_catalog: [big]`, bare, whole,
		`add up to 14 of "H100"`, `add up to 13 of "A100"`, `add up to 4 of "big"`,
		`allowed_models: dibs_reservation.new[0] asks for "big"`)
	expectFindings(t, plan, `dibs: {max_devices: {H100: 14, A100: 13, matlab: 1}, models_outside_catalog: []}`,
		bare, whole)

	expectFindings(t, plan, `dibs: {protect_holds: true}`,
		`FAIL ... r["narrowed"] may lose hardware`,
		`FAIL ... r["filtered"] may lose hardware`,
		`FAIL ... r["reordered"] may lose hardware`,
		`FAIL ... r["levelled"] changes topology_level`,
		`FAIL ... r["one_model"] changes same_model`,
		`FAIL ... regrouped may put the request "b" in another group`,
		`WARN ... r["grown"] grows`,
		`WARN ... dibs_resource_group.preferring grows bundles[0]`)
}
