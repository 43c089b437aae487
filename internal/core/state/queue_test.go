package state_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestAWaiterIsGrantedWhenRoomComesThoughNobodyLooksUntilItsWaitIsOver(t *testing.T) {
	f := newFleet(t, 1)
	f.ask("holder", gpus(1), ttl("5m"))
	f.ask("waiter", gpus(1), ttl("10m"), "'wait': '20m'")
	f.ask("late", gpus(1), "'wait': '12m'")
	f.advanceTo(minutes(26))

	coretest.WantSame(t, f.lastEvent("holder", api.ActionExpired).At, minutes(5))
	coretest.WantSame(t, f.lastEvent("waiter", api.ActionGranted).At, minutes(5))
	coretest.WantSame(t, f.lastEvent("late", api.ActionDeleted).At, minutes(12))
	coretest.WantSame(t, f.lastEvent("waiter", api.ActionExpired).At, minutes(15))
}

func TestNoMoreIsKeptForAProjectsWaitersThanItMayHold(t *testing.T) {
	wholeServer := "'requests': [{'selector': {'type': 'server'}}]"
	for _, wanted := range []string{gpus(8), "'requests': [{'resources': {'gpu': 8}}]", wholeServer} {
		f := newFleet(t)
		f.project("small", "'quota': {'devices': {'H100': 8}}")
		for i := range 20 {
			name := fmt.Sprint("n", i)
			f.server(name, "H100", 8)
			f.ask("on-"+name, "'requests': [{'selector': {'instance': '"+name+"'}, 'resources': {'gpu': 1}}]")
		}
		for i := range 20 {
			f.ask(fmt.Sprint("waiter-", i), wanted, in("small"), waits)
		}
		granted := 0
		for f.try(fmt.Sprint("other-", granted), gpus(1)) == nil {
			granted++
		}
		coretest.WantSame(t, granted, 19*7)
	}
}

func TestTheFirstWaiterForSomeHardwareIsNotPassedHoweverManyWaitForOther(t *testing.T) {
	f := newFleet(t, 8)
	f.server("a100", "A100", 8)
	f.ask("all-a100", "'requests': [{'resources': {'gpu': 'A100:8'}}]", ttl("1h"))
	f.ask("holder", gpus(4), ttl("1h"))
	for i := range 150 {
		request := fmt.Sprintf("'requests': [{'resources': {'gpu': 'A100:%d', 'cpu': %d}}]", 1+i%8, 1+i/10)
		f.ask(fmt.Sprint("a100-", i), request, ttl("1h"), waits)
	}
	f.ask("large", gpus(8), waits)
	coretest.WantSame(t, f.standing("large").Position, 1)
	coretest.WantError(t, f.try("later", gpus(1)), api.Busy, `"large"`)
}

func TestWaitersThatTheirQuotaHoldsBackDoNotCountInThePositionsOfOtherProjects(t *testing.T) {
	f := newFleet(t, 2)
	f.project("small", "'quota': {'devices': {'H100': 1}}")
	f.ask("holder", gpus(2), ttl("1h"))
	for i := range 300 {
		f.ask(fmt.Sprint("small-", i), gpus(1), in("small"), waits)
	}
	f.ask("other", gpus(1), waits)
	coretest.WantSame(t, []int{f.standing("other").Position, f.standing("small-299").Position}, []int{2, 300})
	f.advanceTo(minutes(60))
	f.expect(api.ActionGranted, "small-0", "other")
}

func TestEveryWaiterHasTheStartThatItGetsAndNoneIfItGivesUpFirst(t *testing.T) {
	f := newFleet(t, 1)
	f.ask("holder", gpus(1), ttl("5m"))
	want := map[string]time.Time{}
	for i := range 40 {
		name := fmt.Sprint("waiter-", i)
		f.ask(name, gpus(1), ttl("5m"), waits)
		f.ask(fmt.Sprint("hasty-", i), gpus(1), ttl("5m"), "'wait': '1m'")
		want[name] = minutes(5 + 5*i)
	}
	f.ask("endless", gpus(1), waits)
	f.ask("behind-endless", gpus(1), waits)
	want["endless"] = minutes(205)
	coretest.WantSame(t, f.expectedStarts(), want)
}

func TestALargeWaiterIsNotStarvedByItsOwnProjectsSmallClaimsUnderAQuota(t *testing.T) {
	f := newFleet(t, 8, 8)
	f.project("team", "'quota': {'devices': {'H100': 8}}")
	f.ask("small", gpus(1), in("team"), ttl("1h"))
	f.ask("large", gpus(8), in("team"), ttl("1h"), waits)
	coretest.WantError(t, f.try("too-long", gpus(1), in("team"), ttl("2h")), api.Busy, `"large"`)
	f.ask("short", gpus(1), in("team"), ttl("1h"))
	f.advanceTo(minutes(60))
	f.expect(api.ActionGranted, "large")
}

