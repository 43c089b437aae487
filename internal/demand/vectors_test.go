package demand_test

import (
	"encoding/json"
	"maps"
	"os"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

type vector struct {
	ID     string                     `json:"id"`
	Input  map[string]json.RawMessage `json:"input"`
	Valid  bool                       `json:"valid"`
	Why    string                     `json:"why"`
	Expect map[string]any             `json:"expect"`
}

func readVectors[T any](t fataler, file string) []T {
	t.Helper()
	data, err := os.ReadFile("../../testdata/vectors/" + file)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return mustDecode[[]T](t, string(data))
}

func encode(t fataler, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return string(text)
}

// checkVectors parses each input, and compares the fields that the vector expects.
func checkVectors[In, Out any](
	t *testing.T, vectors []vector, parse parser[In, Out], fields func(In, Out) map[string]any,
) {
	for _, v := range vectors {
		t.Run(v.ID, func(t *testing.T) {
			var result Out
			input, err := decode[In](encode(t, v.Input))
			if err == nil {
				var problems api.Problems
				result, problems = parse(input, nil)
				err = problems.Err()
			}
			if (err == nil) != v.Valid {
				t.Fatalf("got the error %v, but valid is %t. %s", err, v.Valid, v.Why)
			}
			got := mustDecode[map[string]any](t, encode(t, fields(input, result)))
			for field, want := range v.Expect {
				checkEqual(t, map[string]any{field: got[field]}, map[string]any{field: want})
			}
		})
	}
}

// splitRanges rewrites cpu = [1, 2] as cpu and cpu_limit, and memory alike.
func splitRanges(input map[string]json.RawMessage) map[string]json.RawMessage {
	split := maps.Clone(input)
	for _, field := range []string{"cpu", "memory"} {
		if pair, err := decode[[]json.RawMessage](string(input[field])); err == nil && len(pair) == 2 {
			split[field], split[field+"_limit"] = pair[0], pair[1]
		}
	}
	return split
}

func nullIfEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func TestResourceVectors(t *testing.T) {
	vectors := readVectors[vector](t, "resources.json")
	for i := range vectors {
		vectors[i].Input = splitRanges(vectors[i].Input)
	}
	checkVectors(t, vectors, resources, func(r api.Resources, p demand.Portion) map[string]any {
		fields := map[string]any{
			"cpu_millis": p.CPUMillis, "cpu_limit_millis": p.CPULimitMillis,
			"memory_bytes": p.MemoryBytes, "memory_limit_bytes": p.MemoryLimitBytes, "disk_bytes": p.DiskBytes,
		}
		if d := p.Device; d != nil {
			fields["device"] = map[string]any{
				"class":     d.Class,
				"name":      nullIfEmpty(d.Name),
				"quantity":  d.Quantity,
				"partition": nullIfEmpty(d.Partition),
			}
		}
		if p.ShmAuto {
			fields["shared_memory"] = ""
		} else if p.ShmBytes > 0 {
			fields["shared_memory"] = r.Shm
		}
		return fields
	})
}

func TestResourceGroupVectors(t *testing.T) {
	vectors := readVectors[vector](t, "resource-groups.json")
	checkVectors(t, vectors, groups, func(_ api.ResourceGroup, g demand.Group) map[string]any {
		return map[string]any{"effective_bundles": g.EffectiveBundles, "strategy": g.Strategy}
	})
}

func TestEachGPUStringCountsInTotalsUnderItsOwnName(t *testing.T) {
	for _, text := range readVectors[string](t, "gpu-strings.json") {
		totals := reservations.must(t, portion(`"gpu": "`+text+`"`)).Totals.Devices
		if len(totals) != 1 {
			t.Fatalf("%s has the totals %v", text, totals)
		}
		for name, count := range totals {
			if text != name+":"+encode(t, count) && (text != name || count != 1) {
				t.Errorf("%s has the totals %v", text, totals)
			}
		}
	}
}
