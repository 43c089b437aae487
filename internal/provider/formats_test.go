package provider_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestWhatEachReleaseStoredStillOpensWhole(t *testing.T) {
	t.Parallel()
	migrations, err := filepath.Glob(acctest.Root("internal", "store", "migrations", "*.sql"))
	if err != nil || len(migrations) == 0 {
		t.Fatalf("found the migrations %q: %v", migrations, err)
	}
	for i := range migrations {
		format := strconv.Itoa(i + 1)
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS(acctest.Root("testdata", "formats", format))); err != nil {
			t.Fatalf("format %s has no fixtures: %v", format, err)
		}
		restored := filepath.Join(dir, "restored.db")
		clitest.Shell{}.Must(t, "restore", "--database", restored, filepath.Join(dir, "backup.dibs.gz"))
		expectSameHistory(t, filepath.Join(dir, "dibs.db"), restored)
		for _, database := range []string{"dibs.db", "restored.db"} {
			t.Run(format+"/"+database, func(t *testing.T) {
				t.Parallel()
				expectWhole(t, dir, dibstest.LocalFile.Open(t, filepath.Join(dir, database)))
			})
		}
	}
}

// expectSameHistory checks that a database and its restored backup have every event, each with its object.
func expectSameHistory(t *testing.T, database, restored string) {
	t.Helper()
	events := clitest.Shell{}.Must(t, "events", "--json", "--database", database)
	if diff := cmp.Diff(events, clitest.Shell{}.Must(t, "events", "--json", "--database", restored)); diff != "" {
		t.Errorf("-database +backup\n%s", diff)
	}

	revision := int64(0)
	for event, err := range dibstest.LocalFile.Open(t, restored).Client.Events(t.Context(), api.EventQuery{}) {
		if err != nil {
			t.Fatal(err)
		}
		revision++
		object := clitest.Decode[struct{ ID, Name string }](t, string(event.Object))
		if event.Kind == api.KindSettings {
			object.Name = api.SettingsName // The settings have no field for it.
		}
		if event.Revision != revision || object.ID != event.ID || object.Name != event.Name {
			t.Errorf("event %d is %+v, with the object %+v", revision, event, object)
		}
	}
	// The configuration of format 1 makes eleven objects, and one of them expires. Later ones make more.
	if revision < 12 {
		t.Errorf("there are %d events, want at least 12", revision)
	}
}

func expectWhole(t *testing.T, dir string, fleet *dibstest.Fleet) {
	t.Helper()
	h100, t4, v5p := fleet.Held("H100"), fleet.Held("T4"), fleet.Held("V5P")
	if h100 != 2.75 || t4 != 0.25 || v5p != 8 {
		t.Errorf("%v H100, %v T4 and %v V5P are held, want 2.75, 0.25 and 8", h100, t4, v5p)
	}
	_, err := fleet.Reserve("H100:1")
	dibstest.ExpectError(t, err, api.Busy, `"booked"`)

	w := acctest.Of(t, fleet).Workspace("")
	for _, name := range []string{"main.tf", "terraform.tfstate"} {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		w.Write(name, string(content))
	}
	w.ExpectNoChanges()
	for _, claim := range dibstest.All[api.Reservation](fleet) {
		if *claim.Name == "urgent" { // This waiter is not Terraform's, and would get what the destroy frees.
			dibstest.Delete[api.Reservation](fleet, claim.ID)
		}
	}
	w.Destroy()
	if left := dibstest.All[api.ResourceInstance](fleet); len(left) > 0 {
		t.Errorf("destroy left %d instances", len(left))
	}
}
