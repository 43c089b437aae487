//go:build robustness

// Package robustness_test has clients contend on two real servers while those are
// killed, replies are lost and PostgreSQL crashes. Porcupine then looks for an
// order of all the calls, true to their timing, in which a small model gives the
// same answers. There is none if an acknowledged write was lost, a card or a quota
// was granted twice, a retry made a second claim, or a refusal or a read was stale.
//
// A seed fixes the calls and the order of faults, but not their timing. Run it
// with `make test-robustness` or `make soak`.
package robustness_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

const checkTimeout = 2 * time.Minute

func chosenSeed(t *testing.T) uint64 {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("DIBS_TEST_SEED"), "1"), 10, 64)
	check(t, err)
	return seed
}

func TestHistoriesUnderFaultsAreLinearizable(t *testing.T) {
	onBothEngines(t, dibstest.Build(t), chosenSeed(t))
}

func onBothEngines(t *testing.T, program dibstest.Program, seed uint64) {
	for _, engine := range []dibstest.Engine{dibstest.SQLite, dibstest.Postgres} {
		t.Run(fmt.Sprintf("%s/seed=%d", engine, seed), func(t *testing.T) {
			r := newRun(t, program, engine, seed)
			r.play(2)
			r.expectCorrect()
		})
	}
}

func (r *run) expectCorrect() {
	r.t.Logf("%d calls: %v", len(r.history), r.tally)
	if len(r.unexpected) > 0 {
		r.t.Errorf("%d unexpected errors, the first: %v", len(r.unexpected), r.unexpected[0])
	}
	if verdict, details := porcupine.CheckOperationsVerbose(model, r.history, checkTimeout); verdict != porcupine.Ok {
		page := filepath.Join(os.TempDir(), fmt.Sprintf("dibs-history-%d-%d.html", r.seed, os.Getpid()))
		check(r.t, porcupine.VisualizePath(model, details, page))
		r.t.Errorf("the history is %s; %s shows it", verdict, page)
	}
	required := []string{
		"reserve ok", "reserve busy", "reserve over_quota",
		"resize ok", "release ok", "list ok", "capacity ok", lostGrant,
	}
	for _, outcome := range required {
		if r.tally[outcome] == 0 {
			r.t.Errorf("the run had no %q, and so has not tested it", outcome)
		}
	}
}

// edit replaces text in a file of internal/store.
type edit struct {
	file, old, replacement string
}

func TestBrokenServerIsCaught(t *testing.T) {
	const insertEvents = `"INSERT INTO events (" + eventColumns + ") VALUES " + placeholders(len(new(Event).fields()))`
	for name, edits := range map[string][]edit{
		// The unique key on revision would still refuse the second of two racing commits, so that is disabled too.
		"no lock": {
			{"reader.go", `"UPDATE ledger SET revision = revision RETURNING " + columns`, "selectHead(columns)"},
			{"tx.go", insertEvents, insertEvents + ` + " ON CONFLICT DO NOTHING"`},
		},
		"idempotency keys forgotten": {{"events.go", "byKey[event.IdempotencyKey] = event", "_ = event"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRun(t, dibstest.Build(t, "-overlay", overlay(t, edits)), dibstest.Postgres, chosenSeed(t))
			r.play(1)
			verdict := porcupine.CheckOperationsTimeout(model, r.history, checkTimeout)
			if verdict != porcupine.Illegal {
				t.Errorf("a history of %d calls is %s: %v", len(r.history), verdict, r.tally)
			}
		})
	}
}

// overlay is a file that makes go build compile edited copies of the sources.
// The program itself therefore has no switch that breaks it.
func overlay(t *testing.T, edits []edit) string {
	dir, replace := t.TempDir(), map[string]string{}
	for _, e := range edits {
		original, err := filepath.Abs(filepath.Join("..", "..", "internal", "store", e.file))
		check(t, err)
		source, err := os.ReadFile(original)
		check(t, err)
		if strings.Count(string(source), e.old) != 1 {
			t.Fatalf("%s no longer has one %s; break it in some other way", original, e.old)
		}
		replace[original] = filepath.Join(dir, e.file)
		edited := strings.Replace(string(source), e.old, e.replacement, 1)
		check(t, os.WriteFile(replace[original], []byte(edited), 0o600))
	}
	text, err := json.Marshal(struct{ Replace map[string]string }{replace})
	check(t, err)
	check(t, os.WriteFile(filepath.Join(dir, "overlay.json"), text, 0o600))
	return filepath.Join(dir, "overlay.json")
}
