package demand_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

func badEntry(t *testing.T, key, amount, fix string) refusal {
	return refusal{key + "=" + amount, bundle(encode(t, key) + ": " + amount), api.Path("/bundles/0").Field(key), fix}
}

func TestABadGroupIsRefusedWithTheFix(t *testing.T) {
	checkRefusals(t, groups, []refusal{
		{"no bundles", `{"bundles": []}`, "/bundles", "Add one, such as { CPU = 2000"},
		{"named primary", `{"name": "primary", "bundles": [{}]}`, "/name", "Choose another name"},
		{
			"selector with a quantity", `{"selector": {"quantity": 1}, "bundles": [{}]}`, "/selector/quantity",
			"Remove it.",
		},
		{"sum past 8Ei", `{"bundles": [{"Memory": 5e12}, {"Memory": 5e12}]}`, "/bundles", "Check the units."},
	})
}

func TestABadBundleKeyIsRefusedEvenWithAnAmountOfZero(t *testing.T) {
	var refusals []refusal
	for key, fix := range map[string]string{
		"":                         `A key is "CPU", "Memory"`,
		"cpu":                      `Did you mean "CPU"?`,
		"memory":                   `Did you mean "Memory"?`,
		"GPU":                      `Write "GPU/.+/count".`,
		"gpu/H100":                 `Write "GPU/H100/count".`,
		"NPU/count":                `Write "NPU/.+/count".`,
		"TPU/V5P/count":            `Start it with "GPU"`,
		"GPU/A100/1g.5gb/count":    "use the device block of a reservation",
		"GPU/H100/counts":          `Did you mean "count"?`,
		"GPU//count":               `write ".+" for any`,
		"GPU/any/count":            `write ".+"`,
		"GPU/*/count":              `".+" for any`,
		"GPU/^H100$/count":         `Write "H100".`,
		"GPU/H100 /count":          "Remove the space.",
		"GPU/H\t100/count":         "U+0009",
		"GPU/T4 shared/count":      "a count such as 0.25",
		"GPU/(H100/count":          "missing closing )",
		"GPU/a)|(b/count":          "unexpected )",
		`GPU/.\QH100/count`:        `closing \E`,
		`GPU/\pL+/count`:           "Unicode class",
		"GPU/(?i)[B-𞥂]/count":      "beyond ASCII",
		"GPU/(.{30}){30}/count":    "too large",
		"GPU/((((a)))){500}/count": "too large",
	} {
		refusals = append(refusals, badEntry(t, key, "0", fix))
	}
	checkRefusals(t, groups, refusals)
}

func TestABadBundleAmountIsRefusedWithTheFix(t *testing.T) {
	checkRefusals(t, groups, []refusal{
		badEntry(t, "CPU", "-1", "Write 0 or more."),
		badEntry(t, "GPU/T4/latency", "-0.5", "Write 0 or more."),
		badEntry(t, "CPU", "2.007", "For 2.007 cores, write 2007."),
		badEntry(t, "CPU", "2500.5", "Write 2501."),
		badEntry(t, "Memory", "1e300", `"Memory" is 1e+300 MiB, and a size must stay below 8Ei. Write mebibytes`),
		badEntry(t, "GPU/T4/count", "1.5", "Write 1 or 2"),
		badEntry(t, "GPU/T4/count", "0.00009", "0.0001. Write that or more."),
		badEntry(t, "GPU/T4/stream", "0.5", "Write a whole number"),
	})
}

func TestBundlesBecomePartsInTheirOwnOrder(t *testing.T) {
	got := groups.must(t, `{"selector": {"type": "server"}, "bundles": [{"CPU": 2000, "Memory": 0.5}, {}]}`)
	server := demand.Selector{Type: "server"}
	checkEqual(t, got.Demand, demand.Demand{Strategy: demand.Pack, Parts: []demand.Part{
		{
			Key:      api.PartKey{Index: 0},
			Selector: server,
			Amounts:  demand.Amounts{CPUMillis: 2000, MemoryBytes: 1 << 19},
			Bundle:   demand.AnyBundle,
		},
		{
			Key:      api.PartKey{Index: 1},
			Selector: server,
			Amounts:  demand.Amounts{CPUMillis: 300, MemoryBytes: 128 << 20},
			Bundle:   demand.AnyBundle,
		},
	}})
	checkEqual(t, got.Totals, api.Totals{CPUMillis: 2300, MemoryBytes: 128<<20 + 1<<19})
}

