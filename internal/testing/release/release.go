// Package release gives tests the source of the last release, from git history.
package release

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/checkout"
)

// Commit is the last release.
const Commit = "262768f"

// Export writes the release's files to a temporary folder, and returns the folder. Where git history lacks the
// release, as in a shallow clone, the test is skipped or, with DIBS_TEST_STRICT=1, fails.
func Export(t testing.TB) string {
	t.Helper()
	root := checkout.Root()
	if err := exec.CommandContext(t.Context(), "git", "-C", root, "cat-file", "-e", Commit).Run(); err != nil {
		stop := t.Skipf
		if os.Getenv("DIBS_TEST_STRICT") == "1" {
			stop = t.Fatalf
		}
		stop("This test needs commit %s, the last release, and git cannot find it (%v). "+
			"Run it in a full clone, or after `git fetch --unshallow`.", Commit, err)
	}

	dir := t.TempDir()
	archive := filepath.Join(t.TempDir(), "release.tar")
	run(t, "git", "-C", root, "archive", "--output", archive, Commit)
	run(t, "tar", "-x", "-f", archive, "-C", dir)
	return dir
}

func run(t testing.TB, program string, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
}
