package throughput_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

const (
	waiting   = 1000
	handovers = 100
	// holdTime is how long each client keeps the node. It makes the run last longer
	// than one long poll, so that polls end and begin during the measurement.
	holdTime = 150 * time.Millisecond
)

// BenchmarkHandover is the time from asking for a release until the next waiter's
// client has its grant, while 1,000 clients or more wait with long polls.
func BenchmarkHandover(b *testing.B) {
	program := dibstest.Build(b)
	for _, engine := range []dibstest.Engine{dibstest.SQLite, dibstest.Postgres} {
		b.Run(fmt.Sprintf("%s/waiting=%d", engine, waiting), func(b *testing.B) {
			var waits []time.Duration
			for b.Loop() {
				server := program.Serve(b, engine.Database(b))
				waits = append(waits, handOver(b, connectTo(b, server))...)
				server.Kill()
			}
			report(b, percentileMillis(waits, 50), "p50-ms")
			report(b, percentileMillis(waits, 99), "p99-ms")
		})
	}
}

// handOver passes one node from waiter to waiter, and returns how long each handover took.
func handOver(b *testing.B, c *client.Client) (waits []time.Duration) {
	addNodes(b, c, 1)
	holder, err := client.Create(b.Context(), c, dibstest.GPUs("H100:8"))
	check(b, err)
	var polling sync.WaitGroup
	defer polling.Wait()
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	granted := make(chan api.Reservation, waiting+handovers)
	failed := make(chan error, waiting+handovers)
	for range waiting + handovers {
		pending, err := client.Create(ctx, c, dibstest.GPUs("H100:8", dibstest.TTL("1h"), dibstest.Waiting("1h")))
		check(b, err)
		polling.Go(func() {
			if r, err := client.Await(ctx, c, pending, nil); err != nil {
				failed <- err
			} else {
				granted <- r
			}
		})
	}
	for range handovers {
		time.Sleep(holdTime)
		start := time.Now()
		check(b, client.Release[api.Reservation](ctx, c, holder.ID, ""))
		select {
		case holder = <-granted:
			waits = append(waits, time.Since(start))
		case err := <-failed:
			b.Fatal(err)
		}
	}
	return waits
}
