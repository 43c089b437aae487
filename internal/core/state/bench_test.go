package state_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

// crowd fills some servers of four models, books 500 cards, and queues 2,000 waiters of ten projects.
func crowd(b *testing.B, variant string, servers int) *fleet {
	random := rand.New(rand.NewPCG(1, 0))
	models := []string{"H100", "H100", "A100", "L4", "T4"}
	f := newFleet(b)
	if variant == "fair" {
		f.orderFairly()
	}
	for i := range 10 {
		quota := "'quota': {'devices': {'H100': 400, 'A100': 200, 'L4': 200, 'T4': 200}}"
		f.project(fmt.Sprint("p", i), map[bool]string{true: quota}[i < 3])
	}
	for i := range servers {
		f.server(fmt.Sprintf("n%04d", i), models[i%len(models)], 8, fmt.Sprintf("'attributes': {'rack': 'r%d'}", i/40))
	}
	claims := 0
	ask := func(cards, nodes int, fields ...string) {
		request := fmt.Sprintf("'requests': [{'selector': {'quantity': %d}, 'resources': {'gpu': '%s:%d', 'cpu': %d}}]",
			nodes, pick(random, models...), cards, cards*pick(random, 1, 1, 2))
		fields = append(fields, request, in(fmt.Sprint("p", random.IntN(10))))
		fields = append(fields, ttl(fmt.Sprint(30+random.IntN(1400), "m")))
		if variant == "preemption" {
			fields = append(fields, priority(pick(random, -1, 0, 0, 0, 0, 0, 0, 0, 0, 1)))
			fields = append(fields, pick(random, "", "", preemptible))
		}
		claims++
		claim := f.newClaim(fmt.Sprint("c", claims), fields...)
		if f.do(state.CreateClaim{Object: claim, Detached: true}) == nil {
			f.objects = append(f.objects, claim)
		}
	}
	for i := range servers * 36 / 10 {
		if i < servers*24/10 {
			ask(pick(random, 1, 1, 2, 2, 4, 8), 1)
		} else {
			ask(1, 1) // These fill the gaps.
		}
	}
	for range 500 {
		ask(1, 1, "'starts_at': '"+minutes(1500+random.IntN(4000)).Format(time.RFC3339)+"'")
	}
	for f.state.Queue().Len() < 2000 {
		if f.state.Queue().Len()%40 == 39 {
			ask(8, pick(random, 2, 4, 8, 16), "'wait': '30d'", pick(random, "", "'colocate_by': 'rack'"))
		} else {
			ask(pick(random, 1, 1, 1, 2, 2, 4, 8), 1, "'wait': '30d'")
		}
	}
	return f
}

// BenchmarkBusyQueue times the rules alone. Package throughput has the same through a server.
func BenchmarkBusyQueue(b *testing.B) {
	for _, variant := range []string{"arrival", "fair", "preemption"} {
		b.Run(variant, func(b *testing.B) {
			f := crowd(b, variant, 1000)
			random := rand.New(rand.NewPCG(2, 0))
			b.Run("expected-starts", func(b *testing.B) {
				for b.Loop() {
					b.ReportMetric(float64(len(f.expectedStarts())), "known")
				}
			})
			b.Run("release", func(b *testing.B) {
				holders := slices.Collect(f.state.Ledger().Claims())
				coretest.ReportMedian(b, func() {
					holder, _ := f.state.Get(holders[random.IntN(len(holders))].ID)
					released := fleet{t: b, state: f.state.Clone(), now: f.now}
					f.must(released.do(state.Delete{Object: holder}))
				})
			})
		})
	}
}

// BenchmarkCardDown compares the marking of one card with a grant, on 10,000 nodes with 2,000 waiters.
func BenchmarkCardDown(b *testing.B) {
	f := crowd(b, "arrival", 10_000)
	f.server("spare", "A10G", 8)
	random := rand.New(rand.NewPCG(2, 0))
	on := func(command state.Command) {
		changed := fleet{t: b, state: f.state.Clone(), now: f.now}
		f.must(changed.do(command))
	}
	grant := f.newClaim("grant", "'requests': [{'resources': {'gpu': 'A10G:1'}}]", ttl("1h"))
	b.Run("grant", func(b *testing.B) {
		coretest.ReportMedian(b, func() { on(state.CreateClaim{Object: grant}) })
	})
	b.Run("down", func(b *testing.B) {
		coretest.ReportMedian(b, func() {
			request := api.DownRequest{Reason: "Xid 79", Cards: []api.CardRef{{Index: random.IntN(8)}}}
			on(state.MarkDown{ID: fmt.Sprintf("n%04d", random.IntN(10_000)), Request: request})
		})
	})
}
