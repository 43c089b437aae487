package cli_test

import (
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// Scripts cut a table by position, so a column that a release printed keeps its place whatever is added.
func TestTheReleasedColumnsKeepTheirPlaces(t *testing.T) {
	t.Parallel()
	mig := dibstest.Node("mig-01", "A100", 3)
	mig.Devices[0].MIG = new(true)
	fleet := dibstest.New(t, mig, dibstest.Node("gpu-01", "H100", 2), dibstest.Node("gpu-02", "H100", 2))
	fleet.Down("gpu-02")
	fleet.MustReserve("H100:2", dibstest.TTL("1d"))
	dibstest.Edit(fleet, "gpu-01", func(n *api.ResourceInstance) { n.Drain = new(true) })
	shell := clitest.Shell{Env: fleet.Env()}
	shell.Must(t, strings.Fields("reserve H100:1 --max-quantity 2 --priority 5 --wait 1w --detach")...)

	for command, headers := range map[string][]string{
		"status": {
			"MODEL CARDS HELD FREE DRAINED MOST-ON-ONE USED",
			"TYPE INSTANCES HELD FREE DRAINED CPU MEMORY",
			"PROJECT ACTIVE SCHEDULED PENDING INSTANCES CARDS",
		},
		"list":       {"NAME KIND PROJECT STATUS ASKS INSTANCES STARTS EXPIRES LABELS"},
		"queue":      {"POSITION NAME PROJECT ASKS LEFT REASON"},
		"events":     {"REVISION TIME ACTOR ACTION KIND PROJECT NAME"},
		"token list": {"NAME ROLE PROJECT CREATED EXPIRES ID"},
	} {
		printed := shell.Must(t, strings.Fields(command)...)
		for _, header := range headers {
			if !strings.Contains(strings.Join(strings.Fields(printed), " "), header) {
				t.Errorf("dibs %s has no header that starts with %q:\n%s", command, header, printed)
			}
		}
	}
}
