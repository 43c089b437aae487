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

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/release"
)

func TestMain(m *testing.M) { acctest.Main(m) }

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
			w.ExpectNoChanges()

			if _, err := os.Stat(filepath.Join(w.Dir, ".terraform", "modules")); err == nil {
				modules := filepath.Join(strings.TrimSuffix(w.Dir, filepath.Join("examples", name)), "modules")
				must(t, os.RemoveAll(modules))
				must(t, os.CopyFS(modules, os.DirFS(acctest.Root("modules"))))
				initAgain(t, w)
				w.ExpectNoChanges()
			}
			w.Destroy()
		})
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
	must(t, os.RemoveAll(filepath.Join(w.Dir, ".terraform")))
	must(t, os.Remove(filepath.Join(w.Dir, ".terraform.lock.hcl")))
	w.Run("init")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