func TestAWaitersCoresStandInTheWayOfNoRenewalWhileOthersAreIdle(t *testing.T) {
	f := newFleet(t, 1)
	f.ask("service", "'requests': [{'resources': {'cpu': 4}}]", ttl("30m"))
	f.ask("holder", gpus(1), ttl("1h"))
	f.ask("waiter", "'requests': [{'resources': {'gpu': 1, 'cpu': 8}}]", waits)
	f.must(f.renew("service", 3*time.Hour))
}

func TestHigherPriorityGoesFirstAndTakesWhatIsKeptForLower(t *testing.T) {
	f := newFleet(t, 4)
	f.ask("holder", gpus(3), ttl("1h"))
	f.ask("first", gpus(4), ttl("1h"), waits)
	f.ask("low", gpus(4), ttl("1h"), waits, priority(-1))
	f.ask("high", gpus(4), ttl("1h"), waits, priority(5))
	coretest.WantError(t, f.try("equal", gpus(1), ttl("90m"), priority(5)), api.Busy, `"high"`)
	f.ask("higher", gpus(1), ttl("90m"), priority(6))
	want := map[string]time.Time{"high": minutes(90), "first": minutes(150), "low": minutes(210)}
	coretest.WantSame(t, f.expectedStarts(), want)
}

func TestMaxPriorityBoundsEveryoneAndItsAbsenceOnlyMembers(t *testing.T) {
	f := newFleet(t, 8)
	f.project("plain", "")
	f.project("trusted", "'max_priority': 10")
	asMember := func(project string, level int) error {
		claim := f.newClaim(fmt.Sprint(project, level), gpus(1), priority(level), waits)
		return f.doAs(state.CreateClaim{Object: claim}, state.Context{Caller: ledger.Viewer{Project: project}})
	}
	coretest.WantError(t, asMember("plain", 1), api.OverQuota, "at most 0")
	coretest.WantError(t, asMember("trusted", 11), api.OverQuota, "max_priority of 10")
	coretest.WantError(t, f.try("admin", gpus(1), in("trusted"), priority(11)), api.OverQuota, "max_priority of 10")
	f.must(asMember("trusted", 10))
	f.ask("unbounded", gpus(1), in("plain"), priority(100))

	f.ask("edited", gpus(1), in("trusted"), priority(10))
	coretest.WantError(t, f.edit("edited", gpus(1), priority(11)), api.OverQuota)
	f.project("trusted", "'max_priority': 0")
	f.must(f.edit("edited", gpus(2), priority(10)))
}

func TestUnderFairTheProjectThatHasHadLeastForItsWeightGoesNext(t *testing.T) {
	f := newFleet(t, 1)
	f.orderFairly()
	f.project("heavy", "'weight': 3")
	f.project("light", "")
	f.ask("past", gpus(1), in("heavy"), ttl("6h"))
	for i := range 20 {
		f.ask(fmt.Sprint("heavy-", i), gpus(1), in("heavy"), ttl("1h"), waits)
	}
	for i := range 4 {
		f.ask(fmt.Sprint("light-", i), gpus(1), in("light"), ttl("59m"), waits)
	}
	coretest.WantSame(t, f.standing("light-0").Position, 1)
	f.advanceTo(minutes(13 * 60))
	// After 6 hours at a weight of 3, the other project is owed 2 hours, and then one in four.
	f.expect(api.ActionGranted,
		"light-0", "light-1", "light-2", "heavy-0", "heavy-1", "heavy-2", "light-3", "heavy-3")
}

func TestPastUseDecaysByItsHalfLife(t *testing.T) {
	for halfLife, next := range map[string]string{"7d": "of-recent", "1h": "of-old"} {
		f := newFleet(t, 1)
		put[api.Settings](f, api.SettingsName, "'queue_order': 'fair', 'usage_half_life': '"+halfLife+"'")
		f.project("old", "")
		f.project("recent", "")
		f.ask("long-ago", gpus(1), in("old"), ttl("10h"))
		f.advanceTo(minutes(20 * 60))
		f.ask("just-now", gpus(1), in("recent"), ttl("1h"))
		f.ask("of-recent", gpus(1), in("recent"), waits)
		f.ask("of-old", gpus(1), in("old"), waits)
		f.reload()
		f.advanceTo(minutes(21 * 60))
		f.expect(api.ActionGranted, next)
	}
}

func TestUnderFairALargeWaiterKeepsItsTurnOnceHardwareIsCollectedForIt(t *testing.T) {
	f := newFleet(t, 4)
	f.orderFairly()
	f.project("large", "")
	f.project("newcomer", "")
	for i := range 4 {
		f.ask(fmt.Sprint("holder-", i), gpus(1), in("large"))
	}
	f.ask("waiter", gpus(4), in("large"), waits)
	f.must(f.release("holder-0"))
	f.ask("small", gpus(1), in("newcomer"), waits)
	for i := range 3 {
		f.must(f.release(fmt.Sprint("holder-", i+1)))
	}
	f.expect(api.ActionGranted, "waiter")
}

