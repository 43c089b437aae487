package scheduler_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
)

// datacentre is a fleet of 8-card nodes in four builds, each with its own serial
// number and UUIDs, 20 to a rack.
type datacentre struct {
	*lab
	random    *rand.Rand
	instances []demand.Instance
	claims    []scheduler.Claim
}

var builds = []struct {
	model         string
	cores, memory int
}{{"H100", 128, 1024}, {"H100", 96, 768}, {"A100", 96, 512}, {"L4", 64, 384}}

func newDatacentre(tb testing.TB, nodes int) *datacentre {
	dc := &datacentre{lab: newLab(tb), random: rand.New(rand.NewPCG(1, 2))}
	for i := range nodes {
		build, uuids := builds[i/20%len(builds)], ""
		for card := range 8 {
			uuids += fmt.Sprintf(", 'GPU-%032x'", i*8+card)
		}
		dc.instances = append(dc.instances, dc.instance(server(fmt.Sprintf("node-%05d", i),
			fmt.Sprintf("'cpu': %d, 'memory': '%dGi', 'attributes': {'rack': 'r%d', 'serial': 'S%d'}", build.cores, build.memory, i/20, i),
			cards(build.model, 8, "'uuids': ["+uuids[2:]+"]"))))
		dc.PutInstance(dc.instances[i])
	}
	return dc
}

// bundle draws one of thousands of shapes: a quarter without cards, and half fractions.
func (dc *datacentre) bundle() string {
	count := []float64{0, 0, 0, 0, 0, 0.1, 0.1, 0.2, 0.25, 0.25, 0.3, 0.3, 0.45, 0.5, 0.7, 1, 1, 1, 1, 2}[dc.random.IntN(20)]
	if dc.random.IntN(100) == 0 {
		count = float64(4 * (1 + dc.random.IntN(2)))
	}
	scale := max(count, 0.25)
	return fmt.Sprintf("{'CPU': %d, 'Memory': %d, 'GPU/%s/count': %v}", 100*int(scale*float64(20+dc.random.IntN(60))),
		512*int(scale*float64(24+dc.random.IntN(72))), []string{"H100", "H100", "A100", "L4", ".+", "A100|H100"}[dc.random.IntN(6)], count)
}

// requests are lone bundles. A tenth name a rack, and two tenths a type and a fabric.
func (dc *datacentre) requests(count int) []scheduler.Order {
	orders := make([]scheduler.Order, count)
	for i := range orders {
		selector := ""
		switch i % 10 {
		case 0:
			selector = inRack(fmt.Sprint("r", dc.random.IntN(len(dc.instances)/20)))
		case 1, 2:
			selector = "'type': 'server', 'attributes': {'fabric': 'ib'}"
		}
		orders[i] = dc.order("{'selector': {" + selector + "}, 'bundles': [" + dc.bundle() + "]}")
	}
	return orders
}

// halfFull grants three quarters of the cards, then releases claims at random down
// to half, so that most nodes are partly held and few are alike.
func halfFull(tb testing.TB, nodes int) *datacentre {
	dc := newDatacentre(tb, nodes)
	orders, capacity, held := dc.requests(min(5*nodes, 5000)), int64(nodes)*8*api.WholeCard, int64(0)
	for i := 0; held < capacity*3/4; i++ {
		o := orders[dc.random.IntN(len(orders))]
		if holds, refusal := dc.Place(o); refusal == nil {
			dc.claims = append(dc.claims, claimOf(strconv.Itoa(i), o, holds))
			dc.Grant(dc.claims[len(dc.claims)-1])
			held += cardsHeld(holds)
		}
	}
	dc.random.Shuffle(len(dc.claims), func(i, j int) { dc.claims[i], dc.claims[j] = dc.claims[j], dc.claims[i] })
	for ; held > capacity/2; dc.claims = dc.claims[1:] {
		dc.Release(dc.claims[0].ID)
		held -= cardsHeld(dc.claims[0].Holds)
	}
	return dc
}

