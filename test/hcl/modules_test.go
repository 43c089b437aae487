package hcl_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestEveryRunOfEachModulesSuitePasses(t *testing.T) {
	t.Parallel()
	suites, err := filepath.Glob(acctest.Root("modules", "*", "tests"))
	if err != nil || len(suites) == 0 {
		t.Fatalf("found %d suites: %v", len(suites), err)
	}
	for _, suite := range suites {
		module := filepath.Dir(suite)
		t.Run(filepath.Base(module), func(t *testing.T) {
			t.Parallel()
			w := acctest.New(t).Workspace("")
			w.Dir = filepath.Join(w.Dir, "module")
			copyFolder(t, module, w.Dir)
			files, _ := filepath.Glob(filepath.Join(suite, "*.tftest.hcl"))
			runs := 0
			for _, file := range files {
				runs += len(regexp.MustCompile(`(?m)^run "`).FindAllString(w.Read("tests/"+filepath.Base(file)), -1))
			}
			summary := fmt.Sprintf(" %d passed, 0 failed", runs)
			if output := w.Run("test"); runs == 0 || !strings.Contains(output, summary) {
				t.Errorf("want %d runs to pass:\n%s", runs, output)
			}
		})
	}
}

func TestAGangThatCannotBeLaunchedReservesNothing(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t, dibstest.Node("gpu-01", "H100", 8))
	w := using(t, fleet, "gang", "nodes = 1\ncpu = 4\ngpu = \"H100:2\"\nlaunch = { launcher = \"slurm\", ntasks = 8 }")
	w.Fail(acctest.Says("node-1", "4 cores"), "apply", "-auto-approve", "-target=module.it.dibs_reservation.this")
	if held := fleet.Held("H100"); held != 0 {
		t.Errorf("%v cards are held", held)
	}
}
