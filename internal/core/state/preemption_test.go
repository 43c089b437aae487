package state_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

// lending has one server of 8 cards, and two projects that may each hold 4 and borrow 4 more.
func lending(t *testing.T, more ...string) *fleet {
	f := newFleet(t, 8)
	terms := "'quota': {'devices': {'H100': 4}}, 'borrow': {'devices': {'H100': 4}}"
	terms = strings.Join(append(more, terms), ", ")
	f.project("a", terms)
	f.project("b", terms)
	return f
}

func (f *fleet) endOf(id string) time.Time {
	claim, _ := f.state.Get(id)
	return claim.Claim.Window.End
}

func TestOnlyPreemptibleClaimsBorrowAndOnlyUpToTheCeiling(t *testing.T) {
	f := lending(t)
	f.server("more", "H100", 8)
	f.ask("borrowed", gpus(4), in("a"), preemptible)
	f.ask("own", gpus(3), in("a"))
	coretest.WantError(t, f.try("past-ceiling", gpus(2), in("a"), preemptible), api.OverQuota, "may borrow is 8 cards")
	f.must(f.release("borrowed"))
	coretest.WantError(t, f.try("past-quota", gpus(2), in("a")), api.OverQuota, "the quota is 4 cards", "may borrow")
	f.ask("again", gpus(2), in("a"), preemptible)
	coretest.WantError(t, f.edit("again", gpus(2)), api.OverQuota)
	f.must(f.edit("again", gpus(1)))
}

func TestAVictimEndsAfterItsGraceAndItsMinimumRunTime(t *testing.T) {
	for terms, end := range map[string]time.Time{
		"":                                    minutes(12),
		"'grace': '5m', 'min_runtime': '30m'": minutes(30),
		"'grace': '0s'":                       minutes(10),
	} {
		f := newFleet(t, 1)
		f.project("sweeps", terms)
		f.ask("victim", gpus(1), in("sweeps"), preemptible)
		f.advanceTo(minutes(10))
		f.ask("urgent", gpus(1), priority(1), waits)
		notice := f.lastEvent("victim", api.ActionPreempted).Object.Claim
		coretest.WantSame(t, []time.Time{notice.PreemptedAt, notice.Window.End}, []time.Time{minutes(10), end})
		f.advanceTo(minutes(60))
		last := f.events[len(f.events)-2:]
		actions := []api.Action{last[0].Action, last[1].Action}
		coretest.WantSame(t, actions, []api.Action{api.ActionExpired, api.ActionGranted})
		coretest.WantSame(t, last[1].At, end)
	}
}

func TestNothingIsPreemptedForAWaiterThatCannotUseIt(t *testing.T) {
	for name, waiter := range map[string][]string{
		"equal priority":         {gpus(1), waits},
		"gives up in the grace":  {gpus(1), priority(1), "'wait': '2m'"},
		"needs the rest too":     {gpus(3), priority(1), waits},
		"gets the rest too late": {gpus(2), priority(1), "'wait': '50m'"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, 3)
			f.ask("sweep", gpus(1), preemptible)
			f.ask("timed", gpus(1), ttl("1h"), priority(-5))
			f.ask("endless", gpus(1), priority(-5))
			f.ask("waiter", waiter...)
			f.advanceTo(minutes(49))
			f.expect(api.ActionPreempted)
		})
	}
}

func TestVictimsAreBorrowersFirstThenTheLowestPriorityThenTheNewest(t *testing.T) {
	f := newFleet(t, 5)
	f.project("over", "'quota': {'devices': {'H100': 1}}, 'borrow': {'devices': {'H100': 4}}")
	for i, claim := range [][]string{
		{"within", in("over"), priority(2)}, {"borrowed", in("over"), priority(2)},
		{"lowest", priority(-1)}, {"older"}, {"newer"},
	} {
		f.advanceTo(minutes(i))
		f.ask(claim[0], append(claim[1:], gpus(1), preemptible)...)
	}
	for i := range 5 {
		f.ask(fmt.Sprint("urgent-", i), gpus(1), priority(3), waits)
	}
	f.expect(api.ActionPreempted, "borrowed", "lowest", "newer", "older", "within")
}

