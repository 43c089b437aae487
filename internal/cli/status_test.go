package cli_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestStatusSumsUpCardsInstancesAndProjects(t *testing.T) {
	t.Parallel()
	spare := dibstest.Node("gpu-03", "T4", 2)
	spare.Drain = new(true)
	fleet := dibstest.New(t, dibstest.Node("gpu-01", "H100", 8), dibstest.Node("gpu-02", "H100", 8), spare)
	dibstest.Create(fleet, api.Project{Name: "vision"})
	half := api.Bundle{"CPU": 2000, "Memory": 1024, "GPU/H100/count": 0.5}
	gang := dibstest.Create(fleet, api.ResourceGroup{
		Claim:   api.Claim{Strategy: new("STRICT_SPREAD")},
		Bundles: []api.Bundle{half, half},
	})
	oneCore := api.Request{Resources: &api.Resources{CPU: new(api.Quantity("1"))}}
	dibstest.Create(fleet, api.Reservation{ResourceGroup: &gang.ID, Requests: []api.Request{oneCore}})
	fleet.MustReserve("H100:4", dibstest.InProject("vision"))
	fleet.MustReserve("H100:2", dibstest.InProject("vision"), dibstest.Booked(time.Now().Add(time.Hour), "1h"))
	fleet.MustReserve("H100:8", dibstest.InProject("vision"), dibstest.Detached("1h"))
	shell := clitest.Shell{Env: fleet.Env()}

	want := `MODEL  CARDS  HELD  FREE  DRAINED  MOST-ON-ONE  USED
H100   16     5     11    0        7            31%
T4     2      0     0     2        0            0%

TYPE    INSTANCES  HELD  FREE  DRAINED  CPU    MEMORY
server  3          2     0     1        4/192  2Gi/1.5Ti

PROJECT  ACTIVE  SCHEDULED  PENDING  INSTANCES  CARDS
default  1       0          0        2          H100:1
vision   1       1          1        1          H100:4
`
	if diff := cmp.Diff(want, shell.Must(t, "status")); diff != "" {
		t.Error(diff)
	}
	status := clitest.Decode[api.Status](t, shell.Must(t, "status", "--json", "--project", "vision"))
	cards := map[string]float64{"H100": 4}
	vision := api.ProjectUsage{Devices: cards, Instances: 1, Active: 1, Scheduled: 1, Pending: 1}
	diff := cmp.Diff(map[string]api.ProjectUsage{"vision": vision}, status.Projects)
	if diff != "" || status.Models["H100"].Free != 11 {
		t.Errorf("%s in %+v", diff, status)
	}
}

func TestStatusOfAnEmptyFleetSaysWhereToBegin(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t)
	dibstest.Create(fleet, dibstest.Server())
	clitest.Shell{Env: fleet.Env()}.Run(t, "status").Expect(t, 0, "no instances yet", "dibs discover")
}

func TestStatusCountsHeldHardwareThatIsDrainedAndIdleMIGCards(t *testing.T) {
	t.Parallel()
	mig := dibstest.Node("mig-01", "A100", 3)
	mig.Devices[0].MIG = new(true)
	fleet := dibstest.New(t, mig, dibstest.Node("gpu-01", "H100", 2))
	fleet.MustReserve("H100:2")
	dibstest.Edit(fleet, "gpu-01", func(n *api.ResourceInstance) { n.Drain = new(true) })

	want := `MODEL  CARDS  HELD  FREE  DRAINED  MOST-ON-ONE  USED  IDLE-ON-ONE  HELD-DRAINED
A100   3      0     3     0        0            0%    3            0
H100   2      2     0     0        0            100%  -            2

TYPE    INSTANCES  HELD  FREE  DRAINED  CPU    MEMORY  HELD-DRAINED
server  2          1     1     0        0/128  0/1Ti   1
`
	got := clitest.Shell{Env: fleet.Env()}.Must(t, "status")
	if !strings.HasPrefix(got, want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
