//go:build robustness

package robustness_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestCallsInTurnOnAFakeClockFollowTheModel(t *testing.T) {
	for name, seed := range map[string]uint64{
		"the chosen seed": chosenSeed(t),
		"waiters that are promised hardware in turn with no victim":        4,
		"a promise with no victim, and a waiter of higher priority":        16,
		"a promise with no victim, and an earlier waiter":                  18,
		"a later waiter of the same project that has the older plan":       21,
		"a waiter that is held back leaves, and frees quota for a plan":    50,
		"free hardware is kept for a borrower, and a victim is elsewhere":  1012,
		"a waiter that has pre-empted finds a sooner start elsewhere":      1031,
		"a promise with no victim to a waiter whose turn has come":         1213,
		"hardware comes free for a borrower after a waiter has pre-empted": 2579,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			playInTurn(t, seed)
		})
	}
}

// playInTurn has the workers make their calls one after another, with no faults, and replays the log through the
// model. Unlike a run on real servers, it does the same each time that it is given the same seed.
func playInTurn(t *testing.T, seed uint64) {
	const calls = 3000
	order := queueOrders[seed%2]
	lab := newFleet(t, dibstest.SQLite, dibstest.SQLite.Database(t))
	lab.Clock.Set(time.Date(2100, time.January, 1, 0, 0, 0, 0, time.UTC))
	r := &run{t: t, seed: seed, tally: map[string]int{}}
	r.setTerms(lab.Client, order)
	var team []*worker
	for number := range uint64(workers) {
		team = append(team, &worker{run: r, client: lab.Client, choices: rand.New(rand.NewPCG(seed, number+1))})
	}

	random := rand.New(rand.NewPCG(seed, 0))
	longestPause := 1000 + random.IntN(9000)
	for range calls {
		team[random.IntN(workers)].nextQueueCall(t.Context())
		lab.Clock.Advance(time.Duration(1+random.IntN(longestPause)) * time.Microsecond)
	}
	for _, err := range r.unexpected {
		t.Error(err)
	}
	entries, err := readLog(t.Context(), lab.Client)
	check(t, err)
	_, err = replay(fleet{fair: order == "fair"}, entries)
	check(t, err)
}
