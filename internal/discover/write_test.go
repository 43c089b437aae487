package discover_test

import (
	"encoding/csv"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// awkward is text that HCL or YAML would take for something else.
var awkward = []string{
	`${file("/x")}`, `%{ if true }`, `$${a}`, `$$${a} %%{b}`, `say "hi" \n \`, "<script>",
	"Zürich 東京 👩‍🔬", "a: b #c",
	"a.b", "a b", "a_b",
	"no", "010", "1e3", "2024-01-01", "null", "~", "for", "<<", "*a", "${",
}

// awkwardSheet has each text as a name and as a value, and some as a type, a model and a header.
func awkwardSheet(t testing.TB) string {
	t.Helper()
	rows := [][]string{{"name", "type", "gpu", "for", "no", "010", "${ }", "Größe", "<<", "cores"}}
	for i, text := range awkward {
		rows = append(
			rows,
			[]string{
				text, awkward[i%2], awkward[i%3], text, text + "\n\t\u2028name: x\nname: y", "x", "y", "z", "m", "0-3",
			},
		)
	}
	var sheet strings.Builder
	if err := csv.NewWriter(&sheet).WriteAll(rows); err != nil {
		t.Fatal(err)
	}
	return sheet.String()
}

func written(t testing.TB, write func(io.Writer, func(int)) error) string {
	t.Helper()
	var text strings.Builder
	if err := write(&text, nil); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestWhatIsWrittenAppliesAndGivesTheFleetThatWasRead(t *testing.T) {
	t.Parallel()
	fleet := mustRead(t, options{}, awkwardSheet(t), fixture(t, "nodes.json"), fixture(t, "slurm.conf"),
		fixture(t, "smi-list.txt"),
		"index, name, mig.mode.current\n3, NVIDIA PG506, Enabled\n4, NVIDIA H20, Enabled")
	for i, text := range awkward {
		got := fleet.Instances[i]
		if got.Name != text || got.Attributes["for"] != text || got.Devices[0].Model != awkward[i%3] {
			t.Errorf("%q was read as %q", text, describe(fleet.Instances)[i])
		}
	}

	t.Run("HCL", func(t *testing.T) {
		t.Parallel()
		database := acctest.New(t)
		w := database.Workspace(written(t, fleet.WriteHCL))
		w.Write("requirements.tf", discover.Requirements)
		w.Run("fmt", "-check", "-diff")
		if diagnostics := w.Validate(); len(diagnostics) > 0 {
			t.Fatalf("%+v", diagnostics)
		}
		w.Apply()
		w.ExpectNoChanges()
		expectStored(t, database, fleet)
	})
	t.Run("YAML", func(t *testing.T) {
		t.Parallel()
		database := acctest.New(t)
		w := database.Workspace(`
			module "fleet" {
				source = "./fleet"
				yaml   = file("fleet.yaml")
			}`)
		if err := os.CopyFS(filepath.Join(w.Dir, "fleet"), os.DirFS(acctest.Root("modules", "fleet"))); err != nil {
			t.Fatal(err)
		}
		w.Write("fleet.yaml", written(t, fleet.WriteYAML))
		w.Apply()
		w.ExpectNoChanges()
		expectStored(t, database, fleet)

		w.Write("fleet.yaml", w.Read("fleet.yaml")+"  - name: [\n")
		output, err := w.Command("plan").CombinedOutput()
		said := string(output)
		if err == nil || !strings.Contains(said, "yamldecode") || strings.Contains(said, "Zürich") {
			t.Errorf("for bad syntax, want an error without the whole file; got %v\n%.2000s", err, output)
		}
	})
}

func expectStored(t *testing.T, database *acctest.Fleet, want *discover.Fleet) {
	t.Helper()
	alike := cmp.Options{
		cmpopts.IgnoreTypes(api.Meta{}, api.InstanceState{}),
		cmpopts.SortSlices(func(a, b api.ResourceType) bool { return a.Name < b.Name }),
		cmpopts.SortSlices(func(a, b api.ResourceInstance) bool { return a.Name < b.Name }),
	}
	types := dibstest.All[api.ResourceType](database.Fleet)
	if diff := cmp.Diff(withDefaults(want.Types), types, alike); diff != "" {
		t.Errorf("types (-read +stored):\n%s", diff)
	}
	instances := dibstest.All[api.ResourceInstance](database.Fleet)
	if diff := cmp.Diff(withDefaults(want.Instances), instances, alike); diff != "" {
		t.Errorf("instances (-read +stored):\n%s", diff)
	}
}

func withDefaults[T interface{ WithDefaults() T }](objects []T) []T {
	objects = slices.Clone(objects)
	for i := range objects {
		objects[i] = objects[i].WithDefaults()
	}
	return objects
}

func TestResourceLabelsDoNotDependOnTheOrderOfTheInput(t *testing.T) {
	resources := func(names ...string) []string {
		blocks := strings.Split(
			strings.TrimSpace(written(t, mustRead(t, options{}, "name\n"+strings.Join(names, "\n")).WriteHCL)), "\n\n",
		)
		return slices.Sorted(slices.Values(blocks))
	}
	forwards := resources("a.b", "a/b", "a_b", "gpu-01.lab", "1st")
	if diff := cmp.Diff(forwards, resources("1st", "gpu-01.lab", "a_b", "a/b", "a.b")); diff != "" {
		t.Error(diff)
	}
	expectPhrases(t, strings.Join(forwards, "\n"), `"a_b" {`, `"gpu-01_lab" {`, `"_1st" {`)
}
