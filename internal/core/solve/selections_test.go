package solve_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

const (
	oneCard       = "'resources': {'gpu': '1', 'cpu': 4}"
	wholeInstance = ""
)

// narrowSelectors spell a selector for a node of a [coretest.Datacentre], or for its rack.
var narrowSelectors = map[string]func(node int) string{
	"instance":        func(node int) string { return fmt.Sprintf("'instance': 'node-%05d'", node) },
	"rack":            func(node int) string { return inRack(fmt.Sprint("r", node/20)) },
	"where @instance": func(node int) string { return fmt.Sprintf("'where': ['@instance == node-%05d']", node) },
	"serial": func(node int) string {
		return fmt.Sprintf("'type': 'server', 'attributes': {'serial': 'S%d'}", node)
	},
	"where in": func(node int) string {
		return fmt.Sprintf("'where': ['fabric != roce', 'serial in (S%d, S%d)']", node, node+1)
	},
}

func request(name, selector, resources string) string {
	if resources == wholeInstance {
		return fmt.Sprintf("{'name': '%s', 'selector': {%s}}", name, selector)
	}
	return fmt.Sprintf("{'name': '%s', 'selector': {%s}, %s}", name, selector, resources)
}

// requestsFor spells one request for each of the nodes 0, 2, 4 and so on.
func requestsFor(count int, selector func(node int) string, resources string) []string {
	requests := make([]string, count)
	for i := range requests {
		requests[i] = request(fmt.Sprintf("for-%04d", 2*i), selector(2*i), resources)
	}
	return requests
}

func reservation(strategy string, requests ...string) string {
	return fmt.Sprintf("{'strategy': '%s', 'requests': [%s]}", strategy, strings.Join(requests, ", "))
}

var (
	datacentreOnce sync.Once
	datacentre     *ledger.Ledger
)

// newFleet is a datacentre of 2,000 nodes on which nothing is held.
func newFleet(t *testing.T) *coretest.Lab {
	datacentreOnce.Do(func() { datacentre = coretest.NewDatacentre(t, 2000).Ledger })
	l := coretest.NewLab(t)
	l.Ledger = datacentre.Clone()
	return l
}

// stepsPerPartOrNode is far above what placing takes for each part and each node, and far below their product.
const stepsPerPartOrNode = 400

