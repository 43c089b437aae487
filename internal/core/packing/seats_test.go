package packing_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/packing"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestSeatsAddNothingToTheCostOfANode(t *testing.T) {
	const withSeats = "'devices': [{'model': 'H100', 'count': 2}, {'class': 'CUSTOM', 'model': 'matlab', 'count': 20}]"
	l := coretest.NewLab(t, coretest.H100Server("plain", 2), coretest.Server("seats", withSeats))
	for _, name := range []string{"plain", "seats"} {
		l.Reserve("{'requests': [{'selector': {'instance': '" + name + "'}, 'resources': {'gpu': 1, 'cpu': 60}}]}")
	}
	l.Reserve(coretest.Portion("'device': {'class': 'CUSTOM', 'name': 'matlab'}"))
	scorer := packing.NewScorer(l.Mix())
	plain, seats := l.State("plain"), l.State("seats")
	coretest.WantSame(t, scorer.Cost(seats.Node, &seats.Free), scorer.Cost(plain.Node, &plain.Free))
}
