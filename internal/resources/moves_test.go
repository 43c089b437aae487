package resources_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestAGangThatMayNotMoveHasAShortPlanAndRefusesAnEditThatWouldMoveIt(t *testing.T) {
	t.Parallel()
	var nodes []api.ResourceInstance
	for i := range 8 {
		node := dibstest.Node(fmt.Sprint("gpu-", i), "H100", 8)
		node.Attributes = map[string]string{"rack": "r1"}
		nodes = append(nodes, node)
	}
	fleet := acctest.New(t, append(nodes, dibstest.Node("spare", "H100", 8))...)
	gang := func(lines ...string) string {
		return `
			resource "dibs_resource_group" "g" {
				name       = "g"
				wait       = "0s"
				allow_move = false
				bundles    = [for i in range(8) : { "GPU/H100/count" = 8 }]
				selector { attributes = { rack = "r1" } }
				` + strings.Join(lines, "\n") + `
			}`
	}
	w := fleet.Workspace(gang())
	w.Apply()
	w.Write("main.tf", gang(`colocate_by = "rack"`))
	if printed := w.Apply(); strings.Count(printed, "\n") > 30 || !strings.Contains(printed, "1 changed") {
		t.Errorf("the plan is not short:\n%s", printed)
	}

	dibstest.Edit(fleet.Fleet, "spare", func(i *api.ResourceInstance) { i.Attributes = nodes[0].Attributes })
	dibstest.Edit(fleet.Fleet, "gpu-3", func(i *api.ResourceInstance) { i.Attributes["rack"] = "r2" })
	w.Write("main.tf", gang(`colocate_by = "rack"`, `strategy = "SPREAD"`))
	w.Fail(acctest.Says("Error: Update would move hardware", `on "gpu-3" would move, because the instances do not`,
		"set allow_move = true"), "apply", "-auto-approve")
}
