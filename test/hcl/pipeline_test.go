package hcl_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

// pipelinePath returns a PATH that has conftest, and has this test binary under the name dibs: see [TestMain].
func pipelinePath(t *testing.T) string {
	t.Helper()
	bin := t.TempDir()
	self, err := os.Executable()
	err = errors.Join(
		err,
		os.Symlink(self, filepath.Join(bin, "dibs")),
		os.Symlink(conftest(t), filepath.Join(bin, "conftest")),
	)
	if err != nil {
		t.Fatal(err)
	}
	return bin + string(os.PathListSeparator) + os.Getenv("PATH")
}

func TestThePipelineAppliesOnlyAPlanThatFitsAndIsAllowed(t *testing.T) {
	t.Parallel()
	path, fleet := pipelinePath(t), acctest.New(t)
	w := fleet.Example("guides/pipeline")
	copyFolder(t, acctest.Root("policy"), filepath.Join(w.Dir, "..", "..", "..", "policy"))
	expect := func(status int, says *regexp.Regexp, held float64, args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "sh", append([]string{"./pipeline.sh"}, args...)...)
		cmd.Dir = w.Dir
		cmd.Env = append(os.Environ(), "PATH="+path, "POLICY=", "TERRAFORM="+os.Getenv("TF_ACC_TERRAFORM_PATH"))
		for name, value := range w.Env {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		output, _ := cmd.CombinedOutput() // its status is checked below
		if got := fleet.Held("H100"); cmd.ProcessState.ExitCode() != status || !says.Match(output) || got != held {
			t.Fatalf("got %v with %v cards held, want status %d, %v cards and %s:\n%s",
				cmd.ProcessState, got, status, held, says, output)
		}
	}
	fleet.Held("H100") // creates the database

	expect(0, acctest.Says("0 failures"), 0)
	expect(0, acctest.Says("srun -c 4 -n 8"), 10, "apply")

	edit(t, w, "main.tf", `"12h"`, `"30d"`)
	expect(1, acctest.Says("max_ttl: module.training.dibs_reservation.this has a ttl of 30d"), 10, "apply")

	edit(t, w, "main.tf", "nodes   = 2", "nodes   = 4")
	expect(2, acctest.Says("module.training.dibs_reservation.this"), 10, "apply")
}
