package queue_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

// BenchmarkQueue has 1,000 waiters on 100 nodes. Each node has one card free, which only the last waiter could use.
func BenchmarkQueue(b *testing.B) {
	l := coretest.NewLab(b)
	for i := range 100 {
		l.Put(coretest.H100Server(fmt.Sprint("node-", i), 8))
		lease := ledger.Window{Start: coretest.Noon, End: coretest.Hour(1).Add(time.Duration(i) * time.Minute)}
		l.Book(fmt.Sprint("holder-", i), coretest.GPU("H100:7"), lease)
	}
	for i := range 999 {
		l.AddWaiter(fmt.Sprint(i), coretest.GPU(fmt.Sprint("H100:", []int{8, 2, 4, 3}[i%4])), 1+i%5)
	}
	serve := func(b *testing.B) { coretest.ReportMedian(b, func() { l.At(coretest.Noon).Next(queue.Full) }) }
	b.Run("serve/none-fits", serve)
	l.AddWaiter("last", coretest.GPU("H100:1"), 0)
	b.Run("serve/last-behind-backfill", serve)
	b.Run("standing", func(b *testing.B) {
		view := l.At(coretest.Noon)
		coretest.ReportMedian(b, func() {
			standing, _ := view.Standing("998")
			_ = view.Reason(standing, ledger.Viewer{})
		})
	})
	b.Run("standings", func(b *testing.B) { coretest.ReportMedian(b, func() { reasonsOf(l.At(coretest.Noon)) }) })
}
