package acctest

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
)

// Workspace is a folder of HCL on which a test runs the command line.
type Workspace struct {
	Dir string
	// Env is added to the environment of each command. It starts as the fleet's.
	Env map[string]string

	t    testing.TB
	init sync.Once
}

// Workspace makes a workspace whose main.tf is the configuration given, beside
// [Requirements]. It is initialised before its first command.
func (f *Fleet) Workspace(config string) *Workspace {
	f.t.Helper()
	w := f.workspaceIn(f.t.TempDir())
	w.Write("requirements.tf", Requirements)
	w.Write("main.tf", config)
	return w
}

// Example makes a workspace in a copy of a folder below examples, such as
// "resources/dibs_reservation". The folder modules is copied too, so that
// relative sources work. [Requirements] are added if the example has none.
func (f *Fleet) Example(name string) *Workspace {
	f.t.Helper()
	return f.ExampleFrom(Root(), name)
}

// ExampleFrom is [Fleet.Example] on another copy of the project's source, such as a release.
func (f *Fleet) ExampleFrom(source, name string) *Workspace {
	f.t.Helper()
	root := f.t.TempDir()
	w := f.workspaceIn(filepath.Join(root, "examples", name))
	w.check(os.CopyFS(w.Dir, os.DirFS(filepath.Join(source, "examples", name))))
	w.check(os.CopyFS(filepath.Join(root, "modules"), os.DirFS(filepath.Join(source, "modules"))))
	if !w.mentions("required_providers") {
		w.Write("requirements.tf", Requirements)
	}
	return w
}

func (f *Fleet) workspaceIn(dir string) *Workspace {
	return &Workspace{Dir: dir, Env: maps.Clone(f.Env), t: f.t}
}

func (w *Workspace) mentions(text string) bool {
	files, err := filepath.Glob(filepath.Join(w.Dir, "*.tf"))
	w.check(err)
	return slices.ContainsFunc(files, func(file string) bool {
		return strings.Contains(w.Read(filepath.Base(file)), text)
	})
}

func (w *Workspace) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// Write writes a file of the workspace.
func (w *Workspace) Write(name, content string) {
	w.t.Helper()
	file := filepath.Join(w.Dir, name)
	w.check(os.MkdirAll(filepath.Dir(file), 0o700))
	w.check(os.WriteFile(file, []byte(content), 0o600))
}

// Read reads a file of the workspace.
func (w *Workspace) Read(name string) string {
	w.t.Helper()
	content, err := os.ReadFile(filepath.Join(w.Dir, name))
	w.check(err)
	return string(content)
}

// Command prepares a Terraform command, for a test that starts it itself.
func (w *Workspace) Command(subcommand string, args ...string) *exec.Cmd {
	w.t.Helper()
	w.init.Do(func() {
		if output, err := w.command("init").CombinedOutput(); err != nil {
			w.t.Fatalf("terraform init: %v\n%s", err, output)
		}
	})
	return w.command(subcommand, args...)
}

func (w *Workspace) command(subcommand string, args ...string) *exec.Cmd {
	terraform := os.Getenv("TF_ACC_TERRAFORM_PATH")
	cmd := exec.CommandContext(w.t.Context(), terraform, append([]string{subcommand}, args...)...)
	cmd.Dir = w.Dir
	cmd.Env = append(os.Environ(), "TF_INPUT=0", "TF_CLI_ARGS_"+subcommand+"=-no-color")
	// Making a certificate for each start of the provider takes a third of a test's time. Benchmarks
	// keep that cost, because users pay it.
	if _, isTest := w.t.(*testing.T); isTest {
		cmd.Env = append(cmd.Env, "TF_DISABLE_PLUGIN_TLS=1")
	}
	for name, value := range w.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// Run runs a command that must succeed, and returns its standard output.
func (w *Workspace) Run(subcommand string, args ...string) string {
	w.t.Helper()
	var stderr bytes.Buffer
	cmd := w.Command(subcommand, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		w.t.Fatalf("terraform %s: %v\n%s\n%s", subcommand, err, stdout, &stderr)
	}
	return string(stdout)
}

// Fail runs a command that must fail, and checks what it says: see [Says].
func (w *Workspace) Fail(says *regexp.Regexp, subcommand string, args ...string) {
	w.t.Helper()
	if output, err := w.Command(subcommand, args...).CombinedOutput(); err == nil || !says.Match(output) {
		w.t.Fatalf("terraform %s: got %v, want a failure that matches %s\n%s", subcommand, err, says, output)
	}
}

// Apply applies the configuration.
func (w *Workspace) Apply(args ...string) string {
	w.t.Helper()
	return w.Run("apply", append([]string{"-auto-approve"}, args...)...)
}

// Destroy destroys what was applied.
func (w *Workspace) Destroy(args ...string) string {
	w.t.Helper()
	return w.Apply(append([]string{"-destroy"}, args...)...)
}

// ExpectNoChanges fails the test unless a plan is empty.
func (w *Workspace) ExpectNoChanges(args ...string) {
	w.t.Helper()
	w.Run("plan", append([]string{"-detailed-exitcode"}, args...)...)
}

// Plan saves a plan as plan.out, and returns its JSON form.
func (w *Workspace) Plan(args ...string) *tfjson.Plan {
	w.t.Helper()
	w.Run("plan", append([]string{"-out=plan.out"}, args...)...)
	return decode[*tfjson.Plan](w, w.Run("show", "-json", "plan.out"))
}

// Validate returns the diagnostics of terraform validate.
func (w *Workspace) Validate() []tfjson.Diagnostic {
	w.t.Helper()
	output, _ := w.Command("validate", "-json").Output() // it fails when there are errors, which are the result
	return decode[tfjson.ValidateOutput](w, string(output)).Diagnostics
}

// Output reads an output of the last apply.
func Output[T any](w *Workspace, name string) T {
	w.t.Helper()
	type state struct {
		Outputs map[string]struct{ Value json.RawMessage }
	}
	return decode[T](w, string(decode[state](w, w.Read("terraform.tfstate")).Outputs[name].Value))
}

func decode[T any](w *Workspace, text string) T {
	w.t.Helper()
	var value T
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		w.t.Fatalf("%v in %q", err, text)
	}
	return value
}
