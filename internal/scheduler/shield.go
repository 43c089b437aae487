package scheduler

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// mostAlike is how many like waiters have a shield each. The last stands for the rest.
const mostAlike = 16

// shields has the holds that waiters hope for, among the sites of the fleet or of one group.
type shields map[place][]entry

func (sh shields) add(c *Claim) {
	for at, holds := range byPlace(c.Holds) {
		for _, h := range holds {
			sh[at] = append(sh[at], entry{c, h})
		}
	}
}

// cover is a site of the ledger during a span, with its shields counted as held.
// They may want what is held still, and then leave nothing of it.
func (sh shields) cover(s *site, w span) *site {
	up := slices.DeleteFunc(slices.Clone(sh[s.place()]), func(e entry) bool { return !e.claim.span.overlaps(w) })
	if len(up) == 0 {
		return s.during(w)
	}
	seen := &site{machine: s.machine, bundle: s.bundle, entries: append(s.entriesDuring(w), up...)}
	seen.room = s.vacated().room.beside(peakOf(s.machine, seen.entries))
	seen.room.amounts = seen.room.atLeast(amounts{})
	for i := range seen.room.cards {
		c := &seen.room.cards[i]
		c.free, c.streams, c.shares = max(c.free, 0), max(c.streams, 0), max(c.shares, 0)
	}
	return seen
}

// plan is the shields of the queue at one instant. It is worked out from the front,
// and only as far as it is asked for.
type plan struct {
	now   time.Time
	next  int // in the queue
	steps budget
	// guards last from when each waiter is expected to start until it must have ended.
	guards []guard
	// likely has the same holds for as long as each waiter is expected to have them, by group.
	likely map[string]shields
	alike  map[likeness]int // the shields given
}

type guard struct {
	position int
	claim    *Claim
}

// shieldsAgainst is the shields that an order must respect, or nil if there are none.
func (f *Fleet) shieldsAgainst(o Order) shields {
	ahead := len(f.aheadOf(o))
	if ahead == 0 {
		return nil
	}
	n := f.currentNotes()
	n.planning.Lock()
	defer n.planning.Unlock()
	if n.plan == nil || !n.plan.now.Equal(o.Now) {
		n.plan = &plan{now: o.Now, steps: budget{limit: math.MaxInt64}, likely: map[string]shields{}, alike: map[likeness]int{}}
	}
	for ; n.plan.next < ahead; n.plan.next++ {
		n.plan.consider(f, f.queue[n.plan.next])
	}
	against := shields{}
	for _, g := range n.plan.guards {
		if g.position < ahead && g.claim.Group == o.Group {
			against.add(g.claim)
		}
	}
	if len(against) == 0 {
		return nil
	}
	return against
}

// consider gives the next waiter its shield, if it gets one.
func (p *plan) consider(f *Fleet, w *queued) {
	given := p.alike[w.likeness]
	if w.gaveUpBy(p.now) || given == mostAlike || p.steps.used > shieldSteps || (given > 0 && p.steps.used > repeatSteps) {
		return
	}
	if p.likely[w.Group] == nil {
		p.likely[w.Group] = shields{}
	}
	d := f.newDecision(w.orderAt(p.now, Viewer{}), &p.steps)
	hope, shared := d.hopeBehind(p.likely[w.Group], w.StartsAt.IsZero())
	if p.alike[w.likeness]++; shared {
		p.alike[w.likeness] = mostAlike
	}
	if hope.holds == nil {
		return
	}
	end := w.endsBy(hope.start)
	for _, later := range f.queue[p.next:] {
		if later.likeness == w.likeness && p.alike[w.likeness] == mostAlike {
			end = max(end, later.endsBy(hope.start))
		}
	}
	p.likely[w.Group].add(w.shield(hope.holds, hope.span))
	p.guards = append(p.guards, guard{p.next, w.shield(hope.holds, span{hope.start, end})})
}

func (w *queued) shield(holds []api.Hold, during span) *Claim {
	return &Claim{
		ID: w.ID, Kind: w.Kind, Name: w.Name, Project: w.Project, Group: w.Group, Holds: holds,
		During: Window{Start: time.UnixMicro(during.start)}, span: during, waits: true,
	}
}

