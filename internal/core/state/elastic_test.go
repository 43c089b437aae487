package state_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

// between spells the requests of a reservation of one H100 card for each part.
func between(least, most int) string {
	const format = "'requests': [{'selector': {'quantity': %d, 'max_quantity': %d}, 'resources': {'gpu': 'H100:1'}}]"
	return fmt.Sprintf(format, least, most)
}

func (f *fleet) expectParts(id string, want int) {
	f.t.Helper()
	if holds := f.state.Ledger().HoldsOf(id); len(holds) != want {
		f.t.Fatalf("%s has %q, want %d parts", id, coretest.Layout(holds), want)
	}
}

func TestAnElasticWaiterPlansForItsLeastAndKeepsThatAsItGrows(t *testing.T) {
	f := newFleet(t, 4, 2)
	f.ask("holder", between(6, 6), ttl("1h"))
	f.ask("elastic", between(2, 8), ttl("1h"), waits)
	f.ask("behind", gpus(1), waits)
	planned := f.state.Queue().Plan("elastic").Holds
	coretest.WantLayout(t, planned, "n1:0 n1:1")

	// The waiter behind has a plan from 13:00, but the one ahead will grow into it.
	coretest.WantSame(t, f.standing("behind").AssuredStart, time.Time{})
	coretest.WantSame(t, f.state.ExpectedStarts(f.now, 0), map[string]time.Time{"elastic": minutes(60)})
	coretest.WantSame(t, f.expectedStarts(), map[string]time.Time{"elastic": minutes(60), "behind": minutes(120)})

	f.advanceTo(minutes(60))
	f.expectParts("elastic", 6)
	coretest.WantSame(t, f.state.Ledger().HoldsOf("elastic")[:2], planned)
	f.advanceTo(minutes(180))
	coretest.WantSame(t, f.lastEvent("behind", api.ActionGranted).At, minutes(120))
}

func TestGrowthLeavesWhatIsKeptForAWaiterAhead(t *testing.T) {
	f := newFleet(t, 4, 2)
	f.ask("small", gpus(2), ttl("30m"))
	f.ask("long", gpus(1), ttl("1h"))
	f.ask("short", gpus(3), ttl("30m"))
	f.ask("ahead", gpus(4), waits)
	f.ask("waiter", between(1, 8), ttl("2h"), waits)
	f.advanceTo(minutes(30))
	f.expectParts("waiter", 2)

	f.must(f.release("waiter"))
	f.ask("too-long", between(1, 8), ttl("2h"))
	f.expectParts("too-long", 2)
	f.must(f.release("too-long"))
	f.ask("in-time", between(1, 8), ttl("30m"))
	f.expectParts("in-time", 5)
	f.advanceTo(minutes(60))
	f.expectParts("ahead", 1)
}

func TestAnElasticWaiterPreemptsOnlyForItsLeast(t *testing.T) {
	f := newFleet(t, 4)
	f.ask("older", gpus(2), preemptible)
	f.ask("newer", gpus(2), preemptible)
	f.ask("urgent", between(1, 4), priority(1), waits)
	f.advanceTo(minutes(10))
	f.expect(api.ActionPreempted, "newer")
	f.expectParts("urgent", 2)
}

func TestAWaiterThatTakesBackItsQuotaDoesNotGrowIntoBorrowing(t *testing.T) {
	f := lending(t)
	f.ask("borrower", gpus(8), in("a"), preemptible)
	f.ask("owner", between(2, 8), in("b"), preemptible, waits)
	f.advanceTo(minutes(10))
	f.expectParts("owner", 4)

	f.must(f.release("owner"))
	f.ask("unopposed", between(2, 8), in("b"), preemptible)
	f.expectParts("unopposed", 8)
}

func TestAnEditMovesTheNumberOfPartsOnlyAsFarAsItsBoundsRequire(t *testing.T) {
	f := newFleet(t, 8)
	f.ask("other", gpus(3))
	f.ask("elastic", between(2, 6), ttl("1h"))
	f.must(f.release("other"))
	f.must(f.renew("elastic", 2*time.Hour))
	f.expectParts("elastic", 5)
	for _, edit := range []struct{ least, most, want int }{{2, 8, 5}, {1, 8, 5}, {6, 8, 6}, {2, 4, 4}, {2, 8, 4}} {
		f.must(f.edit("elastic", between(edit.least, edit.most), ttl("3h")))
		f.expectParts("elastic", edit.want)
	}
	coretest.WantError(t, f.edit("elastic", between(9, 12)), api.Infeasible)
	f.must(f.takeOver("elastic", "successor", between(1, 8)))
	f.expectParts("successor", 4)
	f.must(f.edit("successor", "'requests': [{'selector': {'quantity': 2}, 'resources': {'gpu': 'H100:1'}}]"))
	f.expectParts("successor", 2)

	// A request that an edit adds has its grant then.
	f.must(f.edit("successor", `'requests': [
		{'name': 'added', 'selector': {'max_quantity': 8}, 'resources': {'gpu': 'H100:2'}},
		{'name': 'default', 'selector': {'max_quantity': 8}, 'resources': {'gpu': 'H100:1'}}]`))
	f.expectParts("successor", 5)
}

