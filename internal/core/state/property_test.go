package state_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/verify"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

// seeds is the seeds of one property. They are new ones, and many more, if DIBS_TEST_SOAK is set.
// DIBS_TEST_SEED repeats one.
func seeds(count uint64) []uint64 {
	var first uint64
	if seed, err := strconv.ParseUint(os.Getenv("DIBS_TEST_SEED"), 10, 64); err == nil {
		return []uint64{seed}
	}
	if os.Getenv("DIBS_TEST_SOAK") != "" {
		first, count = rand.Uint64N(1<<40), 20*count
	}
	all := make([]uint64, count)
	for i := range all {
		all[i] = first + uint64(i)
	}
	return all
}

// busyFleet is a small fleet on which random people ask for far more than there is.
type busyFleet struct {
	*fleet
	random *rand.Rand
	claims []string
	// hasNoJobs leaves out keep-alives, since forecasts count on those going on.
	hasNoJobs bool
	// keepsIdentities leaves out renames and take-overs, for a model that goes by names and ids.
	keepsIdentities bool
	// unused counts the victims whose waiter has no start left once the queue is served.
	unused int
}

var projects = []string{"a", "b", "c"}

func pick[T any](random *rand.Rand, among ...T) T { return among[random.IntN(len(among))] }

// logged names the seed in every failure, and lists what has happened.
type logged struct {
	*testing.T
	seed  uint64
	fleet **fleet
}

func (l logged) Fatalf(format string, args ...any) {
	l.Helper()
	if f := *l.fleet; f != nil {
		l.Log(strings.Join(describe(f.events[max(len(f.events)-40, 0):]), "\n"))
		for _, standing := range f.state.QueueAt(f.now).Standings() {
			if w, p := standing.Waiter, f.state.Queue().Plan(standing.Waiter.ID); p != nil {
				l.Logf("%s of %s, priority %d, ttl %s: %s from %s, assured %t, firm %t, pre-empts %t",
					w.ID, w.Project, w.Priority(), w.Demand.Lease.TTL, coretest.Layout(p.Holds),
					p.Start.Format(time.TimeOnly), p.Assured, !p.FirmSince.IsZero(), p.Preempts)
			}
		}
		l.Log(f.state.Settings().QueueOrder)
	}
	l.T.Fatalf("seed %d: %s", l.seed, fmt.Sprintf(format, args...))
}

func newBusyFleet(t *testing.T, seed uint64) *busyFleet {
	b := &busyFleet{random: rand.New(rand.NewPCG(seed, 0))}
	b.fleet = newFleet(logged{t, seed, &b.fleet})
	for i := range 1 + b.random.IntN(4) {
		b.server(fmt.Sprint("n", i), pick(b.random, "H100", "H100", "A100"), pick(b.random, 2, 4, 4), b.anyRack())
	}
	if b.random.IntN(3) == 0 {
		b.licences("flexlm", 3)
	}
	for _, name := range projects {
		terms := pick(b.random, "'grace': '0s'", "'grace': '2m'", "'grace': '5m', 'min_runtime': '20m'")
		terms += pick(b.random, "", ", 'weight': 3")
		terms += pick(b.random, "", ", 'quota': {'devices': {'H100': 4, 'A100': 2}}",
			", 'quota': {'devices': {'H100': 2, 'A100': 1}}, 'borrow': {'devices': {'H100': 6, 'A100': 4}}",
			", 'quota': {'devices': {'H100': 1}, 'cpu': 8}, 'borrow': {'devices': {'H100': 16}, 'cpu': 16}",
			", 'quota': {'instances_by_type': {'server': 1}, 'devices': {'H100': 4, 'A100': 4, 'matlab': 2}}, "+
				"'borrow': {'instances_by_type': {'server': 1}, 'devices': {'H100': 4, 'matlab': 1}}")
		b.project(name, terms)
	}
	if b.random.IntN(2) == 0 {
		b.orderFairly()
	}
	return b
}