// hope is a waiter's likeliest placement, and when it is likely to have it.
type hope struct {
	holds []api.Hold
	span
}

// hopeBehind finds a waiter's hope beside those of earlier waiters if it can, and
// otherwise reports that it shares their hardware, or has no hope.
func (d *decision) hopeBehind(earlier shields, mayStartLater bool) (h hope, shared bool) {
	if d.outlivesGroup() {
		return hope{}, true
	}
	var sites scope
	var feasible bool
	quota := d.allowance()
	d.steps.within(probeSteps, func() {
		sites = d.usable()
		feasible = d.fitsIn(world{sites: sites.vacated(), quota: quota})
	})
	if !feasible {
		return hope{}, true
	}
	d.shields = earlier
	if h = d.likeliest(sites, quota, mayStartLater); h.holds != nil || len(earlier) == 0 {
		return h, h.holds == nil
	}
	d.shields = nil
	return d.likeliest(sites, quota, mayStartLater), true
}

// likeliest is the placement that comes free first or, if none is sure to, the
// nearest to free. That one may be granted at any time.
func (d *decision) likeliest(sites scope, quota allowance, mayStartLater bool) hope {
	h := hope{span: d.span}
	d.steps.within(probeSteps, func() {
		if h.holds = d.holdsIn(world{sites: d.viewAll(sites), quota: quota}); h.holds != nil || !mayStartLater {
			return
		}
		d.steps.within(probeSteps/2, func() {
			if start, found := d.earliestStart(sites, time.Microsecond); found {
				h.span = d.spanFrom(start)
			}
		})
		if h.start > d.span.start {
			h.holds = d.holdsIn(d.worldFrom(sites, h.start))
		}
	})
	if h.holds != nil {
		return h
	}
	if h.span = d.span; mayStartLater {
		h.end = never
	}
	d.steps.within(probeSteps, func() { h.holds = d.nearestToFree(sites, quota) })
	return h
}

// nearestToFree imagines holds released, site by site from the emptiest, until the order fits.
func (d *decision) nearestToFree(sites scope, quota allowance) (holds []api.Hold) {
	sites = sites.mapped(func(s *site) *site { return d.counted(s, s.during(d.span)) })
	order, held := d.emptiestFirst(sites), 0
	for _, s := range sites {
		held += len(s.entries)
	}
	least(held, func(last int) bool {
		if d.steps.spent() {
			return false
		}
		freed := slices.Clone(sites)
		for i, left := 0, last+1; left > 0; i++ {
			s := sites[order[i]]
			gone := min(left, len(s.entries))
			freed[order[i]], left = d.counted(s, s.vacated().granting(slices.SortedFunc(slices.Values(s.entries), leavesFirst)[gone:]...)), left-gone
		}
		found := d.holdsIn(world{sites: d.viewAll(freed), quota: quota})
		if found != nil {
			holds = found
		}
		return found != nil
	})
	return holds
}

func leavesFirst(a, b entry) int {
	return cmp.Or(endsFirst(a, b), startsFirst(a, b), strings.Compare(a.claim.ID, b.claim.ID), strings.Compare(a.hold.Part.Request, b.hold.Part.Request),
		a.hold.Part.Index-b.hold.Part.Index)
}

// emptiestFirst lists the positions of sites by how much they have free of what the largest part wants.
func (d *decision) emptiestFirst(sites scope) []int {
	lead := allShapes(d.Demand)[0]
	free, order := make([][3]int64, len(sites)), make([]int, len(sites))
	for i, s := range sites {
		order[i], free[i] = i, [3]int64{0, one(lead.takes.millis > 0) * min(s.room.millis, lead.takes.millis), -int64(len(s.entries))}
		if len(lead.needs) > 0 {
			free[i][0] = lead.needs[0].most(s.machine, &s.room)
		}
	}
	d.steps.spend(len(sites) * stepsToSeat * 2)
	slices.SortStableFunc(order, func(a, b int) int { return slices.Compare(free[b][:], free[a][:]) })
	return order
}
