package provider_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

const oneType = "\nresource \"dibs_resource_type\" \"t\" { name = \"server\" }"

func databasesIn(t *testing.T, w *acctest.Workspace) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(w.Dir, "*.db*"))
	if err != nil {
		t.Fatal(err)
	}
	for i, file := range files {
		files[i] = filepath.Base(file)
	}
	return files
}

func TestTheDefaultDatabaseIsOneFileThatOnlyApplyCreates(t *testing.T) {
	t.Parallel()
	w := acctest.New(t).Workspace(oneType)
	w.Env = nil
	w.Run("plan")
	if files := databasesIn(t, w); len(files) > 0 {
		t.Errorf("a plan made %q", files)
	}
	w.Apply()
	if files := databasesIn(t, w); len(files) != 1 || files[0] != "dibs.db" {
		t.Errorf("apply left %q, want dibs.db alone", files)
	}
}

func TestAnUnknownDatabaseNeverFallsBackToTheDefault(t *testing.T) {
	t.Parallel()
	const late = `
		resource "terraform_data" "late" { input = "chosen.db" }
		provider "dibs" { database = terraform_data.late.output }`
	w := acctest.New(t).Workspace(late + "\ndata \"dibs_capacity\" \"c\" {}")
	w.Env = map[string]string{"DIBS_DATABASE": "environment.db"}
	w.Fail(acctest.Says("Provider configuration is not known yet"), "plan")

	w.Write("main.tf", late+oneType) // a create needs the database only at apply
	w.Apply()
	if files := databasesIn(t, w); len(files) != 1 || files[0] != "chosen.db" {
		t.Errorf("found %q, want chosen.db alone", files)
	}
}

func TestAFileThatIsNotADatabaseIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	const notes = "my notes, not a database\n"
	w := acctest.New(t).Workspace(`provider "dibs" { database = "notes.txt" }` + oneType)
	w.Write("notes.txt", notes)
	w.Fail(acctest.Says("Not a dibs database", "notes.txt"), "apply", "-auto-approve")
	if _, err := os.Stat(filepath.Join(w.Dir, "notes.txt-wal")); err == nil || w.Read("notes.txt") != notes {
		t.Error("the file was touched")
	}
}
