package cli_test

import (
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestListAndStatusTakeConditions(t *testing.T) {
	t.Parallel()
	racked := dibstest.Node("gpu-02", "T4", 2)
	racked.Attributes = map[string]string{"rack": "r2"}
	fleet := dibstest.New(t, dibstest.Node("gpu-01", "H100", 8), racked)
	fleet.MustReserve("H100:1", dibstest.Named("train"))
	fleet.MustReserve("T4:1", dibstest.Named("serve"))
	shell := clitest.Shell{Env: fleet.Env()}

	list := shell.Must(t, "list", "--where", "rack in (r1, r2)", "--where", "@instance != gpu-09")
	if !strings.Contains(list, "serve") || strings.Contains(list, "train") {
		t.Error(list)
	}
	status := clitest.Decode[api.Status](t, shell.Must(t, "status", "--json", "--where", "rack != r2"))
	if len(status.Models) != 1 || status.Models["H100"].Held != 1 {
		t.Errorf("%+v", status.Models)
	}
	shell.Run(t, "status", "--where", "rack == r9").Expect(t, 0, "No instance meets the conditions.")
	for _, command := range []string{"list", "status"} {
		shell.Run(t, command, "--where", "rack=r2").Expect(t, 1, "--where: ", `Write "rack == r2".`)
		shell.Run(t, command, "--where", "racks != r2").Expect(t, 1, `Did you mean "rack"?`)
	}
}

func TestReserveWarnsOfAConditionThatRulesOutNothingByMistake(t *testing.T) {
	t.Parallel()
	shell := clitest.Shell{Env: dibstest.New(t, dibstest.Node("gpu-01", "H100", 8)).Env()}
	shell.Run(t, "reserve", "1", "--where", "racks != r2").Expect(t, 0, "Warning: --where: ", `Did you mean "rack"?`)
	shell.Run(t, "reserve", "1", "--dry-run", "--prefer", "racks == r2").Expect(t, 0, "Warning: --prefer: ")
	got := shell.Run(t, "reserve", "1", "--where", "rack != r2", "--where", "@instance != gpu-01x")
	if got.Stderr != "" {
		t.Errorf("got %+v", got)
	}
}

func TestAGPUStringWithSeveralModelsLeadsToAListOfNames(t *testing.T) {
	t.Parallel()
	shell := clitest.Shell{Env: dibstest.New(t).Env()}
	for _, text := range []string{"H100,A100:2", "H100|A100:2", "H100 or A100:2", "H100:2, A100:2"} {
		shell.Run(t, "reserve", text).Expect(t, 1, "names several models", "--device H100,A100:2")
	}
}