func cardsHeld(holds []api.Hold) (held int64) {
	for _, h := range holds {
		for _, d := range h.Devices {
			held += d.Fraction
		}
	}
	return held
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

func percentile(times []time.Duration, p int) float64 {
	slices.Sort(times)
	return float64(times[len(times)*p/100].Nanoseconds())
}

// reportMedian runs work until the benchmark has had enough of it.
func reportMedian(b *testing.B, work func()) {
	var times []time.Duration
	for b.Loop() {
		times = append(times, timed(work))
	}
	b.ReportMetric(percentile(times, 50)/1e6, "ms-median")
	b.ReportMetric(0, "ns/op")
}

func BenchmarkHalfFullFleet(b *testing.B) {
	small, large := halfFull(b, 1000), halfFull(b, 10_000)
	b.Run("decision", func(b *testing.B) { benchmarkDecisions(b, small, large) })
	for _, strategy := range demand.Strategies() {
		if strategy != demand.StrictPack {
			b.Run("gang-of-1000-equal/"+string(strategy), large.benchmarkGang(strategy, 1000, func() string { return "{'GPU/H100/count': 2, 'CPU': 8000, 'Memory': 65536}" }))
			b.Run("gang-of-1000-mixed/"+string(strategy), large.benchmarkGang(strategy, 1000, large.bundle))
		}
	}
	b.Run("gang-of-8-mixed/PACK", large.benchmarkGang(demand.Pack, 8, large.bundle))
	b.Run("gang-of-16-equal/PACK", large.benchmarkGang(demand.Pack, 16, func() string { return h100(4) }))
	b.Run("refusal/infeasible", large.benchmarkRefusal(group("PACK", h100(9)), api.Infeasible))
	b.Run("refusal/busy-gang-of-4000", large.benchmarkRefusal(group("PACK", slices.Repeat([]string{h100(8)}, 4000)...), api.Busy))
	b.Run("clone", func(b *testing.B) { reportMedian(b, func() { large.Clone() }) })
}

// benchmarkDecisions takes turns between the fleets, so that both meet the same noise.
func benchmarkDecisions(b *testing.B, fleets ...*datacentre) {
	orders, times := make([][]scheduler.Order, len(fleets)), make([][]time.Duration, len(fleets))
	for i, dc := range fleets {
		orders[i] = dc.requests(2000)
	}
	for b.Loop() {
		for i, dc := range fleets {
			for _, o := range orders[i] {
				times[i] = append(times[i], timed(func() { dc.Place(o) }))
			}
		}
	}
	for i, dc := range fleets {
		b.ReportMetric(percentile(times[i], 50)/1e3, fmt.Sprintf("µs-median-%d-nodes", len(dc.instances)))
		b.ReportMetric(percentile(times[i], 99)/1e3, fmt.Sprintf("µs-p99-%d-nodes", len(dc.instances)))
	}
	b.ReportMetric(0, "ns/op")
}

func (dc *datacentre) benchmarkGang(strategy demand.Strategy, size int, bundle func() string) func(*testing.B) {
	bundles := make([]string, size)
	for i := range bundles {
		bundles[i] = bundle()
	}
	o := dc.order(group(string(strategy), bundles...))
	return func(b *testing.B) {
		holds, refusal := dc.Place(o)
		if refusal != nil || dc.Verify(o, holds) != nil {
			b.Fatal(refusal, dc.Verify(o, holds))
		}
		reportMedian(b, func() { dc.Place(o) })
		b.ReportMetric(float64(countInstances(holds)), "instances")
	}
}

func (dc *datacentre) benchmarkRefusal(text string, code api.Code) func(*testing.B) {
	o := dc.order(text)
	return func(b *testing.B) {
		dc.refuses("", text, code)
		reportMedian(b, func() { dc.Place(o) })
	}
}

// BenchmarkLoad builds a fleet of 10,000 nodes and 100,000 holds, as at a start.
func BenchmarkLoad(b *testing.B) {
	before := heapInUse()
	dc := newDatacentre(b, 10_000)
	for i := range 100_000 {
		node := dc.random.IntN(len(dc.instances))
		dc.claims = append(dc.claims, scheduler.Claim{ID: fmt.Sprintf("%036d", i), Name: fmt.Sprintf("rsv-%036d", i), Project: api.DefaultProject, Holds: []api.Hold{{
			Instance: dc.instances[node].Name, CPUMillis: 100 + dc.random.Int64N(1000), MemoryBytes: 1 << 30,
			Devices: []api.DeviceHold{{Class: api.GPU, Index: i % 8, Fraction: 100 * (1 + dc.random.Int64N(10))}},
		}}})
	}
	reportMedian(b, func() {
		dc.lab = newLab(b)
		for _, instance := range dc.instances {
			dc.PutInstance(instance)
		}
		dc.Grant(dc.claims...)
	})
	dc.instances, dc.claims = nil, nil
	b.ReportMetric(float64(heapInUse()-before)/(1<<20), "MiB")
	runtime.KeepAlive(dc)
}

func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapInuse)
}
