// Package preempt chooses the claims that end early so that a waiter can start.
//
// It takes candidates in order until the waiter fits, and then spares each one that turns out not to be
// needed, the last first. To see whether the waiter fits, it shortens the candidates on a copy of the ledger
// and asks package scheduler, so quotas, bookings and groups need no rules of their own here.
package preempt

import (
	"cmp"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// stepsToShorten is the cost of changing one claim on a copy of the ledger. It was measured as about 10 µs.
const stepsToShorten = 2000

// Query asks for room for one waiter.
type Query struct {
	Ledger  *ledger.Ledger
	Request ledger.Request
	// Nodes are those on which to look, and Backfill is what must be left to other waiters.
	Nodes    ledger.Scope
	Backfill scheduler.Backfill
	// Before is the time before which the waiter must start, if anything is to be pre-empted for it.
	Before int64
	// MayBorrow is set if the waiter is pre-emptible and its project may borrow. Borrows is set if it would take
	// its project above its quota now, and LacksQuota if it may not even do that until other claims of it end.
	MayBorrow, Borrows, LacksQuota bool
	// Terms gives the grace and the minimum run time of a project.
	Terms func(project string) *demand.Project
	Steps *solve.Budget
}

// Result is the victims, in the order in which they were taken, and the opening that their ends leave.
// There may be an opening with no victims, if a lease that ends anyway makes room as soon as they would.
type Result struct {
	Victims []Victim
	Opening scheduler.Opening
}

// Find looks for victims, and reports whether they make room.
func Find(q Query) (Result, bool) {
	claims := q.preemptibleClaims()
	excess := newExcess(q.Ledger, q.Request.Now)
	candidates := q.candidates(claims, func(c *ledger.Claim) bool { return excess.includes(c, nil) })
	result, found := q.search(candidates)
	if !found || excess.isAllOf(result.Victims) {
		return result, found
	}

	// Any claim of a project that is above its quota could count as the borrowed one, but the search has taken
	// too many. So now only the first few do.
	borrowed := excess.first(candidates)
	result, found = q.search(q.candidates(claims, func(c *ledger.Claim) bool { return borrowed[c] }))
	return result, found && excess.isAllOf(result.Victims)
}

// search finds the shortest run of useful candidates whose ends make room.
func (q *Query) search(candidates []Victim) (Result, bool) {
	useful := q.usefulFirst(candidates)
	if len(useful) == 0 {
		return Result{}, false
	}
	failed := trial{ledger: q.Ledger.Clone()}
	if quota := q.Ledger.Quota(q.Request.Project); !q.Borrows && q.Request.Demand.Lease.Preemptible {
		failed.ledger.SetQuota(q.Request.Project, quota, quota) // Wherever it goes, it must not borrow.
	}
	var best trial
	scheduler.Gallop(len(useful), func(last int) bool {
		if q.Steps.Exhausted() {
			return false
		}
		t := q.extend(failed, useful[:last+1])
		t.opening = q.earliest(t.ledger, q.nodesFor(t.victims), q.allFreeAt(t.victims)+1)
		if t.opening.Holds == nil {
			failed = t
			return false
		}
		best = t
		return true
	})
	if best.opening.Holds == nil {
		// The waiter may also need a claim to end that it cannot pre-empt.
		best = failed
		best.opening = q.earliest(best.ledger, q.nodesFor(best.victims), q.Before)
	}
	if best.opening.Holds == nil || q.Steps.Exhausted() {
		return Result{}, false
	}
	best = q.spareUnneeded(best)
	if len(best.victims) > 0 && best.opening.Start > q.allFreeAt(best.victims) {
		best.victims = q.runningUntil(best.victims, best.opening.Start)
	}
	return Result{best.victims, best.opening}, !q.Steps.Exhausted()
}

// trial is a ledger on which some victims end early, and what the waiter would get there.
type trial struct {
	ledger  *ledger.Ledger
	victims []Victim
	opening scheduler.Opening
}

// extend makes a trial with more victims. The list must begin with those of the given trial.
func (q *Query) extend(from trial, victims []Victim) trial {
	t := trial{ledger: from.ledger.Clone(), victims: victims}
	var shortened []ledger.Claim
	for _, v := range victims[len(from.victims):] {
		c := *v.Claim
		c.During = v.Shortened()
		c.Preempted = true
		shortened = append(shortened, c)
	}
	q.Steps.Spend(len(shortened) * stepsToShorten)
	t.ledger.Grant(shortened...)
	return t
}

// runningUntil lets victims run on, for a waiter that must wait for some other claim to end in any case.
func (q *Query) runningUntil(victims []Victim, start int64) []Victim {
	for i := range victims {
		if v := &victims[i]; v.Claim.Span().Start < v.End.UnixMicro() {
			v.End = time.UnixMicro(start).UTC().Add(-q.Ledger.CleaningTimeAfter(v.Claim))
		}
	}
	return victims
}

// allFreeAt is when the last of some victims has ended, and the cleaning time of its hardware has passed.
func (q *Query) allFreeAt(victims []Victim) int64 {
	var last int64
	for _, v := range victims {
		last = max(last, v.End.Add(q.Ledger.CleaningTimeAfter(v.Claim)).UnixMicro())
	}
	return last
}

// nodesFor is the nodes on which some victims may make room. A lone part needs a node of theirs, unless
// what it lacks is quota.
func (q *Query) nodesFor(victims []Victim) ledger.Scope {
	if q.LacksQuota || len(q.Request.Demand.Parts) > 1 || q.footprint().Count > 1 {
		return q.Nodes
	}
	var holds []api.Hold
	for _, v := range victims {
		holds = append(holds, v.Claim.Holds...)
	}
	return q.nodesOf(holds)
}

func (q *Query) footprint() solve.Footprint {
	return solve.Footprints(solve.AllShapes(q.Request.Demand))[0]
}

// nodesOf lists those of the query's nodes that have any of some holds.
func (q *Query) nodesOf(holds []api.Hold) ledger.Scope {
	var nodes ledger.Scope
	for i := range holds {
		if state := q.Nodes.StateOf(&holds[i]); state != nil {
			nodes = append(nodes, state)
		}
	}
	slices.SortFunc(nodes, ledger.CompareNames)
	return slices.Compact(nodes)
}

// earliest is the waiter's first opening on a copy of the ledger, among the copies of some nodes.
func (q *Query) earliest(l *ledger.Ledger, nodes ledger.Scope, before int64) scheduler.Opening {
	all := l.ScopeOf(&q.Request)
	copies := nodes.Map(func(state *ledger.NodeState) *ledger.NodeState {
		return all.StateOf(&api.Hold{Instance: state.Node.Name, Bundle: state.BundleIndex()})
	})
	q.Steps.Spend(len(nodes) * solve.StepsToAssign)
	return q.scheduler(l).Earliest(copies, min(before, q.Before))
}

func (q *Query) scheduler(l *ledger.Ledger) *scheduler.Scheduler {
	return scheduler.New(l, q.Request, q.Steps).Around(q.Backfill)
}

// spareUnneeded leaves out each victim without which the waiter starts no later.
func (q *Query) spareUnneeded(t trial) trial {
	nodes := q.nodesOf(t.opening.Holds)
	var near []Victim
	var far []ledger.Claim
	for _, v := range t.victims {
		isOnNodes := slices.ContainsFunc(v.Claim.Holds, func(h api.Hold) bool { return nodes.StateOf(&h) != nil })
		if isOnNodes || v.Claim.Project == q.Request.Project {
			near = append(near, v)
		} else {
			far = append(far, *v.Claim)
		}
	}
	q.Steps.Spend(len(far) * stepsToShorten)
	t.ledger = t.ledger.Clone()
	t.ledger.Grant(far...)

	slices.SortFunc(near, compareVictims)
	t.victims = nil
	for _, v := range slices.Backward(near) {
		q.Steps.Spend(stepsToShorten)
		spared := t.ledger.Clone()
		spared.Grant(*v.Claim)
		if opening, fits := q.openingWithout(v, spared, t.opening, nodes); fits {
			t.ledger, t.opening = spared, opening
		} else {
			t.victims = append(t.victims, v)
		}
	}
	slices.Reverse(t.victims)
	if sooner := q.earliest(t.ledger, nodes, t.opening.Start); sooner.Holds != nil {
		t.opening = sooner
	}
	return t
}

// openingWithout looks for an opening no later than a given one, on a ledger where one victim is spared.
// A small claim may move within its nodes. For a large one, that many searches would take too long.
func (q *Query) openingWithout(
	v Victim, spared *ledger.Ledger, had scheduler.Opening, nodes ledger.Scope,
) (scheduler.Opening, bool) {
	if len(had.Holds) <= solve.SmallClaim {
		opening := q.earliest(spared, nodes, had.Start+1)
		return opening, opening.Holds != nil
	}
	affected := had.Holds
	if v.Claim.Project != q.Request.Project {
		isElsewhere := func(h api.Hold) bool {
			isOnSame := func(other api.Hold) bool { return other.Instance == h.Instance }
			return !slices.ContainsFunc(v.Claim.Holds, isOnSame)
		}
		affected = slices.DeleteFunc(slices.Clone(affected), isElsewhere)
	}
	return had, q.scheduler(spared).Allows(affected, had.Start)
}

// usefulFirst reorders candidates so that each comes no earlier than the last one that its node needs gone to
// take a part, going by totals. It leaves out those on nodes that can never take one. Without that, a waiter
// for a whole server would try the ends of small claims all over the fleet before it had enough on any one.
func (q *Query) usefulFirst(candidates []Victim) []Victim {
	ranks := make(map[*ledger.Claim]int, len(candidates))
	for rank, v := range candidates {
		ranks[v.Claim] = rank
	}
	usefulFrom := make(map[*ledger.Claim]int, len(candidates))
	if q.LacksQuota {
		for rank, v := range candidates {
			if v.Claim.Project == q.Request.Project {
				usefulFrom[v.Claim] = rank
			}
		}
	}
	footprints := solve.DistinctFootprints(solve.AllShapes(q.Request.Demand))
	for _, state := range q.Nodes {
		lastNeeded, possible := q.lastNeededOn(state, candidates, ranks, footprints)
		for _, e := range state.Entries {
			rank, isCandidate := ranks[e.Claim]
			if !possible || !isCandidate {
				continue
			}
			from := max(rank, lastNeeded)
			if known, found := usefulFrom[e.Claim]; !found || from < known {
				usefulFrom[e.Claim] = from
			}
		}
	}

	useful := slices.DeleteFunc(slices.Clone(candidates), func(v Victim) bool {
		_, found := usefulFrom[v.Claim]
		return !found
	})
	slices.SortStableFunc(useful, func(a, b Victim) int {
		return cmp.Compare(usefulFrom[a.Claim], usefulFrom[b.Claim])
	})
	return useful
}

// lastNeededOn is the rank of the last candidate that must go before a node has room for some part. If
// other claims must end too, it is past every rank. It reports false if even that is not enough in time.
func (q *Query) lastNeededOn(
	state *ledger.NodeState, candidates []Victim, ranks map[*ledger.Claim]int, footprints []solve.Footprint,
) (int, bool) {
	var here []int
	var lastEnd int64
	for _, e := range state.Entries {
		if rank, isCandidate := ranks[e.Claim]; isCandidate {
			here = append(here, rank)
			lastEnd = max(lastEnd, candidates[rank].End.UnixMicro())
		}
	}
	if here == nil {
		return 0, false
	}
	q.Steps.Spend(len(state.Entries) * len(here) * solve.StepsToAssign)
	slices.Sort(here)

	// Claims that have not begun are left out, so this may find room that is not there, and never misses any.
	hasRoom := func(lastGone int, at int64) bool {
		staying := slices.DeleteFunc(state.EntriesDuring(ledger.Instant(q.Request.Now)), func(e ledger.Entry) bool {
			rank, isCandidate := ranks[e.Claim]
			outlasts := e.Claim.Renewals() != nil && q.Backfill.Outlasts(e.Claim)
			return (isCandidate && rank <= lastGone) || (e.Claim.Span().End <= at && !outlasts)
		})
		room := state.RoomBeside(staying)
		return solve.AllowsAny(&room, footprints)
	}
	if !hasRoom(len(candidates), q.Before-1) {
		return 0, false
	}
	for _, rank := range here {
		if hasRoom(rank, lastEnd) {
			return rank, true
		}
	}
	return len(candidates), true
}
