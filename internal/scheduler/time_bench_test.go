package scheduler_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
)

// leased is a half-full fleet whose claims, but for one in ten, end within a day.
func leased(tb testing.TB, nodes int) *datacentre {
	dc := halfFull(tb, nodes)
	for i := range dc.claims {
		if dc.claims[i].During = hours(-1, 0); i%10 > 0 {
			dc.claims[i].During.End = noon.Add(time.Duration(1+dc.random.IntN(86400)) * time.Second)
		}
	}
	dc.Grant(dc.claims...)
	return dc
}

// withBookings is a copy of the fleet with bookings of up to 8 hours, over the next 30 days.
func (dc *datacentre) withBookings(count int) *scheduler.Fleet {
	fleet, orders := dc.Clone(), dc.requests(2000)
	for booked := 0; booked < count; {
		o, start := orders[dc.random.IntN(len(orders))], 1+dc.random.IntN(30*24)
		o.Now, o.During = noon, hours(start, start+1+dc.random.IntN(8))
		if holds, refusal := fleet.Place(o); refusal == nil {
			fleet.Grant(claimOf(fmt.Sprint("booking-", booked), o, holds))
			booked++
		}
	}
	return fleet
}

// BenchmarkBookings takes turns between a fleet with 10,000 bookings and the same with none.
func BenchmarkBookings(b *testing.B) {
	for _, nodes := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) {
			dc := leased(b, nodes)
			booked := dc.withBookings(10_000)
			for name, w := range map[string]scheduler.Window{"for-2h": hours(0, 2), "with-no-end": hours(0, 0), "next-week": hours(168, 172)} {
				b.Run(name, func(b *testing.B) { compareDecisions(b, dc.requests(500), []scheduler.Window{w}, dc.Fleet, booked) })
			}
			mixed := make([]scheduler.Window, 499)
			for i := range mixed {
				mixed[i] = hours(0, 1+dc.random.IntN(48))
			}
			b.Run("for-1h-to-2d", func(b *testing.B) { compareDecisions(b, dc.requests(500), mixed, dc.Fleet, booked) })
		})
	}
}

// compareDecisions grants and releases each placement, so that every decision finds one instance changed.
func compareDecisions(b *testing.B, orders []scheduler.Order, windows []scheduler.Window, plain, booked *scheduler.Fleet) {
	var times [2][]time.Duration
	for b.Loop() {
		for i, fleet := range []*scheduler.Fleet{plain, booked} {
			for _, o := range orders {
				var holds []api.Hold
				o.Now, o.During = noon, windows[len(times[i])%len(windows)]
				times[i] = append(times[i], timed(func() { holds, _ = fleet.Place(o) }))
				fleet.Grant(claimOf("latest", o, holds))
				fleet.Release("latest")
			}
		}
	}
	b.ReportMetric(percentile(times[0], 50)/1e3, "µs-median-none")
	b.ReportMetric(percentile(times[1], 50)/1e3, "µs-median-booked")
	b.ReportMetric(percentile(times[1], 50)/percentile(times[0], 50), "x")
	b.ReportMetric(0, "ns/op")
}

func BenchmarkLeasedFleet(b *testing.B) {
	dc := leased(b, 10_000)
	for name, count := range map[string]int{"gang-of-1000": 1000, "refusal-with-a-start": 4000} {
		o := dc.orderFor(group("PACK", slices.Repeat([]string{h100(float64(count / 1000 * 2))}, min(count, 2500))...), hours(0, 2))
		b.Run(name, func(b *testing.B) {
			if code := codeOf(dc.Place(o)); (code == api.Busy) != (count > 1000) {
				b.Fatalf("got the code %q", code)
			}
			reportMedian(b, func() { dc.Place(o) })
		})
	}
}

// BenchmarkQueue has 1,000 waiters on 100 nodes, each with one card free that only the last could use.
func BenchmarkQueue(b *testing.B) {
	l := newLab(b)
	for i := range 100 {
		l.put(server(fmt.Sprint("node-", i), cards("H100", 8)))
		l.book(fmt.Sprint("holder-", i), gpu("H100:7"), scheduler.Window{Start: noon, End: hour(1).Add(time.Duration(i) * time.Minute)})
	}
	for i := range 999 {
		l.enqueue(fmt.Sprint(i), gpu(fmt.Sprint("H100:", []int{8, 2, 4, 3}[i%4])), 1+i%5)
	}
	b.Run("serve/none-fits", func(b *testing.B) { reportMedian(b, func() { l.Serve(noon) }) })
	l.enqueue("last", gpu("H100:1"), 0)
	b.Run("serve/last-behind-shields", func(b *testing.B) { reportMedian(b, func() { l.Clone().Serve(noon) }) })
	b.Run("standing", func(b *testing.B) {
		reportMedian(b, func() {
			standing, _ := l.Standing("998")
			l.Reason(standing, noon, scheduler.Viewer{})
		})
	})
	b.Run("standings", func(b *testing.B) { reportMedian(b, func() { reasonsOf(l.Clone(), noon) }) })
}