func (b *busyFleet) anyRack() string { return rack(pick(b.random, "r1", "r2")) }

func (b *busyFleet) hardware() string {
	if b.random.IntN(3) == 0 {
		return b.hardwareWithChoices()
	}
	cards := pick(b.random, 1, 1, 1, 2, 2, 4)
	switch b.random.IntN(11) {
	case 0:
		return "'requests': [{'selector': {'type': 'server'}}]"
	case 1:
		return fmt.Sprintf("'requests': [{'selector': {'quantity': 2}, 'resources': {'gpu': %d}}]", cards)
	case 2:
		return "'bundles': [{'GPU/H100/count': 0.5}, {'CPU': 6000}], 'strategy': 'STRICT_SPREAD'"
	case 3:
		return fmt.Sprintf("'requests': [{'resources': {'gpu': %d, 'cpu': %d}}]", cards, pick(b.random, 2, 10))
	case 4:
		return fmt.Sprintf("'requests': [{'resources': {'gpu': 'A100:%d'}}]", cards)
	case 5:
		return onInstance(b.spec("n0").Name, 1)
	default:
		return gpus(cards)
	}
}

// hardwareWithChoices combines conditions, choices of models, ranges of quantities, topologies and seats.
func (b *busyFleet) hardwareWithChoices() string {
	switch b.random.IntN(12) {
	case 0:
		return seats(pick(b.random, 1, 2))
	case 1:
		const byIndex = "'requests': [{'selector': {'instance': '%s'}, " +
			"'resources': {'device': {'names': ['H100', 'A100'], 'indices': [%d]}}}]"
		return fmt.Sprintf(byIndex, b.spec("n0").Name, b.random.IntN(2))
	}

	size := pick(b.random, 1, 1, 2)
	selector := fmt.Sprintf("'type': 'server', 'quantity': %d, 'max_quantity': %d", size, size*pick(b.random, 1, 2, 3))
	selector += pick(b.random, "", "", ", 'where': ['rack != r2']", ", 'prefer': ['rack == r2']")
	resources := pick(b.random, "",
		", 'resources': {'gpu': 1}",
		", 'resources': {'gpu': 'H100:1', 'cpu': 2}",
		", 'resources': {'device': {'names': ['H100', 'A100']}}",
		", 'resources': {'device': {'names': ['A100', 'H100'], 'quantity': 2}}",
		", 'resources': {'device': {'min_memory': '40Gi'}}")
	requests := "{'name': 'default', 'selector': {" + selector + "}" + resources + "}"
	rules := pick(b.random, "", "", ", 'same_model': true")
	rules += pick(b.random, "", "", ", "+byRack(pick(b.random, "same", "fewest", "distinct"), pick(b.random, 1, size)))
	if b.random.IntN(6) == 0 {
		requests += ", " + oneSeat("seat")
	}
	return "'requests': [" + requests + "]" + rules
}

func (b *busyFleet) rank() []string {
	return []string{pick(b.random, "", preemptible), priority(pick(b.random, -1, 0, 0, 0, 1))}
}

// step may let some time pass, and then acts.
func (b *busyFleet) step() {
	if b.random.IntN(3) == 0 {
		b.now = b.now.Add(time.Duration(b.random.IntN(15)) * time.Minute)
	}
	b.act()
}

