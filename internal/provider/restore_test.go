package provider_test

import (
	"path/filepath"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestStateKeepsWorkingAfterAMoveFromAFileToAServerOnPostgreSQL(t *testing.T) {
	t.Parallel()
	database, backup := dibstest.Postgres.Database(t), filepath.Join(t.TempDir(), "fleet.dibs.gz")
	before := dibstest.LocalFile.New(t, dibstest.Node("gpu-01", "H100", 8))
	w := acctest.Of(t, before).Workspace(`
		resource "dibs_reservation" "train" {
		  request {
		    resources { gpu = "H100:2" }
		  }
		}`)
	w.Apply()

	clitest.Shell{}.Must(t, "backup", "--database", before.Database, backup)
	clitest.Shell{}.Must(t, "restore", "--database", database, backup)
	after := dibstest.Mode{Engine: dibstest.Postgres, Network: true}.Open(t, database)
	w.Env = after.Env()
	w.ExpectNoChanges()
	w.Destroy()
	if moved, left := after.Held("H100"), before.Held("H100"); moved != 0 || left != 2 {
		t.Errorf("after destroy, %v cards are held in PostgreSQL and %v in the old file; want 0 and 2", moved, left)
	}
}
