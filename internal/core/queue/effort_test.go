package queue_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

// choosy spells a claim that plainly fits, but whose preferences take more steps than a waiter has in a round.
func choosy() string {
	var requests []string
	for i := range 6 {
		requests = append(requests, fmt.Sprintf("{'name': 'r%d', 'selector': {'quantity': 4, "+
			"'prefer': ['driver >= 570', 'driver >= 560', 'rack != r%[1]d', 'driver < 550']}, "+
			"'resources': {'device': {'names': ['H100', 'A100'], 'quantity': 8}}}", i))
	}
	levels := coretest.Levels(coretest.Level("rack", "fewest", 1))
	return "{" + levels + ", 'requests': [" + strings.Join(requests, ", ") + "]}"
}

func fleetForChoosy(t *testing.T) *coretest.Lab {
	dc := coretest.NewDatacentre(t, 800)
	if !dc.At(coretest.Noon).Place(dc.Request(choosy()), 0, queue.Quick).Unfinished {
		t.Fatal("the claim is too easy for this test")
	}
	return dc.Lab
}

func TestAWaiterWithNoPlanStartsEvenIfItsBestPlacementTakesLongToFind(t *testing.T) {
	t.Parallel()
	l := fleetForChoosy(t)
	l.Book("holder", coretest.Whole("'instance': 'node-00000'"), coretest.Hours(0, 2))
	const ahead = "{'requests': [{'name': 'a', 'selector': {'instance': 'node-00000'}}, {'name': 'b', 'selector': {}}]}"
	for i := range 16 {
		l.AddWaiter(fmt.Sprint("ahead-", i), ahead, 1)
	}
	l.AddWaiter("choosy", choosy(), 1)
	coretest.WantSame(t, l.ServeAll(coretest.Noon), []string{"choosy"})
}

func TestAWaiterGetsItsFirstModelEvenIfItsBestPlacementTakesLongToFind(t *testing.T) {
	t.Parallel()
	l := fleetForChoosy(t)
	all := func(model string, nodes int) string {
		return fmt.Sprintf("{'requests': [{'selector': {'quantity': %d}, 'resources': {'gpu': '%s:8'}}]}", nodes, model)
	}
	l.Book("second", all("A100", 200), coretest.Hours(0, 1))
	l.Book("first", all("H100", 400), coretest.Hours(0, 2))
	l.AddWaiter("choosy", choosy(), 1)
	l.ServeAll(coretest.Noon)
	l.Book("first", all("H100", 400), coretest.Hours(0, 1))
	l.ServeAll(coretest.Noon)

	coretest.WantSame(t, l.ServeAll(coretest.Hour(1)), []string{"choosy"})
	for _, h := range l.Holds["choosy"] {
		coretest.WantSame(t, l.State(h.Instance).Node.Card(h.Devices[0]).Model, "H100")
	}
}
