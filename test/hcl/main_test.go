// Package hcl_test runs what ships beside the provider as its users do: the
// modules under real Terraform, and the policies under real conftest. They
// share a package because each one links the whole provider.
package hcl_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

// TestMain acts as the dibs command when the test binary is called by that name, which saves building the command.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "dibs" {
		process := cli.Process{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv}
		os.Exit(cli.Run(context.Background(), process, os.Args[1:]))
	}
	acctest.Main(m)
}

func copyFolder(t *testing.T, from, to string) {
	t.Helper()
	if err := os.CopyFS(to, os.DirFS(from)); err != nil {
		t.Fatal(err)
	}
}

// using returns a workspace that calls one of the modules in modules/, as module "it", with these arguments.
func using(t *testing.T, fleet *acctest.Fleet, module, arguments string) *acctest.Workspace {
	t.Helper()
	w := fleet.Workspace("module \"it\" {\nsource = \"./module\"\n" + arguments + "\n}\n")
	copyFolder(t, acctest.Root("modules", module), filepath.Join(w.Dir, "module"))
	return w
}

func edit(t *testing.T, w *acctest.Workspace, file, old, replacement string) {
	t.Helper()
	if !strings.Contains(w.Read(file), old) {
		t.Fatalf("%s lacks %q", file, old)
	}
	w.Write(file, strings.Replace(w.Read(file), old, replacement, 1))
}
