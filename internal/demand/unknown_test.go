package demand_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// eachUnknown visits every leaf, list and object of a JSON document, with the
// document as it is when that one is unknown: null, which decodes to a zero value.
func eachUnknown(t *testing.T, body string, visit func(unknown api.Path, body string)) {
	t.Helper()
	root := mustDecode[any](t, body)
	var walk func(at api.Path, node any, set func(any))
	walk = func(at api.Path, node any, set func(any)) {
		set(nil)
		text, err := json.Marshal(root)
		if err != nil {
			t.Fatal(err)
		}
		visit(at, string(text))
		set(node)
		switch node := node.(type) {
		case map[string]any:
			for key, child := range node {
				walk(at.Field(key), child, func(v any) { node[key] = v })
			}
		case []any:
			for i, child := range node {
				walk(at.Index(i), child, func(v any) { node[i] = v })
			}
		}
	}
	walk(api.Root, root, func(v any) { root = v })
}

// validObjects use every field between them, and also seed the fuzz targets.
var validObjects = []struct {
	name   string
	parser validator
	body   string
}{
	{"reservation", reservations, `{
		"name": "train", "project": "lab", "labels": {"a": "b"}, "strategy": "SPREAD", "colocate_by": "rack",
		"requests": [
			{"name": "a", "selector": {"type": "scope", "quantity": 2, "attributes": {"band": "1GHz"}}},
			{"name": "b",
				"resources": {"cpu": 2, "cpu_limit": 4, "memory": "1Gi", "memory_limit": "2Gi",
				"disk": "1Ti", "shm": "auto"}},
			{"name": "c", "resources": {"gpu": "H100:8"}},
			{"name": "d",
				"resources": {"device": {"name": "A100", "class": "GPU", "quantity": 14, "partition": "1g.10gb"}}},
			{"name": "e", "resources": {"device": {"name": "V5P", "quantity": 64, "partition": "4x4x4"}}},
			{"name": "f",
				"resources": {"device": {"name": "v7", "class": "TPU", "quantity": 512, "partition": "8x8x8"}}},
			{"name": "g", "resources": {"device": {"name": "Ascend910B4", "class": "NPU", "quantity": 16}}},
			{"name": "h", "resources": {"cpu": 1}},
			{"name": "i", "resources": {"memory": "1Gi"}},
			{"name": "j", "resources": {"disk": "1Gi"}}]}`},
	{"reservation in a group", reservations, `{"resource_group": "id", "strategy": "STRICT_PACK", "requests": [
		{"bundle_index": 1, "selector": {"quantity": 2}, "resources": {"cpu": 1}}]}`},
	{"whole instance beside a slice", reservations, `{"strategy": "STRICT_PACK", "requests": [
		{"name": "a", "selector": {}},
		{"name": "b", "selector": {}, "resources": {"cpu": 1, "device": {"name": "V5P", "partition": "4x4x4"}}}]}`},
	{
		"group", groups,
		`{"name": "ocean", "strategy": "None", "selector": {"type": "server", "attributes": {"rack": ""}}, "bundles": [
		{"CPU": 2000, "Memory": 2000},
			{"NPU/Ascend(310|910)/count": 0.5, "NPU/Ascend(310|910)/stream": 2, "GPU/.+/latency": 1.5}]}`,
	},
	{
		"instance", instances,
		`{"name": "n1", "type": "server", "attributes": {"rack": "r1"}, "cores": "0-3,8", "memory": "1Ti",
			"disk": "4Ti", "drain": true,
		"devices": [
			{"model": "H100", "count": 2, "uuids": ["a", "b"], "streams": 8},
			{"model": "H100", "count": 2, "mig": true, "drained_indices": [3]},
			{"model": "L40", "class": "GPU", "count": 2, "indices": [9, 8], "drained_indices": [8], "shares": 4},
			{"model": "T4", "drained_indices": [6]},
			{"model": "V5P", "count": 4, "partition": "2x2x2", "slice": "s1"},
			{"model": "V6E", "count": 4, "partition": "2x2", "drained_indices": [7]},
			{"model": "MI300X", "class": "AMD_GPU", "partition": "cpx"}]}`,
	},
	{
		"instance with swapped indices", instances,
		instance(`"cpu": 8, "devices": [{"model": "T4", "indices": [1]}, {"model": "L4", "indices": [0]}]`),
	},
	{"type", types, `{"name": "server", "description": "GPU node", "attributes": [
		{"name": "rack", "required": true, "description": "Where it stands"},
		{"name": "slots", "type": "number", "allowed_values": ["4", "8"], "default": "8.0"},
		{"name": "cooled", "type": "bool", "default": "true"}]}`},
	{
		"project", projects,
		`{"name": "lab", "description": "d", "quota": {"instances": 2, "cpu": 64, "memory": "1Ti",
			"devices": {"H100": 16}}}`,
	},
}

func TestAnUnknownValueCausesNoProblem(t *testing.T) {
	for _, object := range validObjects {
		t.Run(object.name, func(t *testing.T) {
			checkEqual(t, object.parser.problems(t, object.body, nil), nil)
			eachUnknown(t, object.body, func(unknown api.Path, body string) {
				if problems := object.parser.problems(t, body, demand.Unknown{unknown: true}); len(problems) > 0 {
					t.Errorf("with an unknown %s: %v", unknown, problems)
				}
			})
		})
	}
}

