package demand_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

func TestABadClaimIsRefusedWithTheFix(t *testing.T) {
	checkRefusals(t, reservations, []refusal{
		{"empty name", claim(`"name": ""`), "/name", "at least one visible character"},
		{"blank name", claim(`"name": "  "`), "/name", "at least one visible character"},
		{"padded name", claim(`"name": " train"`), "/name", `Write "train".`},
		{"name that ends in a no-break space", claim(`"name": "train\u00a0"`), "/name", `Write "train".`},
		{"name with a newline", claim(`"name": "a\nb"`), "/name", "U+000A, which is not printable. Remove it."},
		{"name with a direction override", claim(`"name": "a\u202eb"`), "/name", "U+202E"},
		{"empty project", claim(`"project": ""`), "/project", "project name is empty"},
		{"empty colocate_by", claim(`"colocate_by": ""`), "/colocate_by", "attribute name is empty"},
		{"empty label name", claim(`"labels": {"": "x"}`), "/labels/", "label name is empty"},
		{"label with NUL", claim(`"labels": {"a/b": "\u0000"}`), "/labels/a~1b", "Remove the character"},
		{"strategy in lower case", claim(`"strategy": "strict-pack"`), "/strategy", `Did you mean "STRICT_PACK"?`},
		{
			"unknown strategy", claim(`"strategy": "fastest"`), "/strategy",
			"Choose PACK, SPREAD, STRICT_PACK, STRICT_SPREAD or None.",
		},
	})
}

func TestABadRequestIsRefusedWithTheFix(t *testing.T) {
	const whole, core = `"selector": {}`, `"resources": {"cpu": 1}`
	checkRefusals(t, reservations, []refusal{
		{"no request", requests(``), "/requests", "Add one"},
		{"empty request", requests(`{}`), "/requests/0", "Add a selector"},
		{
			"unnamed among several", requests(`{"name": "a", ` + whole + `}, {` + whole + `}`), "/requests/1/name",
			"Name each of the 2 requests.",
		},
		{"empty name", requests(`{"name": "", ` + whole + `}`), "/requests/0/name", "request name is empty"},
		{"same name twice", requests(numbered(2, `{"name": "a", `+whole+`}`)), "/requests/1/name", "Rename one"},
		{"quantity of 0", requests(`{"selector": {"quantity": 0}}`), "/requests/0/selector/quantity", "from 1 to"},
		{"empty type", requests(`{"selector": {"type": ""}}`), "/requests/0/selector/type", "type name is empty"},
		{
			"padded attribute name", requests(`{"selector": {"attributes": {"rack ": ""}}}`),
			"/requests/0/selector/attributes/rack ", `Write "rack".`,
		},
		{"empty resources", portion(``), "/requests/0/resources", "Set cpu, memory, disk or gpu above 0"},
		{"resources of zeros", portion(`"cpu": 0, "memory": 0, "gpu": 0`), "/requests/0/resources", "above 0"},
		{
			"resources of limits and shm", portion(`"cpu": 0, "cpu_limit": 1, "shm": "1Gi"`), "/requests/0/resources",
			"above 0",
		},
		{
			"bundle index outside a group", requests(`{"bundle_index": 0, ` + core + `}`), "/requests/0/bundle_index",
			"Set resource_group",
		},
		{
			"negative bundle index", `{"resource_group": "g", "requests": [{"bundle_index": -1, ` + core + `}]}`,
			"/requests/0/bundle_index", "from 0 to",
		},
		{"empty group id", `{"resource_group": "", "requests": [{` + core + `}]}`, "/resource_group", "id is empty"},
		{
			"whole instance in a group", claim(`"resource_group": "g"`), "/requests/0/selector",
			"needs resources. Add them",
		},
		{
			"two whole instances on one", `{"strategy": "STRICT_PACK", "requests": [{"selector": {"quantity": 2}}]}`,
			"/strategy", "colocate_by",
		},
		{
			"a portion of a whole instance",
			`{"strategy": "STRICT_PACK", "requests": [{"name": "a", ` + whole + `}, {"name": "b", ` + core + `}]}`,
			"/strategy", "Choose another strategy",
		},
		{
			"sum past 8Ei", requests(`{"selector": {"quantity": 2}, "resources": {"disk": "4Ei"}}`), "/requests",
			"Check the units.",
		},
	})
}

func TestNamesMayBeInAnyScript(t *testing.T) {
	for _, name := range []string{"team a/训练 1", "می\u200cخواهم", "👩\u200d🔬", `a"b'c; --`, "primary"} {
		reservations.must(t, claim(`"name": `+encode(t, name)))
	}
}

func TestTextThatIsNotUTF8IsRefused(t *testing.T) {
	_, problems := demand.ParseInstance(api.ResourceInstance{
		Name:       "a\xff",
		Type:       "t",
		Attributes: map[string]string{"a": "\xff"},
	}, nil)
	if len(problems) != 2 || problems[0].Field != "/name" || problems[1].Field != "/attributes/a" {
		t.Errorf("got %v, want problems with the name and the attribute", problems)
	}
}