func TestAWholeServerIsFreedWithNoVictimElsewhere(t *testing.T) {
	f := newFleet(t, 4, 4, 4)
	for i := range 12 {
		f.advanceTo(minutes(i))
		request := fmt.Sprintf("'requests': [{'selector': {'instance': 'n%d'}, 'resources': {'gpu': 1}}]", i%3)
		f.ask(fmt.Sprint("c", i), request, map[bool]string{true: preemptible}[i != 2])
	}
	f.ask("urgent", gpus(4), priority(1), waits)
	f.expect(api.ActionPreempted, "c10", "c7", "c4", "c1")
}

func TestAProjectTakesBackWhatIsBorrowedAndNoMoreFromFarBackInTheQueue(t *testing.T) {
	f := lending(t, "'max_priority': 10")
	for i := range 8 {
		f.advanceTo(minutes(i))
		f.ask(fmt.Sprint("a", i), gpus(1), in("a"), preemptible, priority(5), ttl("8h"))
	}
	for i := range 40 {
		f.ask(fmt.Sprint("a-waits-", i), gpus(1), in("a"), preemptible, priority(5), ttl("8h"), waits)
	}
	f.ask("b-own", gpus(3), in("b"), waits)
	f.ask("b-last", gpus(1), in("b"), waits)
	f.ask("b-borrows", gpus(1), in("b"), preemptible, waits)
	f.advanceTo(minutes(60))
	f.expect(api.ActionPreempted, "a7", "a6", "a5", "a4")
	f.expect(api.ActionGranted, "b-own", "b-last")
}

func TestAWaiterMayPreemptItsOwnProjectsClaimsForTheirQuota(t *testing.T) {
	f := newFleet(t, 2, 2)
	f.project("team", "'quota': {'devices': {'H100': 2}}")
	f.ask("sweep", gpus(2), in("team"), preemptible)
	onOtherNode := "'requests': [{'selector': {'instance': 'n1'}, 'resources': {'gpu': 1}}]"
	f.ask("urgent", onOtherNode, in("team"), priority(1), waits)
	f.advanceTo(minutes(2))
	f.expect(api.ActionPreempted, "sweep")
	f.expect(api.ActionGranted, "urgent")
}

func TestNobodyElseGetsAVictimsHardwareUnlessAHigherPriorityComes(t *testing.T) {
	f := lending(t)
	f.project("c", "")
	f.ask("kept", gpus(4), in("a"))
	f.ask("borrowed", gpus(4), in("a"), preemptible)
	f.ask("earlier", gpus(4), in("a"), preemptible, waits)
	f.ask("owner", gpus(4), in("b"), waits)
	f.ask("later", gpus(4), in("c"), waits)

	withHigher := f.fork()
	withHigher.ask("higher", gpus(4), in("c"), priority(1), waits)
	withHigher.advanceTo(minutes(2))
	withHigher.expect(api.ActionGranted, "higher")

	f.must(f.release("borrowed"))
	f.expect(api.ActionGranted, "owner")
}

func TestAVictimCannotStayLonger(t *testing.T) {
	f := newFleet(t, 1)
	f.ask("victim", gpus(1), preemptible, ttl("1h"))
	f.ask("urgent", gpus(1), priority(1), waits)
	f.must(f.release("urgent"))
	for _, err := range []error{
		f.renew("victim", time.Hour), f.keepAlive("victim"), f.edit("victim", gpus(1), preemptible),
		f.edit("victim", gpus(1), preemptible, ttl("2h")), f.edit("victim", gpus(1), ttl("1h")),
	} {
		coretest.WantError(t, err, api.Conflict, "pre-empted")
	}
	f.must(f.edit("victim", gpus(1), preemptible, ttl("30m"), "'labels': {'a': 'b'}"))
	f.must(f.renew("victim", time.Minute))
	coretest.WantSame(t, f.endOf("victim"), minutes(2))
}

func TestAJobWithAShortLeaseIsPreemptedWithItsWholeGrace(t *testing.T) {
	f := newFleet(t, 1, 1)
	f.ask("older", gpus(1), preemptible, ttl("30s"))
	f.ask("newer", gpus(1), preemptible, ttl("30s"))
	f.advanceTo(noon.Add(10 * time.Second))
	f.must(f.keepAlive("older"))
	f.must(f.keepAlive("newer"))
	f.ask("urgent", gpus(1), priority(1), waits)
	for seconds := 20; seconds <= 130; seconds += 10 {
		f.advanceTo(noon.Add(time.Duration(seconds) * time.Second))
		f.must(f.keepAlive("older"))
	}
	f.expect(api.ActionPreempted, "newer")
	coretest.WantSame(t, f.lastEvent("urgent", api.ActionGranted).At, noon.Add(130*time.Second))
}

