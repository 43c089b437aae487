package state_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

const (
	oneBundle = "'bundles': [{'GPU/H100/count': 4}]"
	inGroup   = "'resource_group': 'group'"
)

// notices lists the events with an action by their claims and their minutes after noon, as in "job@30 job@90".
func (f *fleet) notices(action api.Action) string {
	var all []string
	for _, event := range f.events {
		if event.Action == action {
			all = append(all, fmt.Sprint(event.Object.ID, "@", event.At.Sub(noon).Minutes()))
		}
	}
	return strings.Join(all, " ")
}

func (f *fleet) setExpiryNotice(length string) {
	f.project(api.DefaultProject, "'expiry_notice': '"+length+"'")
}

func TestWhenALeaseIsToldThatItIsExpiring(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		play func(f *fleet)
		want string
	}{
		"a long lease":     {func(f *fleet) { f.ask("job", gpus(1), ttl("5h")) }, "job@240"},
		"a one-hour lease": {func(f *fleet) { f.ask("job", gpus(1), ttl("1h")) }, "job@30"},
		"no end":           {func(f *fleet) { f.ask("job", gpus(1)) }, ""},
		"a short booking":  {func(f *fleet) { f.ask("job", gpus(1), startsAt(120)) }, "job@150"},
		"a waiter": {func(f *fleet) {
			f.ask("first", gpus(8), ttl("3h"))
			f.ask("job", gpus(1), ttl("20m"), waits)
		}, "first@120 job@190"},
		"a renewal before the notice": {func(f *fleet) {
			f.ask("job", gpus(1), ttl("2h"))
			f.advanceTo(minutes(30))
			f.must(f.renew("job", 0))
		}, "job@90"},
		"a short renewal after the notice": {func(f *fleet) {
			f.ask("job", gpus(1), ttl("2h"))
			f.advanceTo(minutes(110))
			f.must(f.renew("job", 40*time.Minute))
		}, "job@60 job@130"},
		"a renewal and an edit that keep the end": {func(f *fleet) {
			f.ask("job", gpus(1), ttl("2h"))
			f.advanceTo(minutes(70))
			f.must(f.renew("job", time.Minute))
			f.must(f.edit("job", gpus(2), ttl("2h")))
			f.must(f.takeOver("job", "successor", gpus(2), ttl("2h")))
		}, "job@60"},
		"an edit that shortens the lease": {func(f *fleet) {
			f.ask("job", gpus(1), ttl("9h"))
			f.advanceTo(minutes(100))
			f.must(f.edit("job", gpus(1), ttl("2h")))
		}, "job@110"},
		"a running job, until it is killed": {func(f *fleet) {
			f.ask("job", gpus(1), ttl("64m"))
			for minute := 0; minute <= 160; minute += 16 {
				f.advanceTo(minutes(minute))
				f.must(f.keepAlive("job"))
			}
		}, "job@192"},
		"a pre-empted group": {func(f *fleet) {
			f.project(api.DefaultProject, "'grace': '2h'")
			f.ask("group", oneBundle, ttl("9h"), preemptible)
			f.ask("inner", gpus(1), inGroup)
			f.ask("urgent", gpus(8), priority(1), waits)
			f.expect(api.ActionPreempted, "group")
		}, ""},
		"reservations inside a renewed group": {func(f *fleet) {
			f.ask("group", oneBundle, ttl("3h"))
			f.ask("open", gpus(1), inGroup)
			f.ask("short", gpus(1), inGroup, ttl("2h"))
			f.advanceTo(minutes(130))
			f.must(f.renew("group", 0))
		}, "short@60 group@120 open@120 group@250 open@250"},
		"no expiry_notice": {func(f *fleet) {
			f.ask("job", gpus(1), ttl("2h"))
			f.setExpiryNotice("0s")
		}, ""},
		"a shorter expiry_notice": {func(f *fleet) {
			f.ask("told", gpus(1), ttl("2h"))
			f.ask("job", gpus(1), ttl("5h"))
			f.advanceTo(minutes(70))
			f.setExpiryNotice("10m")
		}, "told@60 job@290"},
		"a longer expiry_notice, whose time has passed": {func(f *fleet) {
			f.ask("job", gpus(1), ttl("5h"))
			f.advanceTo(minutes(100))
			f.setExpiryNotice("4h")
		}, "job@100"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, restarts := range []bool{false, true} {
				f := newFleet(t, 8)
				test.play(f)
				if restarts {
					f.reload()
				}
				f.advanceTo(minutes(24 * 60))
				coretest.WantSame(t, f.notices(api.ActionExpiring), test.want)
			}
		})
	}
}

