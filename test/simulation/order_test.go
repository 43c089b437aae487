package simulation_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// smallJobs is a scenario in which three projects ask in turn for one or two cards, for 10 to 60 minutes.
// The load is the card time that they ask for, as a multiple of what the fleet has.
func smallJobs(queueOrder string, load float64, length time.Duration) scenario {
	const nodes, meanCards, meanRunTime = 3, 1.5, 35 * time.Minute
	sc := scenario{nodes: nodes, queueOrder: queueOrder, weights: []float64{1, 2, 4}}
	meanGap := float64(meanRunTime) * meanCards / (load * nodes * cardsPerNode)
	random := rand.New(rand.NewPCG(1, 2))
	for arrival := time.Duration(0); arrival < length; arrival += time.Duration(random.ExpFloat64() * meanGap) {
		cards := float64(1 + random.IntN(2))
		sc.jobs = append(sc.jobs, job{
			arrival:   arrival.Truncate(time.Second),
			runTime:   time.Duration(10+random.IntN(51)) * time.Minute,
			project:   len(sc.jobs) % len(sc.weights),
			cards:     cards,
			cpuMillis: 4000 * cards,
			mebibytes: 16384 * cards,
			nodes:     1,
		})
	}
	return sc
}

func TestSharesFollowTheWeightsOnlyUnderFair(t *testing.T) {
	const length, tolerance = 12 * time.Hour, 0.04
	for queueOrder, weights := range map[string][]float64{"fair": {1, 2, 4}, "arrival": {1, 1, 1}} {
		t.Run(queueOrder, func(t *testing.T) {
			t.Parallel()
			r := simulate(t, smallJobs(queueOrder, 2.5, length))
			shares, hours := r.shares()
			if hours < length.Hours()/2 {
				t.Fatalf("all projects had a backlog for only %.1f hours", hours)
			}
			for project, want := range proportions(weights) {
				if math.Abs(shares[project]-want) > tolerance {
					t.Errorf("project %d has a share of %.3f, want about %.3f", project, shares[project], want)
				}
			}
			if used := r.utilisation(); used < 0.9 {
				t.Errorf("only %.3f of the fleet was used, although jobs were waiting", used)
			}
		})
	}
}

// Small jobs never leave a node idle by chance here, so a large one starts only if the queue makes room for it.
// It belongs to the project with the least weight, whose turn comes least often.
func TestALargeJobDoesNotStarve(t *testing.T) {
	const length, arrival, longestWait = 16 * time.Hour, 2 * time.Hour, 6 * time.Hour
	for _, queueOrder := range []string{"arrival", "fair"} {
		t.Run(queueOrder, func(t *testing.T) {
			t.Parallel()
			sc := smallJobs(queueOrder, 1.3, length)
			gang := job{arrival: arrival, runTime: time.Hour, cards: cardsPerNode, nodes: 2}
			sc.jobs = append(sc.jobs, gang)
			slices.SortStableFunc(sc.jobs, func(a, b job) int { return cmp.Compare(a.arrival, b.arrival) })

			wait := simulate(t, sc).waits(func(j job) bool { return j == gang })[0]
			if wait == 0 || wait > longestWait {
				t.Errorf("the large job waited for %v, want some wait of at most %v", wait, longestWait)
			}
		})
	}
}
