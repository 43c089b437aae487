package demand_test

import (
	"encoding/json"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

func allocatedBytes() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// checkFrugal bounds the work of parse by what it allocates which, unlike its
// time, does not depend on the load of the machine.
func checkFrugal(t *testing.T, inputBytes int, parse func()) {
	t.Helper()
	before := allocatedBytes()
	parse()
	if used, most := allocatedBytes()-before, uint64(64<<20+64*inputBytes); used > most {
		t.Errorf("%d bytes of input allocated %d MiB, more than %d MiB", inputBytes, used>>20, most>>20)
	}
}

// fuzzObjects feeds JSON to a parser, and gives what it accepts to check.
func fuzzObjects[In, Out any](f *testing.F, parse parser[In, Out], check func(t *testing.T, result Out)) {
	for _, object := range validObjects {
		if _, ok := object.parser.(parser[In, Out]); ok {
			f.Add(object.body, "")
			f.Add(object.body, "/name")
		}
	}
	f.Fuzz(func(t *testing.T, body, unknown string) {
		var input In
		if json.Unmarshal([]byte(body), &input) != nil {
			return
		}
		var result Out
		var problems api.Problems
		checkFrugal(t, len(body), func() { result, problems = parse(input, nil) })
		for _, problem := range problems {
			checkWording(t, problem)
		}
		checkLoadable(t, result)
		if len(problems) == 0 {
			check(t, result)
		}
		parse(input, demand.Unknown{api.Path(unknown): true})
	})
}

func checkDemand(t *testing.T, d demand.Demand) {
	if len(d.Parts) == 0 || len(d.Parts) > api.MaxParts || !d.Equal(d) { //nolint:gocritic // Equal must be reflexive
		t.Fatalf("accepted a claim of %d parts", len(d.Parts))
	}
	for _, part := range d.Parts {
		takes := part.CPUMillis > 0 || part.MemoryBytes > 0 || part.DiskBytes > 0 || len(part.Devices) > 0
		if takes == part.Whole || min(part.CPUMillis, part.MemoryBytes, part.DiskBytes, part.ShmBytes) < 0 {
			t.Fatalf("accepted the part %+v", part)
		}
		for _, need := range part.Devices {
			if (need.Count > 0) == (need.Fraction > 0) || need.Fraction >= api.WholeCard || len(need.Classes) == 0 {
				t.Fatalf("accepted the need %+v", need)
			}
		}
	}
}

func FuzzReservation(f *testing.F) { fuzzObjects(f, reservations, checkDemand) }

func FuzzGroup(f *testing.F) {
	fuzzObjects(f, groups, func(t *testing.T, g demand.Group) {
		checkDemand(t, g.Demand)
		checkEqual(t, groups.must(t, encode(t, api.ResourceGroup{Bundles: g.EffectiveBundles})).Totals, g.Totals)
	})
}

func FuzzInstance(f *testing.F) {
	fuzzObjects(f, instances, func(t *testing.T, i demand.Instance) {
		if len(i.Cores) > api.MaxCores || len(i.Cards) > api.MaxDevices || !slices.IsSorted(i.Cores) {
			t.Fatalf("accepted %d cores and %d cards", len(i.Cores), len(i.Cards))
		}
		seen := map[demand.Card]bool{}
		for _, card := range i.Cards {
			seen[demand.Card{Class: card.Class, Index: card.Index}] = true
		}
		checkEqual(t, len(seen), len(i.Cards))
	})
}

func FuzzType(f *testing.F) {
	fuzzObjects(f, types, func(t *testing.T, parsed demand.Type) {
		for _, problem := range parsed.Check(parsed.WithDefaults(nil)) {
			checkEqual(t, problem.Summary, "Missing attribute")
		}
	})
}

func FuzzProject(f *testing.F) {
	fuzzObjects(f, projects, func(t *testing.T, q demand.Quota) {
		least := min(q.Instances, q.CPUMillis, q.MemoryBytes)
		for _, cards := range q.Devices {
			least = min(least, cards)
		}
		if least < 0 {
			t.Fatalf("accepted the quota %+v", q)
		}
	})
}

// FuzzQuantity tries one text as each field of resources.
func FuzzQuantity(f *testing.F) {
	for _, text := range []string{
		"1.5Gi", "500m", "1e-10000000", "100Ei", "Gi", "16 GB", "auto", "H100:8", "8xh100", "T4 shared:1",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		q := (*api.Quantity)(&text)
		got, problems := demand.ParseResources(api.Resources{CPU: q, Memory: q, Shm: q, GPU: q})
		refused := map[api.Path]bool{}
		for _, problem := range problems {
			checkWording(t, problem)
			refused[problem.Field] = true
		}
		if !refused["/cpu"] {
			checkEqual(t, got.CPUMillis, new(resource.MustParse(text)).MilliValue())
		}
		if !refused["/memory"] {
			checkEqual(t, got.MemoryBytes, new(resource.MustParse(text)).Value())
		}
	})
}

func FuzzModelPattern(f *testing.F) {
	for _, pattern := range []string{".+", "A100|H100", "(?i)ascend[0-9]{3}", `\QH100\E`, "(a?){200}"} {
		f.Add(pattern)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		checkFrugal(t, len(pattern), func() {
			group, problems := demand.ParseGroup(api.ResourceGroup{
				Bundles: []api.Bundle{{"GPU/" + pattern + "/count": 1}},
			}, nil)
			if len(problems) == 0 {
				group.Parts[0].Devices[0].Model.Matches(strings.Repeat("a", api.MaxNameBytes))
			}
		})
	})
}
