package arrange_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

// BenchmarkTopology places gangs on 10,000 nodes in 500 racks and 8 spines. Each rack has its own share of nodes
// held, whole or in part, so that about half of the nodes are idle. The gangs vary in size and in what they ask for.
func BenchmarkTopology(b *testing.B) {
	dc := coretest.NewDatacentre(b, 10_000)
	var busy float64
	for i, instance := range dc.Instances {
		if i%20 == 0 {
			busy = dc.Random.Float64()
		}
		if dc.Random.Float64() < busy {
			resources := []string{"", ", 'resources': {'gpu': 1}", ", 'resources': {'gpu': 4}"}[i%3]
			dc.Reserve(fmt.Sprintf("{'requests': [{'selector': {'instance': '%s'}%s}]}", instance.Name, resources))
		}
	}
	spineThenRack := []string{level("spine", "same"), level("rack", "fewest")}
	fewest := []string{level("spine", "fewest"), level("rack", "fewest")}
	anyNode := []string{"{'selector': {'quantity': %d}}", "{'selector': {'quantity': %d}, 'resources': {'gpu': 8}}"}
	h100s := []string{
		"{'selector': {'quantity': %d}, 'resources': {'gpu': 'H100:8', 'cpu': 64}}",
		"{'selector': {'quantity': %d, 'where': ['driver >= 550']}, 'resources': {'gpu': 'H100:8'}}",
	}
	preferring := []string{"{'selector': {'quantity': %d, 'prefer': ['driver >= 560', 'driver >= 570']}}"}
	withHead := []string{"{'name': 'head', 'resources': {'cpu': 8}}, {'name': 'workers', " + h100s[0][1:]}

	for _, c := range []struct {
		name             string
		nodes            int
		levels, requests []string
	}{
		{"one-spine", 512, spineThenRack, anyNode},
		{"fewest-spines", 512, fewest, slices.Concat(anyNode, h100s)},
		{"with-a-head", 512, fewest, withHead},
		{"groups-of-8", 512, []string{fewest[0], coretest.Level("rack", "fewest", 8)}, slices.Concat(anyNode, h100s)},
		{"distinct-racks", 256, []string{fewest[0], level("rack", "distinct")}, anyNode},
		{"two-preferences", 512, fewest, preferring},
		{"fewest-spines", 4096, fewest, anyNode},
		{"one-rack", 16, []string{level("rack", "same")}, slices.Concat(anyNode, h100s)},
	} {
		var requests []ledger.Request
		for _, nodes := range []int{c.nodes, c.nodes - 8} {
			for _, request := range c.requests {
				text := "{" + coretest.Levels(c.levels...) + ", 'requests': [" + fmt.Sprintf(request, nodes) + "]}"
				requests = append(requests, dc.Request(text))
			}
		}
		b.Run(fmt.Sprint(c.name, "/nodes=", c.nodes), func(b *testing.B) {
			racks := 0
			for i := 0; b.Loop(); i++ {
				r := requests[i%len(requests)]
				holds, refusal := dc.PlaceFully(r)
				if refusal != nil {
					b.Fatal(refusal)
				}
				if i == 0 {
					racks = slices.Max(domainCounts(dc.Lab, r.Demand.Topology, holds))
				}
			}
			b.ReportMetric(float64(racks), "racks")
		})
	}
}
