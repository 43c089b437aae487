package demand_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

const (
	deviceAt = api.Path("/requests/0/resources/device")
	onNode   = `"instance": "a"`
)

func askingFor(selector, device string) string {
	return `{"requests": [{"selector": {` + selector + `}, "resources": {"device": {` + device + `}}}]}`
}

func TestABadChoiceOfModelsIsRefusedWithTheFix(t *testing.T) {
	names := deviceAt.Field("names")
	minMemory := deviceAt.Field("min_memory")
	ask := func(device string) string { return askingFor("", device) }
	checkRefusals(t, reservations, []refusal{
		{"name and names", ask(`"name": "T4", "names": ["L4"]`), names, "Keep only one"},
		{"names and min_memory", ask(`"names": ["L4"], "min_memory": "8Gi"`), minMemory, "Keep only one"},
		{"no names", ask(`"names": []`), names, "at least one model"},
		{"too many", ask(`"class": "GPU", "names": [` + numbered(17, `"m%d"`) + `]`), names, "the limit is 16"},
		{"misspelt", ask(`"names": ["H100", "A100_80"]`), names.Index(1), `Did you mean "A100_80G"?`},
		{"twice", ask(`"names": ["H100", "L4", "H100"]`), names.Index(2), "already in this list"},
		{"any", ask(`"names": ["H100", "any"]`), names.Index(1), "stands for any model"},
		{"no quantity", ask(`"names": ["H100", "L4"], "quantity": 0`), deviceAt.Field("quantity"), "1 or more"},
		{"too many for one", ask(`"names": ["A40", "L4"], "quantity": 9`), names.Index(1), "L4 is 1 to 8"},
		{"shares", ask(`"names": ["T4", "T4 shared"], "quantity": 2`), names.Index(1), "access to one card"},
		{"profile", ask(`"names": ["H100", "A100"], "partition": "3g.40gb"`), names.Index(1), "A100 has no partition"},
		{"bad class", ask(`"names": ["a", "b"], "class": "gpu"`), deviceAt.Field("class"), `Did you mean "GPU"?`},
		{"unit", ask(`"min_memory": "40GB"`), minMemory, `Write "40Gi"`},
		{"no unit", ask(`"min_memory": 40`), minMemory, `with a unit, such as "40Gi"`},
		{"partition", ask(`"min_memory": "8Gi", "partition": "1g.10gb"`), deviceAt.Field("partition"), "in names"},
	})
}

func TestBadIndicesAreRefusedWithTheFix(t *testing.T) {
	indices := deviceAt.Field("indices")
	ask := func(device string) string { return askingFor(onNode, device) }
	const firstCard = `"selector": {` + onNode + `}, "resources": {"device": {"name": "T4", "indices": [0]}}`
	checkRefusals(t, reservations, []refusal{
		{"no instance", askingFor("", `"name": "T4", "indices": [0]`), indices, "names the instance"},
		{"empty", ask(`"name": "T4", "indices": []`), indices, "names no card"},
		{"negative", ask(`"name": "T4", "indices": [0, -1]`), indices.Index(1), "from 0"},
		{"twice", ask(`"name": "T4", "indices": [1, 1]`), indices.Index(1), "already in this list"},
		{"quantity", ask(`"name": "T4", "indices": [1], "quantity": 2`), deviceAt.Field("quantity"), "names 1 card"},
		{"gap", ask(`"name": "Inf2", "indices": [0, 2]`), indices, "consecutive"},
		{"slice", ask(`"name": "V6E", "partition": "2x2", "indices": [0]`), indices, "every chip of a slice"},
		{
			"two parts", askingFor(onNode+`, "quantity": 2`, `"name": "T4", "indices": [0]`),
			"/requests/0/selector/quantity", "can go to only one",
		},
		{
			"two requests", `{"requests": [{"name": "b", ` + firstCard + `}, {"name": "a", ` + firstCard + `}]}`,
			"/requests/1/resources/device/indices", `The request "b" also asks for the card 0`,
		},
	})
}

func TestBadDeviceMemoryIsRefusedWithTheFix(t *testing.T) {
	with := func(devices string) string { return `{"name": "a", "type": "t", "devices": [` + devices + `]}` }
	checkRefusals(t, instances, []refusal{
		{"no unit", with(`{"model": "X", "class": "GPU", "memory": 24}`), "/devices/0/memory", "with a unit"},
		{"another model", with(`{"model": "A100", "memory": "80Gi"}`), "/devices/0/memory", "at most 40Gi"},
		{"two sizes", with(`{"model": "V100"}, {"model": "V100", "memory": "32Gi"}`), "/devices/1/memory", "same"},
	})
}

func TestEachOfTheNamesKeepsTheClassOfItsVendor(t *testing.T) {
	for _, class := range []string{"", `, "class": "GPU"`} {
		got := reservations.must(t, askingFor("", `"names": ["H100", "MI300X"], "quantity": 8`+class))
		checkEqual(t, got.Parts[0].Devices[0].Choices, []demand.DeviceNeed{
			{Classes: []api.Class{api.GPU}, Model: demand.Model{Name: "H100"}, Count: 8},
			{Classes: []api.Class{api.AMDGPU}, Model: demand.Model{Name: "MI300X"}, Count: 8},
		})
	}
}

func TestQuantityDefaultsToTheNumberOfIndices(t *testing.T) {
	body := askingFor(onNode, `"name": "T4", "indices": [3, 1]`)
	need := reservations.must(t, body).Parts[0].Devices[0]
	checkEqual(t, []int{need.Count, need.Indices[0], need.Indices[1]}, []int{2, 1, 3})
	checkEqual(t, *mustDecode[api.Reservation](t, body).WithDefaults().Requests[0].Resources.Device.Quantity, 2)
}

func TestTotalsListEachRequestThatChoosesAModel(t *testing.T) {
	got := reservations.must(t, `{"requests": [
		{"name": "c", "resources": {"device": {"min_memory": "200Gi", "class": "AMD_GPU"}}},
		{"name": "b", "resources": {"gpu": "H100:1"}},
		{"name": "a", "selector": {"quantity": 2, "max_quantity": 3},
			"resources": {"device": {"names": ["H100", "A100_80G"], "partition": "3g.40gb", "quantity": 2}}}]}`)
	checkEqual(t, got.Totals.Devices, map[string]float64{"any": 7, "H100": 1})
	checkEqual(t, got.Totals.DeviceChoices, []api.DeviceChoice{
		{Models: []string{"H100/3g.40gb", "A100_80G/3g.40gb"}, Count: 6},
		{Models: []string{"MI325X", "MI350X", "MI355X"}, Count: 1, MinMemoryBytes: new(int64(200 << 30))},
	})
}

func TestTotalsOfMinMemoryListAModelWhoseLargerVariantServes(t *testing.T) {
	got := reservations.must(t, askingFor("", `"min_memory": "32Gi"`)).Totals.DeviceChoices[0].Models
	checkEqual(t, got[:6], []string{"RTX_5000_ADA", "RTX_5090", "RTX_PRO_4500", "V100", "V100S", "A100"})
}
