//go:build released

// Package upgrade checks that a user of the last release sees no change after an upgrade. Run it as
// `make test-upgrade`.
package upgrade

import (
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/release"
)

func TestMain(m *testing.M) { acctest.Main(m) }

// correctedOutputs has, by example, the outputs for which the release gave a wrong or an incomplete result.
var correctedOutputs = map[string][]string{
	// srun took GPU options from the job's environment, and all of the job's memory.
	"functions/launch": {"command"},
	"guides/pipeline":  {"command"},
	"guides/slurm":     {"command"},
	// Open MPI refused ranks on hyperthreads.
	"guides/single-node": {"command"},
	// The pod selected a hostname label, which need not be the Node's name.
	"guides/kubernetes": {"manifest"},
	// The catalog lacked the newer cards.
	"data-sources/dibs_accelerators": {"cards_of_80_gb_or_more"},
}

// The released provider applies each released example, and so writes the database and the state. This build must then
// plan no change, with the released modules and with today's, and be able to destroy it all.
func TestReleasedExamplesPlanNoChange(t *testing.T) {
	source := release.Export(t)
	releasedMirror := buildMirror(t, source)
	for _, name := range examples(t, source) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := acctest.Of(t, dibstest.LocalFile.New(t)).ExampleFrom(source, name)
			w.Env["TF_CLI_CONFIG_FILE"] = releasedMirror
			w.Apply()

			delete(w.Env, "TF_CLI_CONFIG_FILE")
			initAgain(t, w)
			expectNoChanges(t, w, name, "the released modules")

			if _, err := os.Stat(filepath.Join(w.Dir, ".terraform", "modules")); err == nil {
				modules := filepath.Join(strings.TrimSuffix(w.Dir, filepath.Join("examples", name)), "modules")
				must(t, os.RemoveAll(modules))
				must(t, os.CopyFS(modules, os.DirFS(acctest.Root("modules"))))
				initAgain(t, w)
				expectNoChanges(t, w, name, "today's modules")
			}
			w.Destroy()
		})
	}
}

// expectNoChanges fails the test for each resource or output that a plan would change, but for corrected outputs.
func expectNoChanges(t *testing.T, w *acctest.Workspace, example, modules string) {
	t.Helper()
	plan := w.Plan()
	for _, resource := range plan.ResourceChanges {
		if !resource.Change.Actions.NoOp() {
			t.Errorf("With %s, the plan would %s %s.", modules, resource.Change.Actions, resource.Address)
		}
	}
	for name, change := range plan.OutputChanges {
		if !change.Actions.NoOp() && !slices.Contains(correctedOutputs[example], name) {
			t.Errorf("With %s, the output %s would change:\n%s", modules, name, cmp.Diff(change.Before, change.After))
		}
	}
}

// buildMirror builds the released provider, and returns the path of a Terraform configuration that installs it.
func buildMirror(t *testing.T, source string) string {
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-s", "-o", "provider", ".")
	build.Dir = source
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	program, err := os.ReadFile(filepath.Join(source, "provider"))
	must(t, err)
	config, err := acctest.WriteMirror(t.TempDir(), program)
	must(t, err)
	return config
}

// examples lists the folders that stand alone. Those named wiring need other providers, and adoption needs a fleet.
func examples(t *testing.T, source string) []string {
	var names []string
	visit := func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Name() == "wiring" || entry.Name() == "adoption" {
			return fs.SkipDir
		}
		if path.Ext(file) == ".tf" && !slices.Contains(names, path.Dir(file)) {
			names = append(names, path.Dir(file))
		}
		return nil
	}
	must(t, fs.WalkDir(os.DirFS(filepath.Join(source, "examples")), ".", visit))
	if len(names) == 0 {
		t.Fatal("The release has no examples.")
	}
	return names
}

// initAgain installs the provider and the modules afresh.
func initAgain(t *testing.T, w *acctest.Workspace) {
	must(t, os.RemoveAll(filepath.Join(w.Dir, ".terraform", "providers")))
	must(t, os.RemoveAll(filepath.Join(w.Dir, ".terraform", "modules")))
	must(t, os.Remove(filepath.Join(w.Dir, ".terraform.lock.hcl")))
	w.Run("init")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