func TestTheMetricsOfOneModelMakeOneNeed(t *testing.T) {
	for _, c := range []struct {
		entries string
		want    demand.DeviceNeed
		total   float64
	}{
		{`"GPU/T4/count": 2`, demand.DeviceNeed{Count: 2}, 2},
		{`"GPU/T4/count": 0.29`, demand.DeviceNeed{Kind: demand.Fraction, Fraction: 2900}, 0.29},
		{`"GPU/T4/count": 0.0001`, demand.DeviceNeed{Kind: demand.Fraction, Fraction: 1}, 0.0001},
		{`"GPU/T4/count": 0.3333333333333333`, demand.DeviceNeed{Kind: demand.Fraction, Fraction: 3333}, 0.3333},
		{`"GPU/T4/count": 0.9999999999999999`, demand.DeviceNeed{Count: 1}, 1},
		{
			`"GPU/T4/count": 2, "GPU/T4/stream": 3, "GPU/T4/latency": 2.007`,
			demand.DeviceNeed{Count: 2, Streams: 3, LatencyMicros: 2007}, 2,
		},
		{
			`"GPU/T4/count": 0, "GPU/T4/stream": 3`,
			demand.DeviceNeed{Kind: demand.Fraction, Fraction: 100, Streams: 3}, 0.01,
		},
		{`"GPU/T4/latency": 1e-12`, demand.DeviceNeed{Kind: demand.Fraction, Fraction: 100, LatencyMicros: 1}, 0.01},
	} {
		t.Run(c.entries, func(t *testing.T) {
			got := groups.must(t, bundle(c.entries))
			c.want.Classes, c.want.Model.Name = []api.Class{api.GPU, api.AMDGPU}, "T4"
			checkEqual(t, got.Parts[0].Devices, []demand.DeviceNeed{c.want})
			checkEqual(t, got.Totals.Devices, map[string]float64{"T4": c.total})
		})
	}
}

func TestTheNPUPrefixMatchesThreeClasses(t *testing.T) {
	got := groups.must(t, bundle(`"NPU/.+/count": 1`)).Parts[0].Devices[0].Classes
	checkEqual(t, got, []api.Class{api.NPU, api.Neuron, api.HabanaGaudi})
}

func TestFractionsAddUpExactlyInTotals(t *testing.T) {
	got := groups.must(t, `{"bundles": [{"GPU/T4/count": 0.1}, {"GPU/T4/count": 0.2},
		{"GPU/.+/count": 0.7, "NPU/a|b/count": 0.1}]}`)
	checkEqual(t, got.Totals.Devices, map[string]float64{"T4": 0.3, "any": 0.8})
}

func TestAPatternMatchesTheWholeModelName(t *testing.T) {
	models := []string{"A10", "A100", "A100_80G", "H100", "xH100", "v1.2", "昇腾910"}
	for pattern, want := range map[string][]string{
		"A10":       {"A10"},
		"A100|H100": {"A100", "H100"},
		"A10|A100":  {"A10", "A100"},
		"A100.*$":   {"A100", "A100_80G"},
		"(?i)h100":  {"H100"},
		`v1\.2`:     {"v1.2"},
		`昇腾\d+`:     {"昇腾910"},
		`\\p|H100`:  {"H100"},
		".+":        models,
		".{1,253}":  models,
	} {
		model := groups.must(t, bundle(encode(t, "GPU/"+pattern+"/count")+": 1")).Parts[0].Devices[0].Model
		var got []string
		for _, name := range models {
			if model.Matches(name) {
				got = append(got, name)
			}
		}
		checkEqual(t, map[string][]string{pattern: got}, map[string][]string{pattern: want})
	}
}

func TestAnEscapedNameCountsInTotalsOnlyIfPrintable(t *testing.T) {
	got := groups.must(t, bundle(`"GPU/v1\\.2/count": 1, "GPU/\\x00/count": 2`))
	checkEqual(t, got.Totals.Devices, map[string]float64{"v1.2": 1, "any": 2})
}

func TestGroupsThatDifferInAnyOneMetricAreNotEqual(t *testing.T) {
	entries := []string{
		`"GPU/a.*/count": 0.5`, `"GPU/b.*/count": 0.5`, `"NPU/a.*/count": 0.5`, `"GPU/a.*/count": 0.25`,
		`"GPU/a.*/count": 0.5, "GPU/a.*/stream": 1`, `"GPU/a.*/count": 0.5, "GPU/a.*/latency": 1`,
	}
	checkOnlyEqualToThemselves(t, entries, func(entries string) demand.Demand {
		return groups.must(t, bundle(entries)).Demand
	})
}
