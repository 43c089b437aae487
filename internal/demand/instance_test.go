package demand_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

func TestABadInstanceIsRefusedWithTheFix(t *testing.T) {
	checkRefusals(t, instances, []refusal{
		{"no name", `{"type": "server"}`, "/name", "name is empty"},
		{"no type", `{"name": "n1"}`, "/type", "type name is empty"},
		{"cpu and cores", instance(`"cpu": 4, "cores": "0-3"`), "/cpu", "Keep one of the two."},
		{"part of a core", instance(`"cpu": 2.5`), "/cpu", "Write 2 or 3."},
		{"empty core list", instance(`"cores": ""`), "/cores", `such as "0-3,8"`},
		{"trailing comma", instance(`"cores": "0-3,"`), "/cores", `such as "0-3,8"`},
		{"negative core", instance(`"cores": "-1"`), "/cores", `such as "0-3,8"`},
		{"backward range", instance(`"cores": "0,7-4"`), "/cores", `Write "4-7".`},
		{"overlapping ranges", instance(`"cores": "0-4,4-7"`), "/cores", "Core 4 is listed twice"},
		{"vast range", instance(`"cores": "0-18446744073709551615"`), "/cores", "limit of 4,096 cores"},
		{"memory in GB", instance(`"memory": "960GB"`), "/memory", `Write "960Gi"`},
		{"disk in TB", instance(`"disk": "4TB"`), "/disk", `Write "4Ti"`},
	})
}

func TestABadDeviceOfAnInstanceIsRefusedWithTheFix(t *testing.T) {
	checkRefusals(t, instances, []refusal{
		{"misspelt model", blocks(`{"model": "L40S"}`), "/devices/0/model", `Did you mean "L40s"?`},
		{"unknown class", blocks(`{"model": "x", "class": "FPGA"}`), "/devices/0/class", "Choose GPU, AMD_GPU"},
		{"share as a model", blocks(`{"model": "T4 shared"}`), "/devices/0/model", `model = "T4" with shares`},
		{"count of 0", blocks(`{"model": "T4", "count": 0}`), "/devices/0/count", "from 1 to"},
		{
			"indices without a count", blocks(`{"model": "T4", "indices": [0, 1]}`), "/devices/0/indices",
			"set count = 2.",
		},
		{"no indices", blocks(`{"model": "T4", "indices": []}`), "/devices/0/indices", "remove indices."},
		{
			"too few UUIDs", blocks(`{"model": "T4", "count": 2, "uuids": ["a"]}`), "/devices/0/uuids",
			"Give one for each card",
		},
		{"empty UUID", blocks(`{"model": "T4", "uuids": [""]}`), "/devices/0/uuids/0", "UUID is empty"},
		{
			"UUID twice", blocks(`{"model": "T4", "uuids": ["GPU-a"]}, {"model": "L4", "uuids": ["gpu-A"]}`),
			"/devices/1/uuids/0", "Give each card its own.",
		},
		{"negative index", blocks(`{"model": "T4", "indices": [-1]}`), "/devices/0/indices/0", "from 0 to"},
		{
			"index twice", blocks(`{"model": "T4", "count": 2, "indices": [3, 3]}`), "/devices/0/indices/1",
			"Set indices so that each has its own.",
		},
		{
			"index of an earlier default", blocks(`{"model": "T4"}, {"model": "L4", "indices": [0]}`),
			"/devices/1/indices/0", "have the index 0",
		},
		{
			"default of an earlier index", blocks(`{"model": "T4", "indices": [1]}, {"model": "L4"}`),
			"/devices/1/indices", "have the index 1",
		},
		{
			"another block's card drained",
			blocks(`{"model": "T4"}, {"model": "L4", "count": 2, "drained_indices": [0]}`),
			"/devices/1/drained_indices/0", "List only its own: 1 and 2.",
		},
		{"MIG on a card without it", blocks(`{"model": "T4", "mig": true}`), "/devices/0/mig", "Remove mig"},
		{"MIG and shares", blocks(`{"model": "H100", "mig": true, "shares": 2}`), "/devices/0/shares", "Keep one"},
		{
			"MIG and a partition", blocks(`{"model": "H100", "mig": true, "partition": "1g.10gb"}`),
			"/devices/0/partition", "Keep one",
		},
		{
			"shares and a partition", blocks(`{"model": "x", "class": "NPU", "shares": 2, "partition": "half"}`),
			"/devices/0/partition", "Keep one",
		},
		{
			"fixed MIG partition", blocks(`{"model": "H100", "partition": "1g.10gb"}`), "/devices/0/partition",
			"Replace partition with mig = true.",
		},
		{"no shares", blocks(`{"model": "T4", "shares": 0}`), "/devices/0/shares", "from 1 to"},
		{"negative streams", blocks(`{"model": "T4", "streams": -1}`), "/devices/0/streams", "from 0 to"},
		{"shares of a TPU", blocks(`{"model": "V6E", "shares": 2}`), "/devices/0/shares", "Remove shares."},
		{"slice of GPUs", blocks(`{"model": "T4", "slice": "s"}`), "/devices/0/slice", "Remove slice"},
		{
			"slice without a topology", blocks(`{"model": "V5P", "count": 4, "slice": "s"}`), "/devices/0/slice",
			"Set partition",
		},
		{
			"no such topology", blocks(`{"model": "V5P", "count": 4, "partition": "2x2"}`), "/devices/0/partition",
			"Choose 2x2x1",
		},
		{
			"hosts that make no slice", blocks(`{"model": "V5P", "count": 3, "partition": "2x2x2", "slice": "s"}`),
			"/devices/0/count", "Set count",
		},
		{
			"part of a slice with no name", blocks(`{"model": "V5P", "count": 4, "partition": "2x2x2"}`),
			"/devices/0/partition", "the same slice name",
		},
	})
}