func TestWorkGrowsWithThePartsPlusTheNodes(t *testing.T) {
	const parts = 256
	for name, selector := range narrowSelectors {
		for _, resources := range []string{oneCard, wholeInstance} {
			l := newFleet(t)
			r := l.Request(reservation("PACK", requestsFor(parts, selector, resources)...))
			for _, strategy := range []demand.Strategy{demand.Pack, demand.Spread, demand.StrictSpread, demand.None} {
				r.Demand.Strategy = strategy
				steps := solve.NewBudget(stepsPerPartOrNode * (parts + 2000))
				attempt := scheduler.New(l.Ledger, r, steps).Place()
				if attempt.Outcome != solve.Fits || steps.Exhausted() {
					t.Fatalf("by %s, %s, %s: no placement after %d steps", name, strategy, resources, steps.Used())
				}
				if err := l.Verify(r, attempt.Holds); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
}

func TestARefusalNamesTheOneRequestOfManyThatDoesNotFit(t *testing.T) {
	for _, name := range []string{"instance", "serial", "where @instance"} {
		l := newFleet(t)
		l.Book("holder", coretest.Whole("'instance': 'node-00500'"), coretest.Hours(0, 3))
		claim := reservation("PACK", requestsFor(1000, narrowSelectors[name], oneCard)...)
		l.IsBusy("many", claim, coretest.Hours(0, 1), `Request "for-0500"`, `"node-00500"`, "holder", "It fits from")
	}
}

func TestARefusalNamesTheRequestsThatCompeteForOneInstance(t *testing.T) {
	l := newFleet(t)
	l.Hold("holder", reservation("PACK", request("main", "'instance': 'node-00500'", oneCard)))
	requests := requestsFor(1000, narrowSelectors["instance"], oneCard)
	requests = append(requests, request("large", "'instance': 'node-00500'", "'resources': {'gpu': '7'}"))
	l.Refuses("many", reservation("PACK", requests...), api.Busy, `"for-0500"`, `"large"`, `"node-00500"`, "holder")
	l.Refuses("many", reservation("STRICT_PACK", requests...), api.Infeasible, "STRICT_PACK")
}

func TestManyRacksCanBeOverQuota(t *testing.T) {
	l := newFleet(t)
	l.Limit("{'devices': {'H100': 1000, 'A100': 8000, 'L4': 8000}}")
	l.Refuses("many", reservation("PACK", requestsFor(1000, narrowSelectors["rack"], wholeInstance)...), api.OverQuota)
}

func TestBroadRequestsLeaveNamedInstancesToTheirRequests(t *testing.T) {
	l := newFleet(t)
	named := requestsFor(1000, narrowSelectors["instance"], wholeInstance)
	withOthers := func(quantity int) string {
		others := request("others", fmt.Sprintf("'type': 'server', 'quantity': %d", quantity), wholeInstance)
		return reservation("PACK", append([]string{others}, named...)...)
	}
	l.Refuses("many", withOthers(1001), api.Infeasible)
	l.Hold("many", withOthers(1000))
}

func TestManyNarrowSelectorsCanBeEditedAndRenewed(t *testing.T) {
	l := newFleet(t)
	byInstance := narrowSelectors["instance"]
	first := l.Book("many", reservation("PACK", requestsFor(200, byInstance, oneCard)...), coretest.Hours(0, 1))
	grown := reservation("PACK", requestsFor(1000, byInstance, oneCard)...)
	holds := l.Book("many", grown, coretest.Hours(0, 1))
	wantLayout(t, holds[:200], layout(first))
	wantLayout(t, l.Book("many", grown, coretest.Hours(0, 2)), layout(holds))

	nextDoor := func(node int) string { return byInstance(node + 1) }
	moved := l.Book("many", reservation("PACK", requestsFor(1000, nextDoor, oneCard)...), coretest.Hours(0, 2))
	coretest.WantSame(t, moved[999].Instance, "node-01999")
}

func TestAWaiterWithManyNarrowSelectorsIsPlannedAndGranted(t *testing.T) {
	for _, end := range []int{3, 0} {
		l := newFleet(t)
		l.Book("holder", coretest.Whole("'instance': 'node-00500'"), coretest.Hours(0, end))
		l.AddWaiter("many", reservation("PACK", requestsFor(1000, narrowSelectors["serial"], wholeInstance)...), 1)
		l.ServeAll(noon)
		plan := l.Queue.Plan("many")
		coretest.WantSame(t, len(plan.Holds), 1000)
		coretest.WantSame(t, plan.Assured, end > 0)
		l.Drop("holder")
		coretest.WantSame(t, l.ServeAll(noon), []string{"many"})
	}
}

// TestSelectionsAreDecidedAsTheWholeIs draws a few requests for overlapping nodes, which are searched all together.
// With enough other requests beside them, they are searched selection by selection, and must get the same answer.
func TestSelectionsAreDecidedAsTheWholeIs(t *testing.T) {
	const nodes = 6
	fleet := coretest.NewLab(t)
	for i := range nodes {
		fleet.Put(server(fmt.Sprint("n", i), cards([]string{"H100", "A100"}[i%2], 3)))
	}
	var others []string
	for i := range solve.SmallClaim {
		name := fmt.Sprint("other-", i)
		fleet.Put(server(name))
		others = append(others, request(name, "'instance': '"+name+"'", "'resources': {'cpu': 1}"))
	}

	random := rand.New(rand.NewPCG(1, 2))
	verdicts := map[api.Code]int{}
	for range 300 {
		l := fleet.Fork()
		if random.IntN(2) == 0 {
			l.Limit(fmt.Sprintf("{'devices': {'H100': %d, 'A100': 9}}", 2+random.IntN(5)))
		}
		var few []string
		for i := range 4 + random.IntN(4) {
			first := random.IntN(nodes)
			selector := fmt.Sprintf("'where': ['@instance in (n%d, n%d)']", first, (first+random.IntN(3))%nodes)
			resources := fmt.Sprintf("'resources': {'gpu': '%d'}", 1+random.IntN(3))
			few = append(few, request(fmt.Sprint("part-", i), selector, resources))
		}
		strategy := []string{"PACK", "SPREAD", "STRICT_SPREAD", "None"}[random.IntN(4)]
		want := coretest.CodeOf(l.Try("claim", l.Request(reservation(strategy, few...))))
		got := coretest.CodeOf(l.Try("claim", l.Request(reservation(strategy, slices.Concat(few, others)...))))
		if got != want {
			t.Fatalf("got %q, want %q for %s", got, want, reservation(strategy, few...))
		}
		verdicts[got]++
	}
	if verdicts[""] < 30 || verdicts[api.Infeasible] < 30 || verdicts[api.OverQuota] < 10 {
		t.Errorf("the verdicts are too alike to show much: %v", verdicts)
	}
}

// BenchmarkNarrowSelectors places claims whose requests each select other nodes, on 10,000 nodes.
func BenchmarkNarrowSelectors(b *testing.B) {
	l := coretest.NewDatacentre(b, 10_000).Lab
	for _, name := range []string{"instance", "serial", "rack"} {
		for _, parts := range []int{256, api.MaxParts} {
			b.Run(fmt.Sprintf("%s/%d-requests", name, parts), func(b *testing.B) {
				r := l.Request(reservation("PACK", requestsFor(parts, narrowSelectors[name], oneCard)...))
				coretest.ReportMedian(b, func() {
					if _, refusal := l.PlaceFully(r); refusal != nil {
						b.Fatal(refusal)
					}
				})
			})
		}
	}
}
