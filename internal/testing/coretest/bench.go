package coretest

import (
	"slices"
	"testing"
	"time"
)

// Timed measures some work.
func Timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

// Percentile sorts the times, and returns one of them in nanoseconds.
func Percentile(times []time.Duration, p int) float64 {
	slices.Sort(times)
	return float64(times[len(times)*p/100].Nanoseconds())
}

// ReportMedian runs work until the benchmark has had enough of it.
func ReportMedian(b *testing.B, work func()) {
	var times []time.Duration
	for b.Loop() {
		times = append(times, Timed(work))
	}
	b.ReportMetric(Percentile(times, 50)/1e6, "ms-median")
	b.ReportMetric(0, "ns/op")
}
