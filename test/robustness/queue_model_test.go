//go:build robustness

package robustness_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// terms are what a project may hold, and what its pre-emptible claims are promised.
type terms struct {
	quota, borrow     int
	grace, minRuntime time.Duration
}

var projectTerms = map[string]terms{
	"vision": {quota: 3, borrow: 3, grace: 15 * time.Millisecond},
	"speech": {quota: 5, borrow: 2, grace: 5 * time.Millisecond, minRuntime: 40 * time.Millisecond},
}

// instant is a time in microseconds, which is as fine as dibs records it. Zero is none.
type instant int64

func instantOf(t time.Time) instant {
	if t.IsZero() {
		return 0
	}
	return instant(t.UnixMicro())
}

func (i instant) add(d time.Duration) instant { return i + instant(d.Microseconds()) }

// String gives the time within the hour, which is enough to follow a run.
func (i instant) String() string { return time.UnixMicro(int64(i)).Format("04:05.000000") }

// cardSet has a bit for each card, numbered as in a [ledger].
type cardSet uint8

func (s cardSet) len() int { return bits.OnesCount8(uint8(s)) }

// mostOnANode is the largest number of the cards that one node has.
func (s cardSet) mostOnANode() (most int) {
	const firstNode = cardSet(1<<cardsPerNode - 1)
	for node := range nodes {
		most = max(most, (s & (firstNode << (node * cardsPerNode))).len())
	}
	return most
}

// spec is what a claim asks for.
type spec struct {
	name, project string
	count         int
	ttl, wait     time.Duration
	priority      int
	preemptible   bool
}

// shown is what a reply or an event says of a claim.
type shown struct {
	id                      string
	status                  api.ClaimStatus
	cards                   cardSet
	start, end, preemptedAt instant
	endReason               api.EndReason
}

// expired is a lease once it has ended.
func (s shown) expired() shown {
	s.status = api.Expired
	s.endReason = api.EndedByTTL
	if s.preemptedAt != 0 {
		s.endReason = api.EndedByPreemption
	}
	return s
}

// claim is a lease or a waiter in the model.
type claim struct {
	spec
	shown
	// ticket orders claims by arrival.
	ticket    int
	givesUpAt instant
	// promisedAt is the latest notice to a victim of which this waiter may be the cause, if there has been one.
	promisedAt instant
}

func (c claim) String() string {
	asked := fmt.Sprintf("%s (%s, %d cards for %v, priority %d, pre-emptible %t)",
		c.id, c.project, c.count, c.ttl, c.priority, c.preemptible)
	if c.status == api.Pending {
		return fmt.Sprintf("%s with ticket %d until %v", asked, c.ticket, c.givesUpAt)
	}
	return fmt.Sprintf("%s on %08b from %v to %v", asked, c.cards, c.start, c.end)
}

// deadline is when time alone ends the claim.
func (c claim) deadline() instant {
	if c.status == api.Pending {
		return c.givesUpAt
	}
	return c.end
}

// fleet is the state of the model of the queue. Its methods state the rules, and share no code with dibs.
type fleet struct {
	fair bool
	// leases and waiters are never changed in place, so a copy of a fleet keeps its state.
	leases, waiters []claim
}

func (f fleet) find(id string) (claim, bool) {
	for _, c := range slices.Concat(f.leases, f.waiters) {
		if c.id == id {
			return c, true
		}
	}
	return claim{}, false
}

func (f fleet) without(id string) fleet {
	hasID := func(c claim) bool { return c.id == id }
	f.leases = slices.DeleteFunc(slices.Clone(f.leases), hasID)
	f.waiters = slices.DeleteFunc(slices.Clone(f.waiters), hasID)
	return f
}

// with adds a claim, in place of any that has its id.
func (f fleet) with(c claim) fleet {
	f = f.without(c.id)
	if c.status == api.Pending {
		f.waiters = append(f.waiters, c)
	} else {
		f.leases = append(f.leases, c)
	}
	return f
}

// at is the fleet once the leases that end by a time have ended.
func (f fleet) at(t instant) fleet {
	f.leases = slices.DeleteFunc(slices.Clone(f.leases), func(c claim) bool { return c.end <= t })
	return f
}

func (f fleet) free() cardSet {
	free := ^cardSet(0)
	for _, c := range f.leases {
		free &^= c.cards
	}
	return free
}

// held counts a project's cards: all of them, and those of its claims that are not pre-emptible.
func (f fleet) held(project string) (all, firm int) {
	for _, c := range f.leases {
		if c.project != project {
			continue
		}
		all += c.count
		if !c.preemptible {
			firm += c.count
		}
	}
	return all, firm
}