// act does one thing that people do.
func (b *busyFleet) act() {
	random := b.random
	if len(b.claims) == 0 || random.IntN(10) < 7 {
		name := fmt.Sprint("c", len(b.objects))
		lease := pick(random, ttl("10m"), ttl("30m"), ttl("1h"), ttl("3h"), "")
		if random.IntN(12) == 0 {
			lease = fmt.Sprintf("'starts_at': '%s', %s", b.now.Add(time.Hour).Format(time.RFC3339), ttl("1h"))
		}
		wait := pick(random, "", "'wait': '20m'", "'wait': '3h'", waits, waits)
		hardware := b.hardware()
		if random.IntN(12) == 0 {
			hardware = onInstance(b.spec("n0").Name, 1)
		}
		if b.try(name, append(b.rank(), hardware, in(pick(random, projects...)), lease, wait)...) == nil {
			b.claims = append(b.claims, name)
		}
		return
	}
	// Any of these may be refused.
	id := pick(random, b.claims...)
	switch random.IntN(12) {
	case 0:
		_ = b.renew(id, 40*time.Minute)
	case 1, 2:
		if !b.hasNoJobs {
			_ = b.keepAlive(id)
		}
	case 3:
		if b.spec(id).Kind == api.KindReservation {
			hardware := pick(random, gpus(1+random.IntN(2)), b.hardwareWithChoices())
			_ = b.edit(id, append(b.rank(), hardware, ttl("2h"))...)
		}
	case 4:
		cards := b.spec("n0").Instance.Cards
		b.server("n0", cards[0].Model, len(cards), b.anyRack(), fmt.Sprint("'drain': ", random.IntN(2) == 0))
	case 5:
		b.project(api.DefaultProject, "") // That has every plan made afresh.
	case 6:
		if !b.keepsIdentities {
			b.takeOverAtRandom(id)
		}
	case 7:
		// These names put the instance at different places among the others.
		if !b.keepsIdentities {
			b.must(b.rename("n0", pick(random, "n0", "first", "n1.5", "z")))
		}
	default:
		_ = b.release(id)
	}
}

// takeOverAtRandom takes over a reservation, if it is still there, and may change it.
func (b *busyFleet) takeOverAtRandom(id string) {
	successor := fmt.Sprint("c", len(b.objects))
	hardware := pick(b.random, gpus(1+b.random.IntN(2)), b.hardwareWithChoices())
	fields := append(b.rank(), hardware, pick(b.random, ttl("1h"), ttl("3h")), waits)
	if b.takeOver(id, successor, fields...) == nil {
		b.claims = append(b.claims, successor)
	}
}

func describe(events []state.Event) []string {
	var lines []string
	for _, event := range events {
		c := event.Object.Claim
		lines = append(lines, fmt.Sprintf("%s %s %s of %s %s, priority %d, pre-emptible %t, until %s: %s %v",
			event.At.Format(time.DateTime), event.Action, event.Object.ID, event.Object.Project, event.For, c.Priority,
			c.Preemptible, c.Window.End.Format(time.DateTime), coretest.Layout(c.Holds), coresOf(c.Holds)))
	}
	return lines
}

func coresOf(holds []api.Hold) []int {
	var cores []int
	for _, h := range holds {
		cores = append(cores, h.Cores...)
	}
	return cores
}

const stepsInAHistory = 120

func TestWithNoOutsideChangeEveryExpectedStartComesTrue(t *testing.T) {
	t.Parallel()
	starts, longest := 0, 0
	for _, seed := range seeds(15) {
		b := newBusyFleet(t, seed)
		b.hasNoJobs = true
		for range 4 {
			for range stepsInAHistory / 4 {
				b.step()
			}
			b.advanceTo(b.now)
			expected := b.expectedStarts()
			starts, longest = starts+len(expected), max(longest, b.state.Queue().Len())

			left := b.fork()
			left.events = nil
			for left.state.Queue().Len() > 0 {
				left.reload()
				left.advanceTo(left.now.Add(time.Duration(1+b.random.IntN(400)) * time.Minute))
			}
			for waiter := range b.state.Queue().All() {
				if got := left.lastEvent(waiter.ID, api.ActionGranted).At; !got.Equal(expected[waiter.ID]) {
					b.t.Fatalf("%s was told %s, and granted at %s", waiter.ID, expected[waiter.ID], got)
				}
			}
		}
	}
	if starts < 150 || longest < 32 {
		t.Errorf("the histories had only %d expected starts, and at most %d waiters", starts, longest)
	}
}