func TestANoticeLeavesTheQueueAndItsExpectedStartsAlone(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 8)
	f.ask("job", gpus(8), ttl("2h"))
	f.ask("waiter", gpus(8), waits)
	before := f.state.Clone()
	f.advanceTo(minutes(61))

	coretest.WantSame(t, f.lastEvent("job", api.ActionExpiring).Reason,
		"Its lease ends in 1h, at "+minutes(120).Format(time.RFC3339)+".")
	if !f.state.HasCourseOf(before) || f.state.Queue().Plan("waiter") != before.Queue().Plan("waiter") {
		t.Error("the notice has changed the course of the queue")
	}
}

func TestAClaimIsToldOnceOfEachNewProblem(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 4)
	f.ask("job", gpus(2))
	f.ask("other", gpus(1))
	for _, step := range []struct {
		name string
		do   func()
		// want has a phrase of the one notice, or is empty for none.
		want string
	}{
		{"a free card", func() { f.down("n0", 3) }, ""},
		{"a card", func() { f.down("n0", 0) }, `GPU card 0 of "n0" was marked down`},
		{"the same card", func() { f.down("n0", 0) }, ""},
		{"an edit", func() { f.must(f.edit("job", gpus(2), ttl("9h"))) }, ""},
		{"a second card", func() { f.down("n0", 0, 1) }, `GPU card 1 of "n0" was marked down`},
		{"a rename", func() { f.must(f.rename("n0", "z")) }, ""},
		{"its end", func() { f.up("n0") }, ""},
		{"the first card again", func() { f.down("n0", 0) }, `GPU card 0 of "z" was marked down`},
		{"a release", func() { f.must(f.release("other")) }, ""},
		{"a maintenance after the lease", func() { f.maintain("pdu", minutes(600), "1h", "") }, ""},
		{"which moves into it", func() { f.maintain("pdu", minutes(60), "1h", "") }, `The instance "z" is due for`},
		{"and within it", func() { f.maintain("pdu", minutes(90), "1h", "") }, ""},
		{"a drain", func() { f.server("n0", "H100", 4, "'drain': true") }, `The instance "n0" is drained.`},
		{"the whole instance", func() { f.down("n0") }, `The instance "n0" was marked down`},
		{"a card of it", func() { f.down("n0", 1) }, ""},
	} {
		f.events = nil
		f.reload()
		step.do()
		told, reason := f.with(api.ActionDegraded), f.lastEvent("job", api.ActionDegraded).Reason
		if len(told) != min(len(step.want), 1) || !strings.HasPrefix(reason, step.want) {
			t.Errorf("%s: %v were told %q, want %q", step.name, told, reason, step.want)
		}
	}
}

