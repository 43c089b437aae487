package resources_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

// object is JSON as the vectors have it, and as Terraform reads and writes it.
type object = map[string]any

type vector struct {
	ID     string
	Input  object
	Valid  bool
	Expect object
}

func readVectors[T any](t *testing.T, name string) []T {
	t.Helper()
	var vectors []T
	data, err := os.ReadFile(acctest.Root("testdata", "vectors", name))
	if err == nil {
		err = json.Unmarshal(data, &vectors)
	}
	if err != nil || len(vectors) == 0 {
		t.Fatalf("%s: %d vectors, %v", name, len(vectors), err)
	}
	return vectors
}

func toJSON[T any](t *testing.T, value T) string {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// declare writes each body as a resource, in a file of its own that is named for it.
func declare(t *testing.T, w *acctest.Workspace, kind string, bodies map[string]object) {
	t.Helper()
	for i, name := range slices.Sorted(maps.Keys(bodies)) {
		w.Write(name+".tf.json", toJSON(t, object{"resource": object{kind: object{fmt.Sprint("v", i): bodies[name]}}}))
	}
}

// expectRefused checks that validate refuses these resources and no others.
func expectRefused(t *testing.T, kind string, bodies map[string]object, want []string) {
	t.Helper()
	w := acctest.New(t).Workspace("")
	declare(t, w, kind, bodies)
	var refused []string
	for _, d := range w.Validate() {
		refused = append(refused, strings.TrimSuffix(d.Range.Filename, ".tf.json"))
	}
	slices.Sort(refused)
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Compact(refused)); diff != "" {
		t.Errorf("refused (-want +got):\n%s", diff)
	}
}

func expectFields(t *testing.T, v vector, got object) {
	t.Helper()
	for field, want := range v.Expect {
		if diff := cmp.Diff(want, got[field]); diff != "" {
			t.Errorf("%s: %s (-want +got):\n%s", v.ID, field, diff)
		}
	}
}

func TestParseResourcesAgreesWithTheVectors(t *testing.T) {
	t.Parallel()
	vectors := readVectors[vector](t, "resources.json")
	w := acctest.New(t).Workspace(`
		output "parsed" {
			value = {
				for v in jsondecode(file("vectors.json")) : v.ID => try(provider::dibs::parse_resources(v.Input), null)
			}
		}`)
	w.Write("vectors.json", toJSON(t, vectors))
	w.Apply()
	parsed := acctest.Output[map[string]object](w, "parsed")
	for _, v := range vectors {
		expectEqual(t, v.ID+" is valid", parsed[v.ID] != nil, v.Valid)
		expectFields(t, v, parsed[v.ID])
	}
}

func TestRequestsAgreeWithTheVectors(t *testing.T) {
	t.Parallel()
	bodies, invalid := map[string]object{}, []string{}
	for i, gpu := range readVectors[string](t, "gpu-strings.json") {
		bodies[fmt.Sprint("string-", i)] = object{"request": object{"resources": object{"gpu": gpu}}}
	}
	for _, v := range readVectors[vector](t, "resources.json") {
		for _, field := range []string{"cpu", "memory"} {
			if pair, isRange := v.Input[field].([]any); isRange && len(pair) == 2 {
				v.Input[field], v.Input[field+"_limit"] = pair[0], pair[1]
			}
		}
		bodies[v.ID] = object{"request": object{"resources": v.Input}}
		asks := func(field string) bool { return v.Expect[field] != nil && v.Expect[field] != 0.0 }
		if !v.Valid || !slices.ContainsFunc([]string{"cpu_millis", "memory_bytes", "disk_bytes", "device"}, asks) {
			invalid = append(invalid, v.ID)
		}
	}
	expectRefused(t, "dibs_reservation", bodies, invalid)
}

func TestResourceGroupsAgreeWithTheVectors(t *testing.T) {
	t.Parallel()
	all, valid := map[string]object{}, map[string]object{}
	byID := map[string]vector{}
	var invalid []string
	for _, v := range readVectors[vector](t, "resource-groups.json") {
		all[v.ID] = v.Input
		byID[v.ID] = v
		if v.Valid {
			valid[v.ID] = v.Input
		} else {
			invalid = append(invalid, v.ID)
		}
	}
	expectRefused(t, "dibs_resource_group", all, invalid)

	w := acctest.New(t).Workspace("")
	declare(t, w, "dibs_resource_group", valid)
	planned := map[string]object{}
	for _, change := range w.Plan().ResourceChanges {
		planned[change.Name], _ = change.Change.After.(object)
	}
	for i, id := range slices.Sorted(maps.Keys(valid)) {
		expectFields(t, byID[id], planned[fmt.Sprint("v", i)])
	}
}