func TestAnUnknownValueSkipsOnlyTheChecksThatNeedIt(t *testing.T) {
	for _, object := range []struct {
		name   string
		parser validator
		body   string
		// bad has each field at fault, with the other fields that its check needs.
		bad map[api.Path][]api.Path
	}{
		{
			"reservation", reservations,
			`{"name": "", "project": "lab", "strategy": "pack", "labels": {"a": "\u0000", "b": "c"}, "requests": [
			{"name": "a", "selector": {"type": "", "quantity": 0},
				"resources": {"cpu": 2, "cpu_limit": 1, "memory": "1GB", "gpu": "h100:8"}},
			{"name": "b",
				"resources": {"disk": "auto", "device": {"name": "A100", "quantity": 9, "partition": "1g.99gb"}}},
			{"name": "b",
				"resources": {"device": {"name": "x1", "class": "NPU", "quantity": 257, "partition": "half"}}}]}`,
			map[api.Path][]api.Path{
				"/name":                                  nil,
				"/strategy":                              nil,
				"/labels/a":                              nil,
				"/requests/0/selector/type":              nil,
				"/requests/0/selector/quantity":          nil,
				"/requests/0/resources/cpu_limit":        {"/requests/0/resources/cpu"},
				"/requests/0/resources/memory":           nil,
				"/requests/0/resources/gpu":              nil,
				"/requests/1/resources/disk":             nil,
				"/requests/1/resources/device/partition": {"/requests/1/resources/device/name"},
				"/requests/1/resources/device/quantity":  {"/requests/1/resources/device/name"},
				"/requests/2/name":                       {"/requests/1/name"},
				"/requests/2/resources/device/quantity":  {"/requests/2/resources/device/class"},
			},
		},
		{"group", groups, `{"name": "primary", "selector": {"type": "server", "quantity": 1}, "bundles": [
			{"CPU": -1, "Memory": 1}, {"CPU": 1, "GPU/H100/count": 1.5}]}`,
			map[api.Path][]api.Path{
				"/name":                       nil,
				"/selector/quantity":          nil,
				"/bundles/0/CPU":              nil,
				"/bundles/1/GPU~1H100~1count": nil,
			}},
		{
			"instance", instances,
			`{"name": "n1 ", "type": "server", "cores": "3-1", "memory": "1Gi", "disk": "1TB", "devices": [
			{"model": "h100", "count": 2, "uuids": ["a"]},
			{"model": "T4", "count": 2, "mig": true, "indices": [4, 5], "drained_indices": [6], "streams": -1}]}`,
			map[api.Path][]api.Path{
				"/name": nil, "/cores": nil, "/disk": nil, "/devices/0/model": nil, "/devices/1/streams": nil,
				"/devices/0/uuids":             {"/devices/0/count"},
				"/devices/1/mig":               {"/devices/1/model"},
				"/devices/1/drained_indices/0": {"/devices/1/indices/0", "/devices/1/indices/1"},
			},
		},
		{"type", types, `{"name": "", "attributes": [
			{"name": "a", "type": "number", "allowed_values": ["1", "two"]},
				{"name": "b", "allowed_values": ["x"], "default": "y"}, {"name": "c", "type": "int"}]}`,
			map[api.Path][]api.Path{
				"/name": nil, "/attributes/2/type": nil,
				"/attributes/0/allowed_values/1": {"/attributes/0/type"},
				"/attributes/1/default":          {"/attributes/1/allowed_values/0"},
			}},
		{"project", projects, quota(`"instances": -1, "cpu": 1, "memory": "1GB", "devices": {"H100": -1, "T4": 1}`),
			map[api.Path][]api.Path{"/quota/instances": nil, "/quota/memory": nil, "/quota/devices/H100": nil}},
	} {
		t.Run(object.name, func(t *testing.T) {
			eachUnknown(t, object.body, func(unknown api.Path, body string) {
				hidden := func(p api.Path) bool { return strings.HasPrefix(string(p)+"/", string(unknown)+"/") }
				var want, got []api.Path
				for field, needs := range object.bad {
					if !hidden(field) && !slices.ContainsFunc(needs, hidden) {
						want = append(want, field)
					}
				}
				for _, problem := range object.parser.problems(t, body, demand.Unknown{unknown: true}) {
					got = append(got, problem.Field)
				}
				slices.Sort(want)
				slices.Sort(got)
				if !slices.Equal(got, want) {
					t.Errorf("with an unknown %s, problems are at\n%v, want\n%v", unknown, got, want)
				}
			})
		})
	}
}

func TestABadKeyIsReportedOnItsMapWhileItsValueIsUnknown(t *testing.T) {
	problems := groups.problems(t, bundle(`"cpu": null`), demand.Unknown{"/bundles/0/cpu": true})
	if len(problems) != 1 || problems[0].Field != "/bundles/0" {
		t.Errorf("got %v, want one problem with the bundle", problems)
	}
}

func TestUnknownCoversWhatIsBelowAndTouchesWhatIsAbove(t *testing.T) {
	unknown := demand.Unknown{"/requests/1": true}
	for _, c := range []struct {
		at              api.Path
		covers, touches bool
	}{
		{api.Root, false, true},
		{"/requests", false, true},
		{"/requests/1", true, true},
		{"/requests/1/name", true, true},
		{"/requests/10", false, false},
		{"/request", false, false},
	} {
		if unknown.Covers(c.at) != c.covers || unknown.Touches(c.at) != c.touches {
			t.Errorf("at %q: covers %t and touches %t", string(c.at), unknown.Covers(c.at), unknown.Touches(c.at))
		}
	}
}