func TestCoresAreListedOrCounted(t *testing.T) {
	for fields, want := range map[string][]int{
		`"cpu": 3`:                 {0, 1, 2},
		`"cpu": "3000m"`:           {0, 1, 2},
		`"cpu": 0`:                 nil,
		`"cores": "8, 2 - 4,0\n"`:  {0, 2, 3, 4, 8},
		`"attributes": {"a": "b"}`: nil,
	} {
		checkEqual(t, instances.must(t, instance(fields)).Cores, want)
	}
}

func TestCardsAreNumberedThroughTheBlocksOfTheirClass(t *testing.T) {
	got := instances.must(t, blocks(`
		{"model": "H100", "count": 2, "uuids": ["a", "b"], "drained_indices": [1]},
		{"model": "V5P", "partition": "2x2x4", "slice": "s"},
		{"model": "H100", "mig": true, "streams": 0},
		{"model": "L40", "class": "GPU", "shares": 4, "indices": [7]}`))
	checkEqual(t, got.Cards, []demand.Card{
		{Class: api.GPU, Index: 0, Model: "H100", UUID: "a", Streams: 110},
		{Class: api.GPU, Index: 1, Model: "H100", UUID: "b", Streams: 110, Drained: true},
		{Class: api.TPU, Index: 0, Model: "V5P", Streams: 110, Partition: "2x2x4", Slice: "s", Block: 1},
		{Class: api.GPU, Index: 2, Model: "H100", MIG: true, Block: 2},
		{Class: api.GPU, Index: 7, Model: "L40", Streams: 110, Shares: 4, Block: 3},
	})
}

func TestARespelledInstanceIsEqual(t *testing.T) {
	short := instance(`"cpu": 4, "memory": "1Gi", "devices": [{"model": "T4"}]`)
	long := instance(`"cores": "2-3,0,1", "memory": "1024Mi", "drain": false, "attributes": {},
		"devices": [{"model": "T4", "class": "GPU", "count": 1, "indices": [0], "streams": 110, "mig": false,
			"drained_indices": []}]`)
	checkEqual(t, instances.must(t, long), instances.must(t, short))
}

func TestInstancesThatDifferInAnyOneValueAreNotEqual(t *testing.T) {
	checkOnlyEqualToThemselves(t, []string{
		`{"name": "n1", "type": "server"}`, `{"name": "n2", "type": "server"}`, `{"name": "n1", "type": "scope"}`,
		instance(`"attributes": {"a": ""}`), instance(`"cpu": 1`), instance(`"memory": 1`), instance(`"disk": 1`),
		instance(`"drain": true`), blocks(`{"model": "T4"}`), blocks(`{"model": "T4", "drained_indices": [0]}`),
	}, func(body string) demand.Instance { return instances.must(t, body) })
}