func TestTheOutcomeIsTheSameWhoeverLooksAndWhenever(t *testing.T) {
	t.Parallel()
	for _, seed := range seeds(15) {
		alone, watched := newBusyFleet(t, seed), newBusyFleet(t, seed)
		looks := rand.New(rand.NewPCG(seed, 1))
		for range stepsInAHistory {
			pause := time.Duration(looks.IntN(2)*looks.IntN(600)) * time.Second
			alone.now = alone.now.Add(pause)
			alone.step()

			for range 3 {
				watched.advanceTo(watched.now.Add(pause / 3))
			}
			watched.now = watched.now.Add(pause % 3)
			watched.advanceTo(watched.now)
			watched.reload()
			watched.step()
		}
		alone.advanceTo(alone.now.Add(48 * time.Hour))
		watched.advanceTo(alone.now)
		want, got := describe(alone.events), describe(watched.events)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("seed %d: -with nobody looking +otherwise:\n%s", seed, diff)
		}
	}
}

// everyMoment calls check after each thing that happens in a history, with the fleet just before it.
func everyMoment(b *busyFleet, check func(before *fleet, events []state.Event)) {
	observe := func(action func()) {
		before := b.fork()
		action()
		check(before, b.events[len(before.events):])
	}
	for range stepsInAHistory {
		// Every time in a history is on a whole minute, so no two moments are taken together.
		for range b.random.IntN(2) * b.random.IntN(10) {
			observe(func() { b.advanceTo(b.now.Add(time.Minute)) })
		}
		observe(b.act)
	}
}

func TestQuotaAndBorrowingHoldAtEveryInstantAndNoCardIsHeldTwice(t *testing.T) {
	t.Parallel()
	borrowed := false
	for _, seed := range seeds(15) {
		b := newBusyFleet(t, seed)
		everyMoment(b, func(_ *fleet, events []state.Event) {
			if len(events) > 0 {
				borrowed = b.checkBounds() || borrowed
			}
		})
	}
	if !borrowed {
		t.Error("nothing was ever borrowed")
	}
}

// checkBounds adds up what is held, and what is kept for waiters, at each time when that rises.
// It reports whether any project borrows.
func (b *busyFleet) checkBounds() (borrows bool) {
	l := b.state.Ledger()
	held := slices.Collect(l.Claims())
	kept := b.keptClaims()
	for _, rising := range slices.Concat(held, kept) {
		instant := ledger.Instant(time.UnixMicro(max(rising.Span().Start, b.now.UnixMicro())))
		b.checkNoCardIsHeldTwice(held, instant)
		for _, project := range projects {
			limits := b.limits(project)
			all := b.usageAt(instant, project, slices.Concat(held, kept), true)
			own := b.usageAt(instant, project, slices.Concat(held, kept), false)
			for r, amount := range all {
				if amount > r.Limit(limits.Ceiling) || own[r] > r.Limit(limits.Quota) {
					b.t.Fatalf("%s has %d of %v at %v, %d of it not pre-emptible", project, amount, r, instant, own[r])
				}
				borrows = borrows || amount > r.Limit(limits.Quota)
			}
		}
	}
	return borrows
}

func (b *busyFleet) checkNoCardIsHeldTwice(held []*ledger.Claim, instant ledger.Span) {
	cards := map[string]int64{}
	for _, c := range held {
		for _, h := range c.Holds {
			if b.state.Ledger().State(h.Instance) == nil {
				b.t.Fatalf("%s holds %s, which does not exist", c.ID, h.Instance)
			}
			for _, d := range h.Devices {
				card := fmt.Sprint(h.Instance, d.Index)
				if c.Span().Overlaps(instant) {
					cards[card] += d.Fraction
				}
				if cards[card] > api.WholeCard {
					b.t.Fatalf("the card %s is held twice", card)
				}
			}
		}
	}
}