func TestAnElasticClaimKeepsItsNumberInARepairAndGivesUpDegradedPartsFirst(t *testing.T) {
	f := newFleet(t, 1, 1, 1)
	booked := fmt.Sprintf("'starts_at': '%s', 'ttl': '1h'", minutes(120).Format(time.RFC3339))
	f.ask("elastic", between(1, 8), ttl("1h"))
	f.ask("booking", between(1, 8), booked, "'on_degraded': 'repair'")
	f.server("n3", "H100", 1)
	f.server("n4", "H100", 1)
	f.reload()

	f.server("n0", "H100", 1, "'drain': true")
	f.must(f.do(state.RepairClaim{Claim: f.spec("elastic")}))
	f.expect(api.ActionRepaired, "booking", "elastic")
	f.expectParts("booking", 3)
	f.expectParts("elastic", 3)

	f.server("n1", "H100", 1, "'drain': true")
	f.must(f.edit("elastic", between(1, 2), ttl("1h")))
	coretest.WantLayout(t, f.state.Ledger().HoldsOf("elastic"), "n3:0 n2:0")
}

func TestAnElasticWaiterGrowsInsideAGroup(t *testing.T) {
	f := newFleet(t, 8)
	f.ask("group", "'bundles': [{'GPU/H100/count': 2}, {'GPU/H100/count': 1}]")
	f.ask("first", between(1, 8), "'resource_group': 'group'", ttl("1h"))
	f.expectParts("first", 3)
	f.ask("second", between(1, 8), "'resource_group': 'group'", waits)
	f.advanceTo(minutes(60))
	f.expectParts("second", 3)
}

func TestExpectedStartsComeTrueAndQuotasHoldAmongElasticClaims(t *testing.T) {
	t.Parallel()
	grown := 0
	for _, seed := range seeds(3) {
		b := newBusyFleet(t, seed)
		b.hasNoJobs = true
		for i := range 30 {
			b.step()
			lease := pick(b.random, ttl("10m"), ttl("1h"))
			project := in(pick(b.random, projects...))
			_ = b.try(fmt.Sprint("e", i), append(b.rank(), between(1, 6), project, lease, waits)...) // It may not fit.
			b.checkBounds()
			b.checkNoWaiterCouldStart()
		}
		expected := b.expectedStarts()
		b.events = nil
		b.advanceTo(b.now.Add(48 * time.Hour))
		for id, start := range expected {
			grant := b.lastEvent(id, api.ActionGranted)
			if !grant.At.Equal(start) {
				b.t.Fatalf("%s was told %s, and granted at %s", id, start, grant.At)
			}
			if id[0] == 'e' && len(grant.Object.Claim.Holds) > 1 {
				grown++
			}
		}
	}
	if grown < 5 {
		t.Errorf("only %d waiters grew", grown)
	}
}

func TestTheMostPartsWinOverAPreferredModelButAWaiterKeepsTheModelOfItsPlan(t *testing.T) {
	f := newFleet(t, 2)
	f.server("older", "A100", 4)
	const either = `'requests': [
		{'selector': {'max_quantity': 8}, 'resources': {'device': {'names': ['H100', 'A100']}}}]`
	f.ask("new", either, ttl("2h"))
	coretest.WantLayout(t, f.state.Ledger().HoldsOf("new"), "older:0 older:1 older:2 older:3")

	f.ask("holder", gpus(2), ttl("2h"))
	f.ask("waiter", either, waits)
	f.advanceTo(minutes(120))
	coretest.WantLayout(t, f.state.Ledger().HoldsOf("waiter"), "n0:0 n0:1")
}

func TestAnElasticWaiterGrowsByWholeGroups(t *testing.T) {
	f := newFleet(t)
	for i, cards := range []int{3, 2, 1} {
		f.server(fmt.Sprint("n", i), "H100", cards, coretest.InRack(fmt.Sprint("r", i)))
	}
	f.ask("holder", between(6, 6), ttl("1h"))
	const inPairs = "'topology_levels': [{'attribute': 'rack', 'rule': 'fewest', 'group_size': 2}]"
	f.ask("pairs", between(2, 6), inPairs, ttl("1h"), waits)
	f.advanceTo(minutes(60))
	coretest.WantLayout(t, f.state.Ledger().HoldsOf("pairs"), "n1:0 n1:1 n0:0 n0:1")
}

func TestAForecastCountsItsSearchesAsWork(t *testing.T) {
	const nodes, waiters = 700, 6
	f := newFleet(t, slices.Repeat([]int{1}, nodes)...)
	f.ask("holder", between(nodes, nodes), ttl("1h"))
	for i := range waiters {
		f.ask(fmt.Sprint("w", i), between(nodes/2+1+i, nodes), ttl("1m"), waits)
	}
	const workOfPlainGrants = 12_000 * waiters
	if starts := f.state.ExpectedStarts(f.now, workOfPlainGrants); len(starts) == 0 || len(starts) == waiters {
		t.Errorf("%d of %d waiters have a start", len(starts), waiters)
	}
}
