//go:build released

// Package released checks that this build answers as the last release does.
//
// A seed makes a scenario: an inventory, some projects, and a few hundred random requests, with time passing between
// them. Each request goes to both builds, through the real handler and with the same clock, and the answers must be
// equal. The scenario chooses its next request from the release's answers alone, so a seed always means the same
// requests. They are plain JSON, which keeps them as the release knew them when the types in internal/api grow.
//
// Half way through every third scenario, this build opens a copy of the release's database and goes on from there.
//
// An answer may have new fields, and its sentences may be reworded. Where the release is wrong, the scenarios keep
// away: see faults_test.go. A few answers may differ while something waits: see corrected_test.go.
//
//	make test-released SEEDS=500     more scenarios
//	make test-released SEED=17       one scenario, with every request in the trace
//	make test-released SENTENCES=1   compare the sentences too
package released

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
)

// defaultSeeds is enough scenarios to reach all of expectedOutcomes.
const defaultSeeds = 30

// maxFailures keeps the report short when one fault shows in every scenario.
const maxFailures = 3

// expectedOutcomes guards the scenarios themselves: two builds that refuse every request would agree too.
var expectedOutcomes = []string{
	"POST /v1/reservations: 201 active",
	"POST /v1/reservations: 201 scheduled",
	"POST /v1/reservations: 202 pending",
	"POST /v1/reservations: 403 forbidden",
	"POST /v1/reservations: 409 busy",
	"POST /v1/reservations: 409 conflict",
	"POST /v1/reservations: 409 infeasible",
	"POST /v1/reservations: 409 over_quota",
	"POST /v1/resource-groups: 201 active",
	"POST /v1/resource-groups: 202 pending",
	"PUT /v1/reservations/{id}: 200 active",
	"PUT /v1/reservations/{id}: 409 busy",
	"PUT /v1/resource-groups/{id}: 200 active",
	"POST /v1/reservations/{id}/renew: 200 active",
	"POST /v1/reservations/{id}/renew: 409 over_quota",
	"GET /v1/reservations/{id}: 200 expired",
	"DELETE /v1/resource-groups/{id}: 409 in_use",
	"PUT /v1/resource-instances/{id}: 409 in_use",
	"DELETE /v1/resource-instances/{id}: 204",
	"DELETE /v1/resource-instances/{id}: 409 in_use",
	"granted: a MIG partition",
	"granted: a share",
	"granted: a fraction",
	"granted: a TPU slice of several hosts",
	"granted: inside a group",
	"granted: colocated",
	"granted: on a fleet above 128 instances",
	"granted: from the queue",
	"upgraded",
}

func TestScenariosGetTheSameAnswersAsFromTheRelease(t *testing.T) {
	count := setting(t, "DIBS_TEST_SEEDS", defaultSeeds)
	first := setting(t, "DIBS_TEST_SEED", 1)
	replay := os.Getenv("DIBS_TEST_SEED") != ""
	if replay {
		count = 1
	}
	driver := startDriver(t)
	settings := settings{wholeTrace: replay, sentences: os.Getenv("DIBS_TEST_SENTENCES") != ""}

	var failures atomic.Int32
	var mu sync.Mutex
	outcomes := map[string]int{}
	var requests, whileWaiting int
	var tolerated []string
	t.Run("seed", func(t *testing.T) {
		for seed := first; seed < first+count; seed++ {
			t.Run(strconv.Itoa(seed), func(t *testing.T) {
				t.Parallel()
				if failures.Load() >= maxFailures {
					t.Skip("Enough scenarios have failed already.")
				}
				t.Cleanup(func() {
					if t.Failed() {
						failures.Add(1)
					}
				})
				builds := newPair(t, driver, seed, settings)
				newScenario(builds, seed).run()

				mu.Lock()
				defer mu.Unlock()
				requests += len(builds.trace)
				whileWaiting += builds.whileWaiting
				tolerated = append(tolerated, builds.tolerated...)
				for outcome, n := range builds.outcomes {
					outcomes[outcome] += n
				}
			})
		}
	})
	if t.Failed() {
		return
	}

	for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
		t.Logf("%7d %s", outcomes[outcome], outcome)
	}
	fmt.Printf("%d scenarios made %d requests, %d while something waited. Only %d of those got different answers.\n",
		count, requests, whileWaiting, len(tolerated))
	for _, difference := range tolerated {
		t.Log(difference)
	}
	if count >= defaultSeeds && len(tolerated)*100 > whileWaiting*maxToleratedPercent {
		t.Errorf("More than %d%% of the answers differ while something waits.", maxToleratedPercent)
	}
	for _, outcome := range expectedOutcomes {
		if count >= defaultSeeds && outcomes[outcome] == 0 {
			t.Errorf("No scenario reached %q.", outcome)
		}
	}
}

// setting reads a positive number from the environment.
func setting(t *testing.T, variable string, usual int) int {
	t.Helper()
	text := os.Getenv(variable)
	if text == "" {
		return usual
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		t.Fatalf("%s is %q. Set it to a whole number above 0.", variable, text)
	}
	return n
}
