package placement_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/placement"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/launchtest"
)

const (
	sized    = launchtest.Sized
	twoNodes = `'nodes': ['n1', 'n2'], 'cores': [[0], [0]], `
)

func TestCheckedPlacementHasBothFormsOfItsGPUIDsAndPassesAgain(t *testing.T) {
	for given, derived := range map[string]string{
		twoNodes + `'gpus': 2`:                        `'total_cores': 2`,
		twoNodes + `'gpu_ids': []`:                    `'total_cores': 2, 'gpus': 0, 'gpu_ids_by_node': [[], []]`,
		twoNodes + `'gpus': 1, 'gpu_ids': [3]`:        `'total_cores': 2`,
		twoNodes + `'gpu_ids_by_node': [[0], [0]]`:    `'total_cores': 2, 'gpus': 2`,
		twoNodes + `'gpu_ids_by_node': [[], [3, 1]]`:  `'total_cores': 2, 'gpus': 2, 'gpu_ids': [3, 1]`,
		`'cores': [[0]], 'gpus': 2, 'gpu_ids': [3,1]`: `'total_cores': 1, 'nodes': [], 'gpu_ids_by_node': [[3, 1]]`,
	} {
		p := launchtest.Parse[placement.Placement](t, given)
		want := launchtest.Parse[placement.Placement](t, given+", "+derived)
		for range 2 {
			var problems api.Problems
			p, problems = p.Check()
			launchtest.ExpectNoProblems(t, problems)
			launchtest.Expect(t, given, p, want)
		}
	}
}

func TestPlacementRefusesContradictionsAndNamesThatALauncherWouldInterpret(t *testing.T) {
	cases := map[string]string{
		twoNodes + `'gpus': -1`:                                       "gpus is -1",
		twoNodes + `'gpus': 2, 'gpu_ids': [1, 1]`:                     "GPU id 1 is listed twice",
		twoNodes + `'gpu_ids': [1]`:                                   "set gpus = 1",
		twoNodes + `'gpu_ids_by_node': [[1]]`:                         "1 list for 2 nodes",
		twoNodes + `'gpus': 1, 'gpu_ids_by_node': [[1], [1]]`:         "set gpus = 2",
		twoNodes + `'gpu_ids': [2], 'gpu_ids_by_node': [[1], []]`:     "name different GPUs",
		twoNodes + `'gpu_ids': [], 'gpu_ids_by_node': [[1], [1]]`:     "name different GPUs",
		twoNodes + `'total_cores': 3`:                                 "cores lists 2",
		`'nodes': ['n1'], 'cores': [[9223372036854775807]], 'gpus':0`: "limit of 65,535",
	}
	for _, name := range []string{"a,b", "n[1-9]", "/etc/hosts", "$(id)", `a\"b`, `a\nb`, "a b", "-n", "a*2"} {
		cases[`'cores': [[0]], 'nodes': ['`+name+`']`] = "is not a host name"
	}
	for given, says := range cases {
		_, problems := launchtest.Parse[placement.Placement](t, given).Check()
		launchtest.ExpectProblem(t, problems, says)
	}
}

func TestPlacementOfMergesByInstanceInOrderOfFirstUse(t *testing.T) {
	got, problems := placement.Of(launchtest.Parse[[]api.Allocation](t, `[
		{'instance': 'n2', 'cores': [6, 7], 'devices': [{'index': 3}]},
		{'instance': 'n1', 'cores': [6]},
		{'instance': 'n2', 'cores': [0], 'devices': [{'index': 1}]}]`))
	launchtest.ExpectNoProblems(t, problems)
	launchtest.Expect(t, "placement", got, launchtest.Parse[placement.Placement](t, `
		'nodes': ['n2', 'n1'], 'cores': [[6, 7, 0], [6]], 'total_cores': 4,
		'gpus': 2, 'gpu_ids': [3, 1], 'gpu_ids_by_node': [[3, 1], []]`))
}

func TestPlacementOfRefusesWhatALauncherCannotConfine(t *testing.T) {
	for allocations, says := range map[string]string{
		``:                                      "The list is empty",
		`{'instance': 'n1', 'cpu_millis': 500}`: "allocations[0].cores: ",
		`{'instance': 'a,b', 'cores': [0]}`:     "allocations[0].instance: ",
		`{` + sized + `'type': ''}, {` + sized + `'type': ''}`:                 "The core 4 of \"n1\" is listed twice",
		`{` + sized + `'devices': [{}, {}]}`:                                   "The GPU 0 of \"n1\" is listed twice",
		`{` + sized + `'devices': [{'model': 'A100', 'partition': '1g.5gb'}]}`: "others may hold the rest",
		`{` + sized + `'devices': [{'shared': true}]}`:                         "others may hold the rest",
		`{` + sized + `'devices': [{'fraction': 0.5}]}`:                        "others may hold the rest",
		`{` + sized + `'devices': [{'model': 'Inf2'}]}`:                        "of the class NEURON",
		`{` + sized + `'devices': [{'model': 'T4'}, {'model': 'MI100'}]}`:      "GPU and AMD_GPU",
	} {
		_, problems := placement.Of(launchtest.Parse[[]api.Allocation](t, "["+allocations+"]"))
		launchtest.ExpectProblem(t, problems, says)
	}
}
