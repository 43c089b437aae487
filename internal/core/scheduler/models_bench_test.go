package scheduler_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

// BenchmarkModelChoice decides requests that choose a model on 10,000 nodes, where every L4 node has a card taken.
func BenchmarkModelChoice(b *testing.B) {
	dc := coretest.NewDatacentre(b, 10_000)
	for _, instance := range dc.Instances {
		if instance.Cards[0].Model == "L4" {
			dc.Reserve(onCards(instance.Name, "'name': 'L4'"))
		}
	}
	anyEight := "{'requests': [{'selector': {'quantity': 512}, 'resources': {'gpu': 8}}]}"
	for _, c := range []struct{ name, claim string }{
		{"name", claimOf(asks("x", 1, "'name': 'H100', 'quantity': 8"))},
		{"first of names", claimOf(asks("x", 1, "'names': ['H100', 'L4'], 'quantity': 8"))},
		{"second of names", claimOf(asks("x", 1, "'names': ['L4', 'H100'], 'quantity': 8"))},
		{"min_memory", claimOf(asks("x", 1, "'min_memory': '40Gi', 'quantity': 8"))},
		{"gang by name", claimOf(asks("x", 512, "'name': 'H100', 'quantity': 8"))},
		{"gang by names", claimOf(asks("x", 512, "'names': ['L4', 'H100'], 'quantity': 8"))},
		{"gang under same_model", withSameModel(anyEight)},
		{"100 requests", manyRequests(100, true)},
	} {
		b.Run(c.name, func(b *testing.B) {
			r := dc.Request(c.claim)
			var steps *solve.Budget
			for b.Loop() {
				steps = solve.Unlimited()
				if scheduler.New(dc.Ledger, r, steps).Place().Outcome != solve.Fits {
					b.Fatal("refused")
				}
			}
			b.ReportMetric(float64(steps.Used()), "steps")
		})
	}
}