// keptClaims has a claim for each plan, from its start until the earliest end of its waiter.
// A plan keeps nothing if the waiter gives up first.
func (b *busyFleet) keptClaims() []*ledger.Claim {
	var kept []*ledger.Claim
	for w := range b.state.Queue().All() {
		if plan := b.state.Queue().Plan(w.ID); plan != nil && plan.Start.Before(w.GivesUpAt) {
			claim := ledger.Claim{ID: w.ID, Project: w.Project, Holds: plan.Holds}
			claim.Preemptible = w.Demand.Lease.Preemptible
			kept = append(kept, claim.AsBackfill(b.windowFrom(w, plan.Start).Span()))
		}
	}
	return kept
}

func (f *fleet) windowFrom(w *queue.Waiter, start time.Time) ledger.Window {
	lease := w.Demand.Lease
	window := ledger.Window{Start: slices.MaxFunc([]time.Time{start, f.now}, time.Time.Compare)}
	if !lease.StartsAt.IsZero() {
		window.Start = lease.StartsAt
	}
	if lease.TTL > 0 {
		window.End = window.Start.Add(lease.TTL)
	}
	return window
}

func (f *fleet) requestOf(w *queue.Waiter, start time.Time) ledger.Request {
	return ledger.Request{Demand: w.Demand, Project: w.Project, Now: f.now, During: f.windowFrom(w, start)}
}

func (f *fleet) usageAt(
	instant ledger.Span, project string, claims []*ledger.Claim, withPreemptible bool,
) ledger.Usage {
	var holds []api.Hold
	for _, c := range claims {
		if c.Project == project && c.Span().Overlaps(instant) && (withPreemptible || !c.Preemptible) {
			holds = append(holds, c.Holds...)
		}
	}
	return f.state.Ledger().UsageOf(holds, ledger.ChargeHeld)
}

// The queue looks only at what each change has touched. This shows that it overlooks nothing by that.
func TestNoWaiterIsLeftWaitingThatCouldStartWithoutDelayingAnother(t *testing.T) {
	t.Parallel()
	for _, seed := range seeds(8) {
		b := newBusyFleet(t, seed)
		everyMoment(b, func(_ *fleet, events []state.Event) {
			if len(events) > 0 {
				b.checkNoWaiterCouldStart()
			}
		})
	}
}

func (b *busyFleet) checkNoWaiterCouldStart() {
	for w := range b.state.Queue().All() {
		if plan := b.state.Queue().Plan(w.ID); plan != nil && plan.Fault != "" {
			b.t.Fatalf("%s: %s", w.ID, plan.Fault)
		}
		anyJob := slices.ContainsFunc(slices.Collect(b.state.Ledger().Claims()), isKeptAlive)
		if !w.Demand.Lease.StartsAt.IsZero() && anyJob {
			continue // A waiter does not count on the end of such a claim, but a new booking does.
		}
		without := b.state.Clone()
		without.Apply(state.Event{Action: api.ActionDeleted, Object: b.spec(w.ID)})
		request := b.requestOf(w, b.now)
		request.Demand.Lease.Priority = api.MinPriority
		if holds := without.Search(state.Search{Request: request}, queue.Full).Holds; holds != nil {
			b.t.Fatalf("%s waits with the plan %+v, and could have %v", w.ID, b.state.Queue().Plan(w.ID), holds)
		}
	}
}

func isKeptAlive(c *ledger.Claim) bool { return c.KeptAlive }

