package scheduler_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func BenchmarkHalfFullFleet(b *testing.B) {
	small := coretest.HalfFull(b, 1000)
	large := coretest.HalfFull(b, 10_000)
	b.Run("decision", func(b *testing.B) { benchmarkDecisions(b, small, large) })

	equal := func() string { return "{'GPU/H100/count': 2, 'CPU': 8000, 'Memory': 65536}" }
	for _, strategy := range demand.Strategies() {
		if strategy != demand.StrictPack {
			b.Run("gang-of-1000-equal/"+string(strategy), benchmarkGang(large, strategy, 1000, equal))
			b.Run("gang-of-1000-mixed/"+string(strategy), benchmarkGang(large, strategy, 1000, large.Bundle))
		}
	}
	b.Run("gang-of-8-mixed/PACK", benchmarkGang(large, demand.Pack, 8, large.Bundle))
	b.Run("gang-of-16-equal/PACK", benchmarkGang(large, demand.Pack, 16, func() string { return coretest.H100(4) }))

	hugeGang := coretest.H100s("PACK", slices.Repeat([]float64{8}, 4000)...)
	b.Run("refusal/infeasible", benchmarkRefusal(large, coretest.H100s("PACK", 9), api.Infeasible))
	b.Run("refusal/busy-gang-of-4000", benchmarkRefusal(large, hugeGang, api.Busy))
	b.Run("clone", func(b *testing.B) { coretest.ReportMedian(b, func() { large.Clone() }) })
}

// benchmarkDecisions takes turns between the fleets, so that both meet the same noise.
func benchmarkDecisions(b *testing.B, fleets ...*coretest.Datacentre) {
	requests := make([][]ledger.Request, len(fleets))
	times := make([][]time.Duration, len(fleets))
	for i, dc := range fleets {
		requests[i] = dc.DrawRequests(2000)
	}
	for b.Loop() {
		for i, dc := range fleets {
			for _, r := range requests[i] {
				times[i] = append(times[i], coretest.Timed(func() { _, _ = dc.PlaceFully(r) }))
			}
		}
	}
	for i, dc := range fleets {
		b.ReportMetric(coretest.Percentile(times[i], 50)/1e3, fmt.Sprintf("µs-median-%d-nodes", len(dc.Instances)))
		b.ReportMetric(coretest.Percentile(times[i], 99)/1e3, fmt.Sprintf("µs-p99-%d-nodes", len(dc.Instances)))
	}
	b.ReportMetric(0, "ns/op")
}

func benchmarkGang(dc *coretest.Datacentre, strategy demand.Strategy, size int, bundle func() string) func(*testing.B) {
	bundles := make([]string, size)
	for i := range bundles {
		bundles[i] = bundle()
	}
	r := dc.Request(coretest.Group(string(strategy), bundles...))
	return func(b *testing.B) {
		holds, refusal := dc.Try("", r)
		if refusal != nil {
			b.Fatal(refusal)
		}
		coretest.ReportMedian(b, func() { _, _ = dc.PlaceFully(r) })
		b.ReportMetric(float64(coretest.CountInstances(holds)), "instances")
	}
}

func benchmarkRefusal(dc *coretest.Datacentre, text string, code api.Code) func(*testing.B) {
	r := dc.Request(text)
	return func(b *testing.B) {
		dc.Refuses("", text, code)
		coretest.ReportMedian(b, func() { _, _ = dc.PlaceFully(r) })
	}
}

// BenchmarkBookings takes turns between a fleet with 10,000 bookings and the same fleet with none.
func BenchmarkBookings(b *testing.B) {
	windows := map[string]ledger.Window{
		"for-2h":      coretest.Hours(0, 2),
		"with-no-end": coretest.Hours(0, 0),
		"next-week":   coretest.Hours(168, 172),
	}
	for _, nodes := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) {
			dc := coretest.Leased(b, nodes)
			booked := dc.WithBookings(10_000)
			for name, w := range windows {
				b.Run(name, func(b *testing.B) {
					compareDecisions(b, dc.DrawRequests(500), []ledger.Window{w}, dc.Lab, booked)
				})
			}
			mixed := make([]ledger.Window, 499)
			for i := range mixed {
				mixed[i] = coretest.Hours(0, 1+dc.Random.IntN(48))
			}
			b.Run("for-1h-to-2d", func(b *testing.B) {
				compareDecisions(b, dc.DrawRequests(500), mixed, dc.Lab, booked)
			})
		})
	}
}

// compareDecisions grants and releases each placement, so that every decision finds one instance changed.
func compareDecisions(b *testing.B, requests []ledger.Request, windows []ledger.Window, plain, booked *coretest.Lab) {
	var times [2][]time.Duration
	for b.Loop() {
		for i, l := range []*coretest.Lab{plain, booked} {
			for _, r := range requests {
				r.Now = coretest.Noon
				r.During = windows[len(times[i])%len(windows)]
				var holds []api.Hold
				times[i] = append(times[i], coretest.Timed(func() { holds, _ = l.PlaceFully(r) }))
				l.Grant(coretest.ClaimOf("latest", r, holds))
				l.Release("latest")
			}
		}
	}
	withNone := coretest.Percentile(times[0], 50)
	withBookings := coretest.Percentile(times[1], 50)
	b.ReportMetric(withNone/1e3, "µs-median-none")
	b.ReportMetric(withBookings/1e3, "µs-median-booked")
	b.ReportMetric(withBookings/withNone, "x")
	b.ReportMetric(0, "ns/op")
}

func BenchmarkLeasedFleet(b *testing.B) {
	dc := coretest.Leased(b, 10_000)
	for _, c := range []struct {
		name    string
		bundles int
		cards   float64
		want    api.Code
	}{{"gang-of-1000", 1000, 2, ""}, {"refusal-with-a-start", 2500, 8, api.Busy}} {
		gang := coretest.H100s("PACK", slices.Repeat([]float64{c.cards}, c.bundles)...)
		r := dc.RequestFor(gang, coretest.Hours(0, 2))
		b.Run(c.name, func(b *testing.B) {
			if code := coretest.CodeOf(dc.PlaceFully(r)); code != c.want {
				b.Fatalf("got the code %q", code)
			}
			coretest.ReportMedian(b, func() { _, _ = dc.PlaceFully(r) })
		})
	}
}
