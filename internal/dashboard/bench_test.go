package dashboard_test

import (
	"fmt"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// BenchmarkPage reads pages over loopback from a fleet of eight-card nodes, with five claims on each
// and twenty waiters, no two alike.
func BenchmarkPage(b *testing.B) {
	addresses := []string{"fleet", "fleet?q=node-0077", "timeline", "instance?name=node-00777", "queue", "events"}
	for _, nodes := range []int{1_000, 10_000} {
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) {
			s := newLargeSite(b, nodes, func(int) int { return 5 })
			for i := range 20 {
				s.MustReserve("H100:8", dibstest.TTL(fmt.Sprint(i+1, "h")), dibstest.Detached("1d"))
			}
			for _, address := range addresses {
				b.Run(address, func(b *testing.B) {
					var size int
					for b.Loop() {
						size = len(site{s.Fleet, b}.get(address).source)
					}
					b.ReportMetric(float64(size)/1024, "KiB/page")
				})
			}
		})
	}
}