// quotaAllows reports whether a project may have one more claim. Only pre-emptible claims can be over the quota.
func (f fleet) quotaAllows(s spec) bool {
	all, firm := f.held(s.project)
	limits := projectTerms[s.project]
	return all+s.count <= limits.quota+limits.borrow && (s.preemptible || firm+s.count <= limits.quota)
}

// wouldBorrow reports whether one more claim would be beyond its project's quota. One that is not pre-emptible
// never is, whatever else its project holds.
func (f fleet) wouldBorrow(s spec) bool {
	all, _ := f.held(s.project)
	return s.preemptible && all+s.count > projectTerms[s.project].quota
}

func (f fleet) hasRoom(s spec) bool { return f.free().mostOnANode() >= s.count }
func (f fleet) fits(s spec) bool    { return f.hasRoom(s) && f.quotaAllows(s) }

// earliestStart is when a claim first fits, if nothing else is granted meanwhile.
func (f fleet) earliestStart(s spec, now instant) instant {
	times := []instant{now}
	for _, c := range f.leases {
		times = append(times, c.end)
	}
	slices.Sort(times)
	for _, t := range times {
		if f.at(t).fits(s) {
			return t
		}
	}
	return 0
}

// isAhead reports whether a is certain to be served before b. Under fair, the order between projects of equal
// priority depends on their past use, which the model does not follow.
func (f fleet) isAhead(a, b claim) bool {
	if a.priority != b.priority {
		return a.priority > b.priority
	}
	return a.ticket < b.ticket && (!f.fair || a.project == b.project)
}

// mustYield reports whether a grant or a renewal must leave a waiter its place. A waiter within its quota need not
// leave to another project's borrower what it could take back at once.
func (f fleet) mustYield(c, w claim) bool {
	before, _ := f.find(c.id)
	mayReclaim := c.project != w.project && f.wouldBorrow(w.spec) && !f.wouldBorrow(c.spec)
	return f.isAhead(w, c) && (before.status != api.Pending || !mayReclaim)
}

// mayBePassed reports whether another waiter may have been promised the hardware that w wants. A waiter for which a
// claim was pre-empted is sure to yield only to one of higher priority that comes later and cannot borrow, and
// only if no waiter of that one's project is ahead of it and may use up the quota.
// What w would borrow may be promised to another project with no victim, so that no event shows it.
func (f fleet) mayBePassed(w claim) bool {
	return slices.ContainsFunc(f.waiters, func(other claim) bool {
		if other.project != w.project && f.wouldBorrow(w.spec) {
			return true
		}
		cameLater := w.givesUpAt.add(-w.wait) > other.promisedAt
		overrules := w.priority > other.priority && cameLater && !w.preemptible && f.isFirstOfProject(w)
		return other.promisedAt != 0 && other.id != w.id && !overrules
	})
}

func (f fleet) isFirstOfProject(w claim) bool {
	return !slices.ContainsFunc(f.waiters, func(other claim) bool {
		return other.project == w.project && f.isAhead(other, w)
	})
}

// first is the waiter that is certain to come before all others, if there is one and its quota allows it now.
// A waiter that is larger than its project may ever hold does not count.
func (f fleet) first() (claim, bool) {
	waiters := slices.DeleteFunc(slices.Clone(f.waiters), func(w claim) bool { return !fleet{}.quotaAllows(w.spec) })
	for _, w := range waiters {
		isNotBehind := func(other claim) bool { return other.id != w.id && !f.isAhead(w, other) }
		if !slices.ContainsFunc(waiters, isNotBehind) {
			return w, f.quotaAllows(w.spec) && !f.mayBePassed(w)
		}
	}
	return claim{}, false
}

// checkServed is for a fleet on which all that is due has happened. The first waiter must not fit.
func (f fleet) checkServed() error {
	if first, found := f.first(); found && f.hasRoom(first.spec) {
		return fmt.Errorf("the first waiter fits, and was left waiting: %v", first)
	}
	return nil
}

// checkGrant checks the grant of a new claim or of a waiter.
func (f fleet) checkGrant(c claim, now instant) error {
	switch {
	case c.cards.len() != c.count || c.cards.mostOnANode() != c.count:
		return errors.New("the cards are not those that were asked for")
	case c.cards&^f.free() != 0:
		return errors.New("a card is granted twice")
	case !f.quotaAllows(c.spec):
		return errors.New("the project is over its quota, or borrows more than it may")
	case c.start != now || c.end != now.add(c.ttl):
		return errors.New("the lease does not run from now for its ttl")
	}
	return cmp.Or(f.checkPassesNoEqual(c), f.checkDelaysNotFirst(c, now))
}