func TestNoClaimIsPreemptedThatMayNotBeOrIsNotNeededOrBeforeItsTime(t *testing.T) {
	t.Parallel()
	victims, unused := 0, 0
	for _, seed := range seeds(60) {
		b := newBusyFleet(t, seed)
		everyMoment(b, func(before *fleet, events []state.Event) {
			for i, event := range events {
				if event.Action == api.ActionPreempted {
					victims++
					b.checkVictim(before, events, i)
				}
			}
		})
		unused += b.unused
	}
	// About one waiter in some thousands moves to a sooner place after it has pre-empted, and then loses that.
	if victims < 100 || unused > victims/500 {
		t.Errorf("the histories had %d victims, and %d of them were of no use", victims, unused)
	}
}

// checkVictim checks one of the events that followed from a fleet.
func (b *busyFleet) checkVictim(before *fleet, events []state.Event, index int) {
	first := index
	for first > 0 && events[first-1].Action == api.ActionPreempted && events[first-1].For == events[index].For {
		first--
	}
	end := index
	for end < len(events) && events[end].Action == api.ActionPreempted && events[end].For == events[index].For {
		end++
	}
	then := before.fork()
	then.now = b.now
	then.state.Apply(events[:first]...)
	victim := events[index].Object
	was := then.state.Ledger().Claim(victim.ID)
	var waiter *queue.Waiter
	for w := range then.state.Queue().All() {
		if w.ID == events[index].For {
			waiter = w
		}
	}

	b.checkNotice(was, victim.Claim.Window.End)
	isBorrower := victim.Project != waiter.Project && then.isAboveQuota(victim.Project, was.During.Start)
	if was.Priority >= waiter.Priority() && !isBorrower {
		b.t.Fatalf("%s may not pre-empt %s", waiter.ID, victim.ID)
	}

	// Unless a later pre-emption has changed it, the waiter has the placement that it pre-empted for.
	plan := b.state.Queue().Plan(waiter.ID)
	if grant := b.lastEvent(waiter.ID, api.ActionGranted); plan == nil {
		plan = &queue.Plan{Holds: grant.Object.Claim.Holds, Start: grant.At, Assured: !grant.At.IsZero()}
	}
	if !plan.Assured {
		b.unused++
		return
	}
	if !plan.Start.Before(waiter.GivesUpAt) {
		b.t.Fatalf("%s was pre-empted for %s, which has the plan %+v", victim.ID, waiter.ID, plan)
	}
	// The victims' ends may let the plans ahead move, and then this one to a sooner place than it pre-empted for.
	endsLater := func(e state.Event) bool { return e.Object.Claim.Window.End.After(plan.Start) }
	isNotice := func(e state.Event) bool { return e.Action == api.ActionPreempted }
	if slices.ContainsFunc(events[first:end], endsLater) || slices.ContainsFunc(events[end:], isNotice) {
		return
	}
	then.state.Apply(slices.Concat(events[first:index], events[index+1:end])...)
	spared := then.state.Ledger().Clone()
	for c := range then.state.Ledger().Claims() {
		if c.KeptAlive && !c.Preempted {
			endless := *c
			endless.During.End = time.Time{}
			spared.Grant(endless)
		}
	}
	// The project's other plans may need quota too, and a waiter that must not borrow has less of it.
	mayNeedQuota := victim.Project == waiter.Project && len(spared.Accounts(waiter.Project, true)) > 0
	fitsAnyway := verify.Check(spared, then.requestOf(waiter, plan.Start), plan.Holds) == nil
	if !mayNeedQuota && fitsAnyway && !b.othersAreKept(waiter.ID, was) {
		b.t.Fatalf("%s was pre-empted, but %s does not need that for %+v", victim.ID, waiter.ID, plan)
	}
}

// checkNotice checks the new end of a claim. A job whose lease could not be extended keeps the end that it had.
func (b *busyFleet) checkNotice(was *ledger.Claim, ends time.Time) {
	terms := b.limits(was.Project)
	ranTooLittle := terms.MinRuntime > 0 && ends.Before(was.During.Start.Add(terms.MinRuntime))
	tooSoon := ends.Before(b.now.Add(terms.Grace)) || ranTooLittle
	if !was.Preemptible || was.Preempted || (tooSoon && !ends.Equal(was.During.End)) {
		b.t.Fatalf("%s was pre-empted, to end at %s", was.ID, ends)
	}
}