func TestAPreemptibleBookingIsCalledOffAndAClaimEndsOnlyWhenABookingNeedsIt(t *testing.T) {
	tomorrow := "'starts_at': '" + minutes(24*60).Format(time.RFC3339) + "', " + ttl("1h")
	f := newFleet(t, 1)
	f.ask("booking", gpus(1), tomorrow, preemptible)
	f.ask("urgent", gpus(1), priority(1), "'wait': '1h'")
	f.advanceTo(minutes(2))
	f.expect(api.ActionExpired, "booking")
	f.expect(api.ActionGranted, "urgent")

	f = newFleet(t, 1)
	f.ask("sweep", gpus(1), preemptible)
	f.ask("urgent", gpus(1), tomorrow, priority(1), waits)
	f.expect(api.ActionGranted, "urgent")
	coretest.WantSame(t, f.endOf("sweep"), minutes(24*60))
}

func TestWhatIsInsideAPreemptedGroupEndsWithItAsPreempted(t *testing.T) {
	f := newFleet(t, 2)
	f.ask("group", "'bundles': [{'GPU/H100/count': 2}]", preemptible)
	f.ask("low", gpus(2), "'resource_group': 'group'", preemptible)
	f.ask("high", gpus(1), "'resource_group': 'group'", priority(1), waits)
	f.advanceTo(minutes(2))
	f.ask("urgent", gpus(1), priority(1), waits)
	f.advanceTo(minutes(4))
	f.expect(api.ActionPreempted, "low", "group")
	f.expect(api.ActionGranted, "high", "urgent")
	coretest.WantSame(t, f.lastEvent("high", api.ActionExpired).Object.Claim.PreemptedAt, minutes(2))
}

func TestAWaiterFarBackPreemptsNothingIfHardwareComesFreeAsSoon(t *testing.T) {
	f := newFleet(t, 8, 8, 8, 1)
	for i := range 3 {
		f.ask(fmt.Sprint("brief-", i), gpus(8), ttl("1m"))
	}
	f.ask("sweep", gpus(1), preemptible)
	for i := range 20 {
		f.ask(fmt.Sprint("urgent-", i), gpus(1), priority(1), waits)
	}
	f.advanceTo(minutes(1))
	f.expect(api.ActionPreempted)
	coretest.WantSame(t, len(f.with(api.ActionGranted)), 20)
}

func TestAWaiterPreemptsAgainOnlyIfItHasLostWhatItPreemptedFor(t *testing.T) {
	f := newFleet(t, 1, 1)
	f.project("sweeps", "'min_runtime': '30m'")
	f.ask("old", gpus(1), in("sweeps"), preemptible)
	f.advanceTo(minutes(60))
	f.ask("new", gpus(1), in("sweeps"), preemptible)
	f.ask("urgent", gpus(1), priority(1), waits)
	f.project("sweeps", "'min_runtime': '30m', 'weight': 2")
	f.expect(api.ActionPreempted, "new")

	onItsNode := "'requests': [{'selector': {'instance': 'n1'}, 'resources': {'gpu': 1}}]"
	f.ask("higher", onItsNode, priority(9), ttl("5h"), waits)
	f.expect(api.ActionPreempted, "new", "old")
}

func TestABookingThatWillBorrowIsPreemptedBeforeItBegins(t *testing.T) {
	f := lending(t)
	f.ask("own", gpus(4), in("a"))
	f.ask("booking", gpus(4), in("a"), preemptible, "'starts_at': '"+minutes(10).Format(time.RFC3339)+"'", ttl("20h"))
	f.ask("owner", gpus(4), in("b"), ttl("1h"), waits)
	f.advanceTo(minutes(2))
	f.expect(api.ActionGranted, "owner")
}

func TestAVictimRunsOnWhileItsWaiterMustWaitForAnotherClaim(t *testing.T) {
	f := newFleet(t, 2)
	f.ask("firm", gpus(1), ttl("10h"))
	f.ask("victim", gpus(1), preemptible)
	f.ask("urgent", gpus(2), priority(1), waits)
	coretest.WantSame(t, f.endOf("victim"), minutes(600))

	f.must(f.release("victim"))
	coretest.WantError(t, f.try("brief", gpus(1), ttl("1m")), api.Busy, `"urgent"`)
}

