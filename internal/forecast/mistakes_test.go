package forecast_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

func TestLikelyMistakesAreWarnedOfAndStillApply(t *testing.T) {
	t.Parallel()
	w := acctest.New(t).Workspace(inventory + `
		resource "dibs_project" "ml" {
		  name = "ml"
		  quota { devices = { H100 = 8, L40S = 1, warboy = 1, B200 = 1 } }
		}
		resource "dibs_reservation" "a" {
		  depends_on = [dibs_resource_instance.i]
		  request {
		    resources { memory = 16 }
		  }
		}`)
	w.Env = nil // Tests run with TF_IN_AUTOMATION.
	p := plan(t, w).
		warns("Size without a unit", "memory = 16", `is 16 bytes. Write "16Gi"`).
		warns("The default database may be lost", "TF_IN_AUTOMATION is set")
	p.Env = map[string]string{"DIBS_DATABASE": filepath.Join(w.Dir, "dibs.db")}
	p.checks(0, `Did you mean "L40s"?`, `the model "warboy"`, "is 16 bytes", "The plan fits")

	// An ephemeral token makes the file during a plan, as this does.
	database := connect.Settings{Database: filepath.Join(w.Dir, "dibs.db")}
	connection := must(connect.Open(database, connect.Hooks{}))
	must(connection.Client.CreateToken(t.Context(), api.Token{Name: "run", Role: api.Viewer}))
	if err := connection.Close(); err != nil {
		t.Fatal(err)
	}
	first := w.Apply("-json")
	for text, want := range map[string]bool{"database may be lost": true, `model \"warboy\"`: true, "B200": false} {
		if got := countWarnings(first, text); (got > 0) != want {
			t.Errorf("%d warnings say %s:\n%s", got, text, first)
		}
	}
	if _, err := os.Stat(filepath.Join(w.Dir, "dibs.db")); err != nil {
		t.Fatal(err)
	}
	w.Write("more.tf", claim("b", 1))
	again := w.Run("plan")
	expectSays(t, again, `Did you mean "L40s"?`)
	expectNo(t, again, "default database")
}

// countWarnings counts the warnings with a text in the output of a command that was run with -json.
func countWarnings(output, text string) int {
	count := 0
	for line := range strings.Lines(output) {
		if strings.Contains(line, `"severity":"warning"`) && strings.Contains(strings.Split(line, `"range"`)[0], text) {
			count++
		}
	}
	return count
}