func TestABookingIsDegradedWhenItBeginsOnAnUncleanedInstance(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		start     int
		meanwhile func(f *fleet)
		want      string
	}{
		"as the last holder leaves": {60, func(*fleet) {}, "booking@60"},
		"later":                     {90, func(*fleet) {}, "booking@90"},
		"after a restart":           {90, (*fleet).reload, "booking@90"},
		"after a rename":            {90, func(f *fleet) { f.must(f.rename("b0", "z")) }, "booking@90"},
		"once it is ready":          {90, func(f *fleet) { f.must(f.ready("b0", "")) }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newLab(t, 1, "0s")
			f.ask("first", board, ttl("1h"))
			f.ask("booking", board, startsAt(test.start))
			f.advanceTo(minutes(70))
			test.meanwhile(f)
			f.advanceTo(minutes(300))
			coretest.WantSame(t, f.notices(api.ActionDegraded), test.want)
			coretest.WantSame(t, f.notices(api.ActionExpiring), fmt.Sprint("first@30 booking@", test.start+30))
		})
	}
}

// problemsByClaim has the problems of each granted claim, other than those that need its demand.
func (f *fleet) problemsByClaim() map[string][]api.PartProblem {
	all := map[string][]api.PartProblem{}
	for claim := range f.state.Ledger().Claims() {
		all[claim.ID] = f.state.Problems(claim.ID, nil, f.now)
	}
	return all
}

// checkNoticesSince compares the events of one step with the problems that readers saw before it and see now.
func (f *fleet) checkNoticesSince(before map[string][]api.PartProblem, events []state.Event) {
	for id, problems := range f.problemsByClaim() {
		has := func(action api.Action) bool {
			isIt := func(e state.Event) bool { return e.Action == action && e.Object.ID == id }
			return slices.ContainsFunc(events, isIt)
		}
		had, existed := before[id]
		isNew := func(p api.PartProblem) bool {
			isSame := func(old api.PartProblem) bool { return old.Instance == p.Instance && old.Cause == p.Cause }
			return !slices.ContainsFunc(had, isSame)
		}
		if existed && slices.ContainsFunc(problems, isNew) && !has(api.ActionDegraded) {
			f.t.Fatalf("%s was not told of %v", id, problems)
		}
		if existed && slices.Equal(had, problems) && has(api.ActionDegraded) && !has(api.ActionRepaired) {
			f.t.Fatalf("%s was told again of %v", id, problems)
		}
	}
}

// checkExpiringNotices checks that each lease which ran out was told so once, and returns how many did.
func (f *fleet) checkExpiringNotices() int {
	told := map[string][]time.Time{}
	ranOut := 0
	for _, event := range f.events {
		id, claim := event.Object.ID, event.Object.Claim
		if event.Action == api.ActionExpiring {
			told[id] = append(told[id], claim.NoticedEnd)
		}
		hasBegun := claim.Window.End.After(claim.Window.Start)
		if event.Action != api.ActionExpired || !claim.PreemptedAt.IsZero() || !hasBegun {
			continue
		}
		ranOut++
		ends := told[id]
		if len(ends) == 0 || !ends[len(ends)-1].Equal(event.At) || len(slices.Compact(slices.Clone(ends))) < len(ends) {
			f.t.Fatalf("%s expired at %s, and was told of the ends %v", id, event.At, ends)
		}
	}
	return ranOut
}

func TestRandomHistoriesGiveEachNoticeOnceAndInOrder(t *testing.T) {
	t.Parallel()
	degraded, ranOut := 0, 0
	for _, seed := range seeds(6) {
		f := newFailingFleet(t, seed)
		f.keepsIdentities = true
		for range stepsInAHistory {
			before, count := f.problemsByClaim(), len(f.events)
			f.step()
			f.advanceTo(f.now)
			f.checkNoticesSince(before, f.events[count:])
		}
		if !slices.IsSortedFunc(f.events, func(a, b state.Event) int { return a.At.Compare(b.At) }) {
			f.t.Fatalf("the times of the events go backwards")
		}
		degraded += len(f.with(api.ActionDegraded))
		ranOut += f.checkExpiringNotices()
	}
	if degraded < 20 || ranOut < 20 {
		t.Errorf("only %d claims were degraded, and %d ran out", degraded, ranOut)
	}
}