// othersAreKept reports whether another waiter has cores kept on an instance of a claim, so that all may not fit.
func (b *busyFleet) othersAreKept(waiter string, c *ledger.Claim) bool {
	for id, plan := range b.state.Queue().Plans() {
		for _, kept := range plan.Holds {
			onSame := func(h api.Hold) bool {
				return h.Instance == kept.Instance && h.CPUMillis > 0 && kept.CPUMillis > 0
			}
			if id != waiter && slices.ContainsFunc(c.Holds, onSame) {
				return true
			}
		}
	}
	return false
}

func (f *fleet) isAboveQuota(project string, from time.Time) bool {
	at := slices.MaxFunc([]time.Time{from, f.now}, time.Time.Compare)
	claims := slices.Collect(f.state.Ledger().Claims())
	staying := slices.DeleteFunc(claims, func(c *ledger.Claim) bool { return c.Preempted })
	for r, amount := range f.usageAt(ledger.Instant(at), project, staying, true) {
		if amount > r.Limit(f.limits(project).Quota) {
			return true
		}
	}
	return false
}

// Each job wants its hardware for ever, and asks again as soon as it has lost it. Hardware may change hands
// once each way, if it is the other project that is above its quota by then, but that must be the end of it.
//
// Three or more jobs can still form a ring, in which each has the right to pre-empt the next. That must be rare.
func TestNoTwoClaimsPreemptEachOtherInTurn(t *testing.T) {
	t.Parallel()
	victims, rings := 0, 0
	histories := seeds(150)
	for _, seed := range histories {
		count, lastMinute := newBusyFleet(t, seed).askAgainForEver()
		victims += count
		if lastMinute > 300 {
			t.Logf("seed %d: pre-emption goes on after %d minutes", seed, lastMinute)
			rings++
		}
	}
	if victims < len(histories) || rings > len(histories)/200 {
		t.Errorf("%d histories had %d victims, and %d had no end to them", len(histories), victims, rings)
	}
}

// askAgainForEver runs twelve such jobs for ten hours. It gives the number of victims, and the minute of the last.
func (b *busyFleet) askAgainForEver() (victims, lastMinute int) {
	jobs := map[string][]string{}
	for i := range 12 {
		name := fmt.Sprint("job", i)
		level := priority(b.random.IntN(3))
		jobs[name] = []string{b.hardware(), in(pick(b.random, projects...)), preemptible, level, "'wait': '30d'"}
		b.ask(name+"-0", jobs[name]...)
	}
	jobOf := func(id string) string { return strings.Split(id, "-")[0] }
	preempts := map[[2]string]int{}
	victimsOfWaiter := map[string]int{}
	seen := 0
	for minute := range 600 {
		b.advanceTo(minutes(minute))
		for ; seen < len(b.events); seen++ {
			switch event := b.events[seen]; event.Action {
			case api.ActionExpired:
				job := jobOf(event.Object.ID)
				b.ask(fmt.Sprint(job, "-", seen), jobs[job]...)
			case api.ActionPreempted:
				waiter, victim := jobOf(event.For), jobOf(event.Object.ID)
				preempts[[2]string{waiter, victim}]++
				victimsOfWaiter[event.For]++
				victims++
				lastMinute = minute
				swaps := min(preempts[[2]string{victim, waiter}], preempts[[2]string{waiter, victim}])
				if swaps > 1 || seen > 2000 {
					b.t.Fatalf("%s and %s pre-empt each other", waiter, victim)
				}
				if victimsOfWaiter[event.For] > len(jobs) {
					b.t.Fatalf("%s pre-empts again and again, and is not granted", event.For)
				}
			default:
			}
		}
	}
	return victims, lastMinute
}