func TestRequestsBecomePartsInOrderOfName(t *testing.T) {
	got := reservations.must(t, `{"strategy": "SPREAD", "colocate_by": "rack", "requests": [
		{"name": "trainer",
			"resources": {"cpu": 8, "cpu_limit": 9, "memory": "1Ki", "memory_limit": "2Ki", "disk": "3k", "shm": "4k"}},
		{"name": "scopes", "selector": {"type": "scope", "quantity": 2, "attributes": {"serial": ""}}}]}`)
	scopes := demand.Selector{Type: "scope", Attributes: map[string]string{"serial": ""}}
	amounts := demand.Amounts{
		CPUMillis:        8000,
		CPULimitMillis:   9000,
		MemoryBytes:      1024,
		MemoryLimitBytes: 2048,
		DiskBytes:        3000,
		ShmBytes:         4000,
	}
	oneRack := demand.Topology{{Attribute: "rack", Rule: demand.Same, GroupSize: 1}}
	checkEqual(t, got, demand.Demand{Strategy: demand.Spread, Topology: oneRack, Parts: []demand.Part{
		{Key: api.PartKey{Request: "scopes"}, Selector: scopes, Whole: true, Bundle: demand.AnyBundle},
		{Key: api.PartKey{Request: "scopes", Index: 1}, Selector: scopes, Whole: true, Bundle: demand.AnyBundle},
		{Key: api.PartKey{Request: "trainer"}, Amounts: amounts, Bundle: demand.AnyBundle},
	}})
	checkEqual(t, got.Totals, api.Totals{Instances: 2, CPUMillis: 8000, MemoryBytes: 1024, DiskBytes: 3000})
}

func TestALoneRequestIsNamedDefault(t *testing.T) {
	const body = `{"resource_group": "g", "requests": [{"bundle_index": 3, "resources": {"cpu": 1}}]}`
	part := reservations.must(t, body).Parts[0]
	checkEqual(t, part, demand.Part{
		Key:     api.PartKey{Request: "default"},
		Amounts: demand.Amounts{CPUMillis: 1000},
		Bundle:  3,
	})
}

func TestASliceCountsItsCPUAndMemoryOnEachHost(t *testing.T) {
	got := reservations.must(t, requests(`{"selector": {"quantity": 2},
		"resources": {"cpu": 1, "memory": 5, "device": {"name": "V5P", "partition": "4x4x4"}}}`))
	checkEqual(t, got.Totals, api.Totals{
		CPUMillis:   32_000,
		MemoryBytes: 160,
		Devices:     map[string]float64{"V5P/4x4x4": 128},
	})
}

func TestDemandsThatDifferInAnyOneValueAreNotEqual(t *testing.T) {
	bodies := []string{
		portion(`"cpu": 1`), portion(`"cpu": 2`), portion(`"cpu": 1, "cpu_limit": 2`),
		portion(`"cpu": 1, "shm": "auto"`), portion(`"gpu": 1`), portion(`"gpu": 2`), portion(`"gpu": "T4:1"`),
		portion(`"gpu": "T4 shared:1"`), device(`"name": "T4", "class": "NPU"`),
		device(`"name": "A100", "partition": "1g.5gb"`), device(`"name": "A100", "partition": "2g.10gb"`),
		claim(`"labels": {}`), claim(`"strategy": "None"`), claim(`"colocate_by": "rack"`),
		requests(`{"name": "a", "selector": {}}`), requests(`{"selector": {"quantity": 2}}`),
		requests(`{"selector": {"type": "t"}}`), requests(`{"selector": {"attributes": {"a": ""}}}`),
		`{"resource_group": "g", "requests": [{"bundle_index": 0, "resources": {"cpu": 1}}]}`,
	}
	checkOnlyEqualToThemselves(t, bodies, func(body string) demand.Demand { return reservations.must(t, body) })
}

func checkOnlyEqualToThemselves[T interface{ Equal(T) bool }](t *testing.T, bodies []string, parse func(string) T) {
	t.Helper()
	for _, a := range bodies {
		for _, b := range bodies {
			if equal := parse(a).Equal(parse(b)); equal != (a == b) {
				t.Errorf("Equal is %t for %s and %s", equal, a, b)
			}
		}
	}
}

func TestASelectorThatOnlyFiltersHasNoQuantity(t *testing.T) {
	selector, problems := demand.ParseSelector("/selector", &api.Selector{
		Type:     new("server"),
		Quantity: new(int64(2)),
	}, nil)
	if selector.Type != "server" || len(problems) != 1 || problems[0].Field != "/selector/quantity" {
		t.Errorf("got %v and %v", selector, problems)
	}
}
