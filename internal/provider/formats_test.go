package provider_test

import (
	"os"
	"path/filepath"
	"slices"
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
				fleet := dibstest.LocalFile.Open(t, filepath.Join(dir, database))
				if format != "1" {
					expectPeople(t, fleet)
					expectOutages(t, fleet)
				}
				expectWhole(t, dir, fleet)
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

// expectPeople checks the owners, the usage and the webhook that format 2 has added.
func expectPeople(t *testing.T, fleet *dibstest.Fleet) {
	t.Helper()
	query := api.UsageQuery{From: "2026-01-01", GroupBy: []string{api.ByOwner}, Project: "batch"}
	report, err := fleet.Client.Usage(t.Context(), query)
	if err != nil || len(report.Items) != 1 || report.Items[0].Keys[api.ByOwner] != "ada" {
		t.Errorf("the project has used %+v (%v)", report.Items, err)
	}
	query = api.UsageQuery{From: "2026-01-01", GroupBy: []string{"label:run"}, Owner: "bo"}
	report, err = fleet.Client.Usage(t.Context(), query)
	if err != nil || len(report.Items) != 250 {
		t.Errorf("%d released claims have usage, want 250 (%v)", len(report.Items), err)
	}
	if webhook := dibstest.Find[api.Webhook](fleet, "log"); len(webhook.Events) != 2 {
		t.Errorf("the webhook has the events %q", webhook.Events)
	}
}

// expectOutages checks the fault, the cleaning, the maintenance and the booking that format 2 has added.
func expectOutages(t *testing.T, fleet *dibstest.Fleet) {
	t.Helper()
	node := dibstest.Find[api.ResourceInstance](fleet, "gpu-01")
	if fault := node.FaultOf(api.GPU, 5); fault == nil || fault.Reason != "Xid 79" {
		t.Errorf("the cards that are down are %+v", node.DownCards)
	}
	if board := dibstest.Find[api.ResourceInstance](fleet, "board-01"); board.Status != api.Uncleaned {
		t.Errorf("the board has the status %q", board.Status)
	}
	if pdu := dibstest.Find[api.Maintenance](fleet, "pdu"); pdu.InstanceCount != 1 || pdu.AffectedCount != 1 {
		t.Errorf("the maintenance has %+v", pdu.MaintenanceState)
	}

	// The booking has cards 3 and 4. It moves by itself only if the ledger has loaded it as one that does.
	bookedCards := func() []string {
		return dibstest.Cards(dibstest.Find[api.Reservation](fleet, "booked").Allocations[api.DefaultRequest]...)
	}
	before := bookedCards()
	dibstest.Edit(fleet, "gpu-01", func(i *api.ResourceInstance) { i.Devices[0].DrainedIndices = nil })
	fleet.Up("gpu-01")
	fleet.Down("gpu-01", 3)
	if after := bookedCards(); slices.Equal(after, before) {
		t.Errorf("the booking has stayed on %q", after)
	}
	dibstest.Edit(fleet, "gpu-01", func(i *api.ResourceInstance) { i.Devices[0].DrainedIndices = []int64{5} })
	fleet.Up("gpu-01")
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
	w.ExpectNoChanges("-refresh=false")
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
