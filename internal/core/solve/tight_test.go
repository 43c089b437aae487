package solve_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

// gangKind says how tight gangs are drawn. Their bundles all differ, and have 1 to 4 cards. No card is spare.
type gangKind struct {
	bundles, perNode int
	// spare is the percentage of CPU and memory to spare, on nodes that are made by dealing out the bundles.
	// Such a gang is planted, and so fits. With unplanted, the nodes are equal and have 2% to 15% to
	// spare, and the gang may or may not fit.
	spare int
}

const unplanted = -1

func (k gangKind) String() string {
	if k.spare == unplanted {
		return fmt.Sprintf("%d-bundles/%d-a-node/random", k.bundles, k.perNode)
	}
	return fmt.Sprintf("%d-bundles/%d-a-node/planted-%d%%", k.bundles, k.perNode, k.spare)
}

func tightGang(t coretest.Failer, random *rand.Rand, kind gangKind) (*coretest.Lab, string) {
	type load struct{ cards, millis, mebibytes int }
	nodes := make([]load, (kind.bundles+kind.perNode-1)/kind.perNode)
	bundles := make([]string, kind.bundles)
	var total load
	for i := range bundles {
		b := load{1 + random.IntN(4), 2000 + 100*random.IntN(220), 8192 + 512*random.IntN(176)}
		bundles[i] = fmt.Sprintf("{'GPU/H100/count': %d, 'CPU': %d, 'Memory': %d}", b.cards, b.millis, b.mebibytes)
		for _, sum := range []*load{&total, &nodes[i%len(nodes)]} {
			*sum = load{sum.cards + b.cards, sum.millis + b.millis, sum.mebibytes + b.mebibytes}
		}
	}
	percent := 100 + kind.spare
	if kind.spare == unplanted {
		percent = 102 + random.IntN(14)
	}
	l := coretest.NewLab(t)
	for i, node := range nodes {
		if kind.spare == unplanted {
			node = load{(total.cards + i) / len(nodes), total.millis / len(nodes), total.mebibytes / len(nodes)}
		}
		cores := (node.millis*percent/100 + 999) / 1000
		amounts := fmt.Sprintf("'cpu': %d, 'memory': '%dMi'", cores, node.mebibytes*percent/100)
		l.Put(coretest.H100Server(fmt.Sprint("node-", i), node.cards, amounts))
	}
	return l, coretest.Group("PACK", bundles...)
}

func TestTightGangsOfUpToSixteenAreAlwaysDecided(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 60 {
		planted := i%2 == 0
		kind := gangKind{bundles: 16, perNode: 3, spare: unplanted}
		if planted {
			kind.spare = 5
		}
		l, gang := tightGang(t, random, kind)
		if _, refusal := l.Try("gang", l.Request(gang)); refusal != nil && (planted || refusal.Code != api.Infeasible) {
			t.Fatalf("%v\n%s", refusal, gang)
		}
	}
}

func TestLargeTightGangsArePlaced(t *testing.T) {
	for bundles, gangs := range map[int]int{24: 5, 32: 20, 48: 5, 64: 5, 100: 3} {
		random := rand.New(rand.NewPCG(3, 4))
		for range gangs {
			l, gang := tightGang(t, random, gangKind{bundles: bundles, perNode: 3, spare: 5})
			l.Reserve(gang)
		}
	}
}

func BenchmarkTightGangs(b *testing.B) {
	var kinds []gangKind
	for _, bundles := range []int{8, 16, 24, 32, 48, 64} {
		for _, spare := range []int{5, 2, 0, unplanted} {
			kinds = append(kinds, gangKind{bundles: bundles, perNode: 3, spare: spare})
		}
	}
	for _, perNode := range []int{2, 4, 8} {
		kinds = append(kinds, gangKind{bundles: 32, perNode: perNode, spare: 2})
	}
	for _, kind := range kinds {
		gangs := 50
		if kind.bundles <= 16 {
			gangs = 1000
		}
		b.Run(kind.String(), func(b *testing.B) { benchmarkGangs(b, kind, gangs, 5) })
	}
}

func benchmarkGangs(b *testing.B, kind gangKind, gangs int, seed uint64) {
	var outcomes map[api.Code]float64
	var times []time.Duration
	for b.Loop() {
		outcomes = map[api.Code]float64{}
		random := rand.New(rand.NewPCG(seed, 6))
		for range gangs {
			l, gang := tightGang(b, random, kind)
			r := l.Request(gang)
			var code api.Code
			times = append(times, coretest.Timed(func() { code = coretest.CodeOf(l.PlaceFully(r)) }))
			outcomes[code] += 100 / float64(gangs)
		}
	}
	b.ReportMetric(outcomes[""], "%-placed")
	b.ReportMetric(outcomes[api.SearchLimit], "%-search_limit")
	b.ReportMetric(float64(slices.Max(times).Microseconds())/1000, "ms-slowest")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkHardestRefusals are requests made to use up every budget that one decision has.
func BenchmarkHardestRefusals(b *testing.B) {
	for _, c := range []struct {
		name  string
		build func(testing.TB) (*coretest.Lab, string)
	}{{"cpu", coretest.OddCores}, {"fractions", oddFractions}, {"update", oddUpdate}, {"5000-bundles", oddCrowd}} {
		b.Run(c.name, func(b *testing.B) {
			l, gang := c.build(b)
			r := l.Request(gang)
			if old, exists := l.Requests["gang"]; exists {
				r.Replaces = "gang"
				r.Before = old.Demand
			}
			coretest.ReportMedian(b, func() {
				if _, refusal := l.PlaceFully(r); refusal == nil {
					b.Fatal("the gang was placed")
				}
			})
		})
	}
}

func oddCrowd(tb testing.TB) (*coretest.Lab, string) {
	return coretest.Identical(tb, 1666), coretest.Group("SPREAD", coretest.Crossed(1666)...)
}

func oddFractions(tb testing.TB) (*coretest.Lab, string) {
	bundles := coretest.Thirds(24, func(percent float64) string { return coretest.H100(percent / 100) })
	return coretest.Identical(tb, 3, coretest.Cards("H100", 8)), coretest.Group("PACK", bundles...)
}

func oddUpdate(tb testing.TB) (*coretest.Lab, string) {
	l := coretest.Identical(tb, 20)
	l.Hold("gang", coretest.Group("None", coretest.Crossed(20)[1:]...))
	return l, coretest.Group("PACK", coretest.Crossed(20)...)
}