func TestAJobIsKeptAliveUnlessItWasLentAWaitersHardware(t *testing.T) {
	f := newFleet(t, 4)
	f.ask("running", gpus(1), ttl("1m"))
	f.ask("holder", gpus(2), ttl("2m"))
	f.ask("waiter", gpus(3), waits)
	f.must(f.keepAlive("running"))
	f.ask("lent", gpus(1), ttl("1m"))

	f.advanceTo(noon.Add(50 * time.Second))
	f.must(f.keepAlive("running"))
	f.must(f.keepAlive("lent"))
	f.advanceTo(noon.Add(100 * time.Second))
	f.must(f.keepAlive("running"))
	coretest.WantError(t, f.keepAlive("lent"), api.Busy, `"waiter"`)
	f.advanceTo(minutes(2))
	f.expect(api.ActionGranted, "waiter")
}

func TestAJobThatFairShareLetGoFirstIsNotStoppedByAnEarlierWaiter(t *testing.T) {
	f := newFleet(t, 1)
	f.orderFairly()
	f.project("light", "")
	f.ask("holder", gpus(1), ttl("1h"))
	f.ask("earlier", gpus(1), waits)
	f.ask("job", gpus(1), in("light"), ttl("1m"), waits)
	for seconds := 3600; seconds < 3800; seconds += 20 {
		f.advanceTo(noon.Add(time.Duration(seconds) * time.Second))
		f.must(f.keepAlive("job"))
	}
}

func TestUnderFairANewcomerIsNextWhateverHardwareTheOthersWaitFor(t *testing.T) {
	for _, wanted := range []string{
		"'requests': [{'selector': {'type': 'server'}}]", "'requests': [{'resources': {'cpu': 16}}]", gpus(3),
	} {
		f := newFleet(t, 4)
		f.orderFairly()
		f.project("newcomer", "")
		for i := range 30 {
			f.ask(fmt.Sprint("hog-", i), wanted, ttl("1h"), "'wait': '3d'")
		}
		f.advanceTo(minutes(90))
		f.ask("first", wanted, in("newcomer"), ttl("1h"), waits)
		coretest.WantSame(t, f.expectedStarts()["first"], minutes(120))
	}
}

func TestAWaiterThatLacksOneQuotaLeavesThoseThatLackAnotherTheirPlans(t *testing.T) {
	f := newFleet(t, 8)
	f.server("a100", "A100", 8)
	f.project("team", "'quota': {'devices': {'H100': 4, 'A100': 1}}")
	oneA100 := "'requests': [{'resources': {'gpu': 'A100:1'}}]"
	f.ask("endless", oneA100, in("team"))
	f.ask("stuck", oneA100, in("team"), waits)
	f.ask("small", gpus(1), in("team"), ttl("20m"))
	f.ask("large", gpus(4), in("team"), waits)
	coretest.WantError(t, f.try("later", gpus(1), in("team"), ttl("30m")), api.Busy, `"large"`)
}

func TestBookingsThatWaitForNextWeekLeaveTodaysWaitersTheirPlans(t *testing.T) {
	f := newFleet(t, 4)
	nextWeek := "'starts_at': '" + minutes(7*24*60).Format(time.RFC3339) + "'"
	for i := range 20 {
		f.ask(fmt.Sprint("booking-", i), gpus(4), nextWeek, ttl("1h"), waits)
	}
	f.ask("small", gpus(1), ttl("20m"))
	f.ask("large", gpus(4), ttl("1h"), waits)
	coretest.WantError(t, f.try("later", gpus(1), ttl("30m")), api.Busy, `"large"`)
}

func TestBehindARunningJobAStartIsExpectedOnlyAtItsMaxTTL(t *testing.T) {
	for terms, want := range map[string]time.Time{"": {}, "'max_ttl': '3h'": minutes(180)} {
		f := newFleet(t, 1)
		f.project("jobs", terms)
		f.ask("job", gpus(1), in("jobs"), ttl("2m"))
		f.must(f.keepAlive("job"))
		f.ask("waiter", gpus(1), waits)
		coretest.WantSame(t, f.expectedStarts()["waiter"], want)
	}
}

func TestNothingIsKeptForAWaiterThatGivesUpBeforeItCouldStart(t *testing.T) {
	f := newFleet(t, 8)
	f.ask("holder", gpus(6), ttl("1h"))
	f.ask("waiter", gpus(8), ttl("5h"), "'wait': '10m'")
	f.must(f.renew("holder", 2*time.Hour))
	f.ask("long", gpus(1), ttl("8h"))
	f.ask("short", gpus(1), ttl("5m"))

	// Once early releases bring its start within its wait, the hardware is kept.
	f.must(f.release("long"))
	f.must(f.release("holder"))
	coretest.WantError(t, f.try("late", gpus(1), ttl("1h")), api.Busy, "waiter")
	f.advanceTo(minutes(6))
	f.expect(api.ActionGranted, "waiter")
}