// checkPassesNoEqual refuses a grant that an earlier waiter of the same project could have had in its place.
func (f fleet) checkPassesNoEqual(c claim) error {
	for _, w := range f.waiters {
		asksNoMore := w.count <= c.count && w.ttl <= c.ttl && (w.preemptible || !c.preemptible)
		if w.project == c.project && asksNoMore && f.mustYield(c, w) && !f.mayBePassed(w) {
			return fmt.Errorf("it is served out of order, before %v", w)
		}
	}
	return nil
}

// checkDelaysNotFirst is the rule of backfilling: no grant or renewal makes the first waiter start later.
func (f fleet) checkDelaysNotFirst(c claim, now instant) error {
	first, found := f.first()
	if !found || !f.mustYield(c, first) {
		return nil
	}
	before := f.earliestStart(first.spec, now)
	after := f.with(c).earliestStart(first.spec, now)
	if after > before && before < first.givesUpAt {
		return fmt.Errorf("it is served out of order, and delays from %v to %v the waiter %v", before, after, first)
	}
	return nil
}

// checkRenewal checks a lease's new end. A renewal yields to waiters as a new claim does.
func (f fleet) checkRenewal(before, after claim, now instant) error {
	switch {
	case after.end < before.end:
		return errors.New("a renewal shortens the lease")
	case after.end > before.end && before.preemptedAt != 0:
		return errors.New("a pre-empted lease is extended")
	}
	for _, w := range f.waiters {
		after.ticket = max(after.ticket, w.ticket+1)
	}
	return f.checkDelaysNotFirst(after, now)
}

// noticeEnd is the earliest end of a lease that gets notice now.
func noticeEnd(c claim, now instant) instant {
	limits := projectTerms[c.project]
	return max(now.add(limits.grace), c.start.add(limits.minRuntime))
}

// checkPreemption checks the notice that a victim gets.
func (f fleet) checkPreemption(before, after claim, now instant) error {
	promisedEnd := noticeEnd(before, now)
	switch {
	case !before.preemptible:
		return errors.New("the victim is not pre-emptible")
	case before.preemptedAt != 0 || after.preemptedAt != now:
		return errors.New("the victim's notice is not its first, or is not dated now")
	case after.end < min(promisedEnd, before.end):
		return fmt.Errorf("the victim's grace and minimum run time end at %v", promisedEnd)
	case after.end > min(promisedEnd, before.end) && !f.mayRunOn(before, after.end):
		return fmt.Errorf("the victim runs on after %v, although its waiter needs no other claim to end", promisedEnd)
	case !slices.ContainsFunc(f.waiters, func(w claim) bool { return f.mayPreempt(w, after) }):
		return errors.New("no waiter may pre-empt the victim")
	}
	return nil
}

// mayRunOn reports whether a victim may keep its cards until a time after its grace. It does if its waiter cannot
// start sooner in any case: then another lease ends, or another waiter is served first and has its own end.
func (f fleet) mayRunOn(victim claim, end instant) bool {
	endsThen := func(c claim) bool { return c.id != victim.id && c.end == end }
	return end <= victim.end && (slices.ContainsFunc(f.leases, endsThen) || len(f.waiters) > 1)
}

// mayPreempt reports whether a waiter has the right to a victim's cards, and will still be waiting at its end.
func (f fleet) mayPreempt(w, victim claim) bool {
	victimHolds, _ := f.held(victim.project)
	fitsInQuota := !f.wouldBorrow(w.spec) && fleet{}.quotaAllows(w.spec)
	reclaims := fitsInQuota && w.project != victim.project && victimHolds > projectTerms[victim.project].quota
	return (w.priority > victim.priority || reclaims) && victim.end <= w.givesUpAt
}

// withNotice is the fleet after a victim has had notice.
func (f fleet) withNotice(victim claim) fleet {
	next := f.with(victim)
	for i, w := range next.waiters {
		if f.mayPreempt(w, victim) {
			next.waiters[i].promisedAt = victim.preemptedAt
		}
	}
	return next
}

// mayRefuse reports whether a new claim with no wait may get a refusal. Besides a plain lack of cards or of quota,
// either can be kept for a waiter.
func (f fleet) mayRefuse(s spec, code api.Code) bool {
	return f.keepsAnythingFrom(s) || (code == api.Busy && !f.hasRoom(s)) || (code == api.OverQuota && !f.quotaAllows(s))
}

// keepsAnythingFrom reports whether a claim has to yield to any waiter.
func (f fleet) keepsAnythingFrom(s spec) bool {
	return slices.ContainsFunc(f.waiters, func(w claim) bool { return w.priority >= s.priority || w.promisedAt != 0 })
}
