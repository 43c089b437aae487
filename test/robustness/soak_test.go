//go:build robustness && soak

package robustness_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// soakCallsBetweenFaults is high because clients stand idle for a second or so after each fault.
const soakCallsBetweenFaults = 1500

// TestSoak plays runs with new seeds until DIBS_TEST_OPERATIONS calls have been checked or, if that is not set, for
// as long as DIBS_TEST_SOAK says. Both models run on both engines at once, since a run spends much time waiting.
func TestSoak(t *testing.T) {
	program := dibstest.Build(t)
	isOver := soakLimit(t)
	start := time.Now()
	var calls, runs atomic.Int64
	var all sync.WaitGroup
	for _, engine := range engines {
		for name, expectCorrect := range map[string]func(*run){
			"holds": func(r *run) { r.expectCorrectHolds(1) },
			"queue": func(r *run) { r.expectCorrectQueue(queueOrders[r.seed%2], 1) },
		} {
			all.Go(func() {
				for !isOver(calls.Load()) && !t.Failed() {
					seed := uint64(rand.Uint32())
					t.Run(fmt.Sprintf("%s/%s/seed=%d", name, engine, seed), func(t *testing.T) {
						r := newRun(t, program, engine, seed)
						r.callsBetweenFaults = soakCallsBetweenFaults
						expectCorrect(r)
						calls.Add(int64(len(r.history)))
						runs.Add(1)
					})
				}
			})
		}
	}
	all.Wait()
	took := time.Since(start)
	t.Logf("checked %d calls of %d runs in %v, or %.0f a second",
		calls.Load(), runs.Load(), took.Round(time.Second), float64(calls.Load())/took.Seconds())
}

// soakLimit returns a function that reports whether a soak has done enough.
func soakLimit(t *testing.T) func(calls int64) bool {
	if operations := os.Getenv("DIBS_TEST_OPERATIONS"); operations != "" {
		enough, err := strconv.ParseInt(operations, 10, 64)
		check(t, err)
		return func(calls int64) bool { return calls >= enough }
	}
	length, err := time.ParseDuration(os.Getenv("DIBS_TEST_SOAK"))
	check(t, err)
	end := time.Now().Add(length)
	return func(int64) bool { return time.Now().After(end) }
}