func TestUnderFairTheNextWaiterPreemptsNothingIfHardwareComesFreeAsSoon(t *testing.T) {
	f := newFleet(t, 1, 1)
	f.orderFairly()
	f.project("light", "")
	f.ask("brief", gpus(1), ttl("1m"))
	f.ask("sweep", gpus(1), preemptible, priority(-1))
	f.ask("planned", gpus(1), ttl("5h"), waits)
	f.ask("next", gpus(1), in("light"), waits)
	f.advanceTo(minutes(1))
	f.expect(api.ActionGranted, "next")
}

func TestAWaiterThatCannotStartShieldsNoBorrower(t *testing.T) {
	f := lending(t)
	f.ask("own", gpus(4), in("a"))
	f.ask("borrowed", gpus(4), in("a"), preemptible)
	f.ask("hopeless", gpus(8), waits)
	f.ask("owner", gpus(4), in("b"), waits)
	f.advanceTo(minutes(2))
	f.expect(api.ActionGranted, "owner")
}

func TestARefusalSaysWhenAWaitMayPreempt(t *testing.T) {
	const advice = "With a wait that outlasts their grace"
	f := newFleet(t, 1)
	f.ask("sweep", gpus(1), preemptible)
	coretest.WantError(t, f.try("urgent", gpus(1), priority(1)), api.Busy, advice)
	if err := f.try("equal", gpus(1)); strings.Contains(err.Error(), advice) {
		t.Errorf("a claim that may pre-empt nothing is told: %v", err)
	}
}

func TestAChangePassesNoWaiterByAPriorityThatTheCallerCouldNotGive(t *testing.T) {
	f := newFleet(t, 8)
	f.project("a", "'max_priority': 50")
	f.ask("urgent", gpus(1), in("a"), priority(50), ttl("10m"))
	f.ask("waiter", gpus(8), priority(40), waits)
	f.must(f.fork().renew("urgent", time.Hour))

	f.project("a", "'max_priority': 0")
	coretest.WantError(t, f.renew("urgent", time.Hour), api.Busy, "waiter")
	coretest.WantError(t, f.edit("urgent", gpus(8), in("a"), priority(50), ttl("2h")), api.Busy, "waiter")
	f.must(f.edit("urgent", gpus(2), in("a"), priority(50), ttl("10m")))
}

func TestAWaiterTakesWhatIsKeptForABorrowerEvenIfNoVictimCouldEndAsSoon(t *testing.T) {
	f := newFleet(t, 4, 4)
	f.project("over", "'quota': {'devices': {'H100': 3}}, 'borrow': {'devices': {'H100': 3}}, 'grace': '15m'")
	on := func(node string, cards int) string {
		return fmt.Sprintf("'requests': [{'selector': {'instance': '%s'}, 'resources': {'gpu': %d}}]", node, cards)
	}
	f.ask("short", on("n0", 2), ttl("10m"))
	f.ask("long", on("n0", 2), in("over"), preemptible, ttl("5h"))
	f.ask("medium", on("n1", 2), in("over"), preemptible, ttl("30m"))
	f.ask("borrower", gpus(4), in("over"), preemptible, ttl("5h"), waits)
	f.ask("earlier", gpus(1), ttl("2h"), waits)
	f.advanceTo(minutes(5))
	f.ask("later", gpus(1), ttl("2h"), waits)
	f.expect(api.ActionGranted, "earlier", "later")
	coretest.WantSame(t, f.lastEvent("earlier", api.ActionGranted).At, minutes(0))
}

// The first waiter must leave the second alone, the third need not, and the first is ahead of the third.
func TestThePlansOfAProjectStayWithinItsQuotaWhenOneThatPreemptsIsOvertaken(t *testing.T) {
	f := &busyFleet{fleet: newFleet(t, 4, 2)}
	f.project("a", "'grace': '30m'")
	f.project("b", "")
	f.project("c", "'quota': {'devices': {'H100': 4}}")
	f.ask("holder", onInstance("n0", 4), ttl("30m"))
	f.ask("victim", gpus(2), in("a"), preemptible, priority(-1))
	f.ask("first", onInstance("n0", 1), in("c"), priority(1), waits)
	f.ask("second", onInstance("n1", 2), in("c"), waits)
	f.expect(api.ActionPreempted, "victim")
	f.ask("third", onInstance("n0", 2), in("c"), priority(1), waits)
	f.checkBounds()
}
