package hcl_test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

// conftest is the path of the pinned conftest, else of the one on PATH.
func conftest(t *testing.T) string {
	t.Helper()
	pins, err := os.ReadFile(acctest.Root("scripts", "tools.txt"))
	if err != nil {
		t.Fatal(err)
	}
	pinned := string(regexp.MustCompile(`(?m)^conftest +(\S+)`).FindSubmatch(pins)[1])
	for _, name := range []string{acctest.Root(".tools", "conftest-"+pinned, "bin", "conftest"), "conftest"} {
		if found, err := exec.LookPath(name); err == nil {
			return found
		}
	}
	const missing = "this test needs conftest; `scripts/tool conftest` installs it"
	if os.Getenv("DIBS_TEST_STRICT") == "1" {
		t.Fatal(missing)
	}
	t.Skip(missing)
	return ""
}

// fixture is a workspace with a configuration from testdata.
func fixture(t *testing.T, fleet *acctest.Fleet, name string) *acctest.Workspace {
	t.Helper()
	conftest(t)
	w := fleet.Workspace("")
	if err := os.Remove(filepath.Join(w.Dir, "main.tf")); err != nil {
		t.Fatal(err)
	}
	copyFolder(t, filepath.Join("testdata", name), w.Dir)
	return w
}

// planFile plans, and returns the path of the JSON exactly as Terraform prints it.
func planFile(w *acctest.Workspace, name string, args ...string) string {
	w.Run("plan", append([]string{"-out=plan.out"}, args...)...)
	w.Write(name, w.Run("show", "-json", "plan.out"))
	return filepath.Join(w.Dir, name)
}

// expectFindings runs the policies on an input, with data as their settings unless it is "". Each phrase must
// match a different finding, and there may be no other findings. In a phrase, " ... " matches any text.
func expectFindings(t *testing.T, input, data string, phrases ...string) {
	t.Helper()
	findings := findingsOf(t, input, data)
	for _, phrase := range phrases {
		says := acctest.Says(strings.Split(phrase, " ... ")...)
		if i := slices.IndexFunc(findings, says.MatchString); i >= 0 {
			findings = slices.Delete(findings, i, i+1)
		} else {
			t.Errorf("with %s\nnothing says: %s", data, phrase)
		}
	}
	if len(findings) > 0 {
		t.Errorf("with %s\nunexpected:\n%s", data, strings.Join(findings, "\n"))
	}
}

func findingsOf(t *testing.T, input, data string) (findings []string) {
	t.Helper()
	args := []string{"test", "--strict", "--output", "json", "--policy", acctest.Root("policy"), input}
	if data != "" {
		file := filepath.Join(t.TempDir(), "settings.yaml")
		if err := os.WriteFile(file, []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
		args = append(args, "--data", file)
	}
	output, exit := exec.CommandContext(t.Context(), conftest(t), args...).Output()
	var results []struct{ Failures, Warnings []struct{ Msg string } }
	if err := json.Unmarshal(output, &results); err != nil || len(results) != 1 {
		if failure, ok := errors.AsType[*exec.ExitError](exit); ok {
			output = failure.Stderr
		}
		t.Fatalf("conftest: %v: %s", exit, output)
	}
	if failed := len(results[0].Failures) > 0; failed != (exit != nil) {
		t.Errorf("conftest ended with %v after %s", exit, output)
	}
	for _, failure := range results[0].Failures {
		findings = append(findings, "FAIL "+failure.Msg)
	}
	for _, warning := range results[0].Warnings {
		findings = append(findings, "WARN "+warning.Msg)
	}
	return findings
}
