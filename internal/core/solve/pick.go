package solve

import (
	"cmp"
	"slices"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Sampler finds promising nodes of a large fleet from the ledger's index.
type Sampler struct {
	Index ledger.FreeIndex
	View  View
}

// Any reports whether a test passes for any of a sample of the nodes that might take one part of a shape. The test
// gets the ledger's own states, in no fixed order.
func (s *Sampler) Any(sh *Shape, passes func(*ledger.NodeState) bool) bool {
	onePart := &load{}
	onePart.add(sh, 1)
	found := false
	s.Index.Sample(sh.Takes,
		func(bucket ledger.BucketKey) bool { return !found && onePart.suits(bucket) },
		func(state *ledger.NodeState) bool {
			found = found || passes(state)
			return found
		})
	return found
}

// View turns a state of the ledger, which covers all time, into the state that a problem sees.
type View interface {
	See(*ledger.NodeState) *ledger.NodeState
	// HasBackfill reports whether See can show less free space than the ledger has at all times.
	HasBackfill() bool
}

// maxBookedCompared is how many nodes with a gap between bookings a large fleet compares before
// it takes the best of them. Viewing such a node is costly; the number was chosen by hand.
const maxBookedCompared = 8

// load is some parts that are to go to one node together.
type load struct {
	shapes []*Shape
	counts []int
	takes  ledger.Amounts
	cards  int64
	// needsCards is set if any part does. A share counts for nothing in cards.
	needsCards bool
}

func loadOf(shapes []*Shape) *load {
	l := &load{}
	for _, sh := range shapes {
		l.add(sh, sh.Count())
	}
	return l
}

func (l *load) add(sh *Shape, count int) {
	if last := len(l.shapes) - 1; last >= 0 && l.shapes[last] == sh {
		l.counts[last] += count
	} else {
		l.shapes = append(l.shapes, sh)
		l.counts = append(l.counts, count)
	}
	l.needsCards = l.needsCards || needsCards(sh)
	for range count {
		l.takes = l.takes.Plus(sh.Takes)
		l.cards += sh.cards
	}
}

func (l *load) isLonePart() bool { return len(l.shapes) == 1 && l.counts[0] == 1 }

// suits reports whether the nodes in a bucket are worth trying, judged by the first need of the largest shape.
func (l *load) suits(bucket ledger.BucketKey) bool {
	largest := l.shapes[0]
	if largest.Part.Whole {
		return bucket.Idle
	}
	if len(largest.Needs) == 0 {
		return bucket.Remainder == 0 // Every node is in such a bucket, so the others add nothing.
	}
	need := largest.Needs[0]
	switch {
	case bucket.Kind == unique.Handle[ledger.CardKind]{} || !need.ServedBy(bucket.Kind):
		return false
	case need.TakesWholeCards():
		return bucket.WholeCards >= need.pieces*l.counts[0]
	default:
		return bucket.WholeCards > 0 || bucket.Remainder >= max(need.size, 1)
	}
}

// score is how good a node is for a load. Less is better.
type score struct {
	impact  cardImpact
	latency int64 // already on the chosen cards, for parts that ask for low latency
	cost    int64 // the rise in the scorer's cost
	state   *ledger.NodeState
}

func (a score) beats(b score) bool {
	switch {
	case b.state == nil:
		return true
	case (a.impact == noIdleCards) != (b.impact == noIdleCards):
		return a.impact == noIdleCards
	case a.latency != b.latency:
		return a.latency < b.latency
	case a.cost != b.cost:
		return a.cost < b.cost // The scorer knows better than an even share what the cards need.
	case a.impact != b.impact:
		return a.impact < b.impact
	default:
		return fullerFirst(a.state, b.state) < 0
	}
}

// fullerFirst breaks ties between nodes. After the fuller one, it prefers one that is
// booked at another time, which leaves the other free for longer. The name decides last.
func fullerFirst(a, b *ledger.NodeState) int {
	order := cmp.Or(
		cmp.Compare(a.Free.CardTotal(), b.Free.CardTotal()),
		trueFirst(!a.Free.Idle, !b.Free.Idle),
		cmp.Compare(a.Free.Amounts.Millis, b.Free.Amounts.Millis),
		cmp.Compare(a.Free.Amounts.Memory, b.Free.Amounts.Memory),
		trueFirst(a.Booked, b.Booked),
	)
	if order != 0 {
		return order
	}
	return ledger.CompareNames(a, b)
}

// picker finds the node with the best score for a load, among those that it is told to try.
type picker struct {
	problem *Problem
	fitter  Fitter
	load    *load
	avoid   map[*ledger.Node]bool

	// These describe the node that is being tried. Their memory is reused for the next.
	bin         bin
	trial       []assignment
	trialPieces []ledger.Piece

	// best and assignments are for the best node so far.
	best        score
	assignments []assignment
}

func (p *Problem) newPicker(l *load, avoid map[*ledger.Node]bool) *picker {
	return &picker{problem: p, fitter: p.newFitter(), load: l, avoid: avoid}
}

// needsFullScanAfterSample tries a sample, and reports whether every node must still be tried.
// A lone part must never be missed. A gang that the sample misses is left to the general search.
func (k *picker) needsFullScanAfterSample() bool {
	sampled := k.trySample()
	return k.assignments == nil && (k.load.isLonePart() || !sampled)
}

// trySample tries a sample of nodes from the index. It reports false if there is no index,
// or the load asks for low latency, of which the index knows nothing.
func (k *picker) trySample() bool {
	sampler := k.problem.Sampler
	if sampler == nil || anyNeed(k.load.shapes, func(n *Need) bool { return n.Device.LatencyMicros > 0 }) {
		return false
	}
	if sampler.View.HasBackfill() {
		sampler.Index.Sample(k.load.takes, k.load.suits, func(s *ledger.NodeState) bool {
			return k.try(sampler.View.See(s))
		})
	} else {
		// What is free at all times is free in any window, so only the winner has to be viewed.
		before := k.best.state
		sampler.Index.Sample(k.load.takes, k.load.suits, k.try)
		if k.best.state != before {
			k.retry(sampler.View.See(k.best.state))
		}
	}
	if k.problem.Steps.Exhausted() {
		k.assignments = nil // The best of only some buckets would depend on their order, which is random.
	}
	return true
}

// retry fits the load again on the best node, which is now known to have more room.
func (k *picker) retry(s *ledger.NodeState) {
	best := k.best
	if s == best.state {
		return
	}
	k.best = score{}
	if !k.try(s) {
		k.best = best
	}
}

// tryEach tries nodes in order. Under [FirstFit], it stops at the first on which the load fits.
func (k *picker) tryEach(nodes ledger.Scope) {
	for _, s := range nodes {
		if k.try(s) && !k.problem.WantsBest() {
			return
		}
	}
}

// tryViewed views the ledger's nodes one at a time and tries them, until the load has
// fitted in enough gaps between bookings.
func (k *picker) tryViewed(nodes ledger.Scope) {
	booked := 0
	for _, s := range nodes {
		seen := k.problem.Sampler.View.See(s)
		if k.try(seen) && seen.Booked {
			booked++
		}
		if booked == maxBookedCompared {
			return
		}
	}
}

// tryThoseWithoutIdleCards views the nodes that have no free cards, and tries a few that have room.
// A sample can miss all of those, for instance if they are booked at another time.
func (k *picker) tryThoseWithoutIdleCards() {
	sampler := k.problem.Sampler
	suits := func(bucket ledger.BucketKey) bool {
		if k.load.shapes[0].Part.Whole {
			return bucket.Kind == unique.Handle[ledger.CardKind]{}
		}
		return bucket.WholeCards == 0 && bucket.Remainder == 0
	}
	sampler.Index.Scan(suits, maxBookedCompared, func(s *ledger.NodeState) bool {
		k.fitter.steps.Spend(StepsToVisit)
		seen := sampler.View.See(s)
		return k.impactOn(seen) == noIdleCards && k.try(seen)
	})
	if k.problem.Steps.Exhausted() {
		k.assignments = nil // As after a sample, the best so far would depend on the order of the buckets.
	}
}

func (k *picker) impactOn(s *ledger.NodeState) cardImpact {
	switch {
	case k.load.needsCards:
		return noIdleCards
	case k.problem.isOnSpareRoom && idleCards(s) > 0:
		return takesSpare
	default:
		return impactOn(s, k.load.takes, k.load.shapes[0].Part.Whole)
	}
}

// try scores a node, and reports whether the load fits there. A lone part is tried in
// every way, and so is never missed. Several parts each take their preferred cards in turn.
func (k *picker) try(s *ledger.NodeState) bool {
	const stepsToReject = 2 // a comparison of amounts, and a look-up
	if !k.fitter.steps.Spend(stepsToReject) || !s.Free.Amounts.Covers(k.load.takes) {
		return false
	}
	if k.avoid[s.Node] || !k.mayFit(s) {
		return false
	}
	reused := k.bin.free.Cards[:0]
	reused = append(reused, s.Free.Cards...)
	k.bin = bin{s, s.Free}
	k.bin.free.Cards = reused
	k.fitter.quota = k.problem.Quota
	k.clearTrial()

	costBefore := k.problem.Scorer.Cost(s.Node, &s.Free)
	if k.load.isLonePart() {
		return k.tryLonePart(k.load.shapes[0], costBefore)
	}
	for i, sh := range k.load.shapes {
		takeFirst := func(pieces []ledger.Piece) bool {
			k.addToTrial(sh, pieces)
			return true
		}
		for range k.load.counts[i] {
			if !k.fitter.eachWay(&k.bin, sh, takeFirst) {
				return false
			}
		}
	}
	k.keepTrialIfBest(costBefore)
	return true
}

// mayFit rules out most nodes without copying anything.
func (k *picker) mayFit(s *ledger.NodeState) bool {
	if s.Free.CardTotal() < k.load.cards {
		return false
	}
	for i, sh := range k.load.shapes {
		if !k.fitter.steps.Spend(StepsToVisit) {
			return false
		}
		if sh.copies(s.Node, &s.Free) < int64(k.load.counts[i]) || !sh.Allows(s) {
			return false
		}
	}
	return true
}

// tryLonePart scores every card for a fraction. For any other need, the preferred way is the best.
func (k *picker) tryLonePart(sh *Shape, costBefore int64) bool {
	isFraction := len(sh.Needs) == 1 && sh.Needs[0].Device.Kind == demand.Fraction
	fits := false
	k.fitter.eachWay(&k.bin, sh, func(pieces []ledger.Piece) bool {
		fits = true
		k.clearTrial()
		k.addToTrial(sh, pieces)
		k.keepTrialIfBest(costBefore)
		return !isFraction
	})
	return fits
}

func (k *picker) clearTrial() {
	k.trial = k.trial[:0]
	k.trialPieces = k.trialPieces[:0]
}

func (k *picker) addToTrial(sh *Shape, pieces []ledger.Piece) {
	first := len(k.trialPieces)
	k.trialPieces = append(k.trialPieces, pieces...)
	k.trial = append(k.trial, assignment{sh, k.bin.state, k.trialPieces[first:]})
}

func (k *picker) keepTrialIfBest(costBefore int64) {
	k.fitter.steps.Spend(StepsToAssign)
	s := k.bin.state
	trial := score{state: s, impact: k.impactOn(s)}
	if !k.bin.free.HeldWhole {
		trial.cost = k.problem.Scorer.Cost(s.Node, &k.bin.free) - costBefore
	}
	for _, p := range k.trialPieces {
		if p.Takes.Latency > 0 {
			trial.latency = ledger.Sum(trial.latency, s.Free.Cards[p.Card].Latency)
		}
	}
	if !trial.beats(k.best) {
		return
	}
	k.best = trial
	k.assignments = k.assignments[:0]
	for _, a := range k.trial {
		k.assignments = append(k.assignments, assignment{a.shape, s, slices.Clone(a.pieces)})
	}
}
