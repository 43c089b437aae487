package scheduler_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// tightGang draws bundles that all differ, of 1 to 4 cards, and one node for about
// every three. If planted, the nodes are made by dealing out the bundles, with 5%
// of CPU and memory to spare, so the gang fits. Otherwise they are drawn with
// as many cards in all and 2% to 15% to spare, and it may or may not.
func tightGang(t failer, random *rand.Rand, size int, planted bool) (*lab, string) {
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
	l, spare := newLab(t), 105
	if !planted {
		spare = 102 + random.IntN(14)
	}
	for i, node := range nodes {
		if !planted {
			node = load{(total.cards + i) / len(nodes), total.millis / len(nodes), total.mebibytes / len(nodes)}
		}
		l.put(server(fmt.Sprint("node-", i), fmt.Sprintf("'cpu': %d, 'memory': '%dMi'", (node.millis*spare/100+999)/1000, node.mebibytes*spare/100), cards("H100", node.cards)))
	}
	return l, group("PACK", bundles...)
}

func TestTightGangsOfUpToSixteenAreAlwaysDecided(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 60 {
		planted := i%2 == 0
		l, gang := tightGang(t, random, 16, planted)
		if _, refusal := l.place("gang", l.order(gang)); refusal != nil && (planted || refusal.Code != api.Infeasible) {
			t.Fatalf("%v\n%s", refusal.Err(), gang)
		}
	}
}

func TestLargeTightGangsArePlaced(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 3 {
		l, gang := tightGang(t, random, 100, true)
		l.reserve(gang)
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
						o := l.order(gang)
						times = append(times, timed(func() { outcomes[codeOf(l.place("gang", o))] += 100 / float64(c.gangs) }))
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

// BenchmarkHardestRefusals are orders made to use up every budget that one decision has.
func BenchmarkHardestRefusals(b *testing.B) {
	for _, c := range []struct {
		name  string
		build func(testing.TB) (*lab, string)
	}{{"cpu", oddCores}, {"fractions", oddFractions}, {"update", oddUpdate}, {"5000-bundles", oddCrowd}} {
		b.Run(c.name, func(b *testing.B) {
			l, gang := c.build(b)
			o := l.order(gang)
			reportMedian(b, func() {
				if _, refusal := l.place("gang", o); refusal == nil {
					b.Fatal("the gang was placed")
				}
			})
		})
	}
}

// thirds are one bundle more than fit, which no sum shows: each is between 26% and
// 32% of a whole, so a whole takes three and has room left.
func thirds(wholes int, spell func(percent float64) string) []string {
	bundles := make([]string, 3*wholes+1)
	for i := range bundles {
		bundles[i] = spell(26 + 6*float64(i)/float64(len(bundles)))
	}
	return bundles
}

// crossed are thirds in CPU and in memory, each larger in one as it is smaller in the other.
func crossed(wholes int) []string {
	return thirds(wholes, func(percent float64) string {
		return fmt.Sprintf("{'CPU': %d, 'Memory': %d}", int(percent*640)|1, int((58-percent)*5242))
	})
}

func identical(tb testing.TB, nodes int, fields ...string) *lab {
	l := newLab(tb)
	instance := l.instance(server("node", fields...))
	for i := range nodes {
		instance.Name = fmt.Sprintf("node-%05d", i)
		l.PutInstance(instance)
	}
	return l
}

func oddCores(tb testing.TB) (*lab, string) { return identical(tb, 20), group("PACK", crossed(20)...) }

func oddCrowd(tb testing.TB) (*lab, string) {
	return identical(tb, 1666), group("SPREAD", crossed(1666)...)
}

func oddFractions(tb testing.TB) (*lab, string) {
	return identical(tb, 3, cards("H100", 8)), group("PACK", thirds(24, func(percent float64) string { return h100(percent / 100) })...)
}

func oddUpdate(tb testing.TB) (*lab, string) {
	l := identical(tb, 20)
	l.grant("gang", group("None", crossed(20)[1:]...))
	return l, group("PACK", crossed(20)...)
}
