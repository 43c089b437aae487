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

// tightGang draws bundles that all differ, of 1 to 4 cards, and one node for about
// every three. If planted, the nodes are made by dealing out the bundles, with 5%
// of CPU and memory to spare, so the gang fits. Otherwise they are drawn with
// as many cards in all and 2% to 15% to spare, and it may or may not.
func tightGang(t coretest.Failer, random *rand.Rand, size int, planted bool) (*coretest.Lab, string) {
	type load struct{ cards, millis, mebibytes int }
	nodes, bundles := make([]load, (size+2)/3), make([]string, size)
	var total load
	for i := range bundles {
		b := load{1 + random.IntN(4), 2000 + 100*random.IntN(220), 8192 + 512*random.IntN(176)}
		bundles[i] = fmt.Sprintf("{'GPU/H100/count': %d, 'CPU': %d, 'Memory': %d}", b.cards, b.millis, b.mebibytes)
		for _, sum := range []*load{&total, &nodes[i%len(nodes)]} {
			*sum = load{sum.cards + b.cards, sum.millis + b.millis, sum.mebibytes + b.mebibytes}
		}
	}
	l, spare := coretest.NewLab(t), 105
	if !planted {
		spare = 102 + random.IntN(14)
	}
	for i, node := range nodes {
		if !planted {
			node = load{(total.cards + i) / len(nodes), total.millis / len(nodes), total.mebibytes / len(nodes)}
		}
		cores := (node.millis*spare/100 + 999) / 1000
		amounts := fmt.Sprintf("'cpu': %d, 'memory': '%dMi'", cores, node.mebibytes*spare/100)
		l.Put(coretest.H100Server(fmt.Sprint("node-", i), node.cards, amounts))
	}
	return l, coretest.Group("PACK", bundles...)
}

func TestTightGangsOfUpToSixteenAreAlwaysDecided(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 60 {
		planted := i%2 == 0
		l, gang := tightGang(t, random, 16, planted)
		if _, refusal := l.Try("gang", l.Request(gang)); refusal != nil && (planted || refusal.Code != api.Infeasible) {
			t.Fatalf("%v\n%s", refusal, gang)
		}
	}
}

func TestLargeTightGangsArePlaced(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 3 {
		l, gang := tightGang(t, random, 100, true)
		l.Reserve(gang)
	}
}

func BenchmarkTightGangs(b *testing.B) {
	for _, c := range []struct{ size, gangs int }{{8, 1000}, {16, 1000}, {32, 50}, {64, 50}} {
		for _, family := range []string{"planted", "random"} {
			b.Run(fmt.Sprintf("%d-bundles/%s", c.size, family), func(b *testing.B) {
				var outcomes map[api.Code]float64
				var times []time.Duration
				for b.Loop() {
					outcomes = map[api.Code]float64{}
					random := rand.New(rand.NewPCG(5, 6))
					for range c.gangs {
						l, gang := tightGang(b, random, c.size, family == "planted")
						r := l.Request(gang)
						var code api.Code
						times = append(times, coretest.Timed(func() { code = coretest.CodeOf(l.PlaceFully(r)) }))
						outcomes[code] += 100 / float64(c.gangs)
					}
				}
				b.ReportMetric(outcomes[""], "%-placed")
				b.ReportMetric(outcomes[api.SearchLimit], "%-search_limit")
				b.ReportMetric(float64(slices.Max(times).Microseconds())/1000, "ms-slowest")
				b.ReportMetric(0, "ns/op")
			})
		}
	}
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
