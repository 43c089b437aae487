// Package scheduler decides one request, for a new claim or for an edit of one. It turns
// the request into problems for package solve, and finds out why if they have no solution.
//
// It is pure. An answer depends on the inventory, holds and quotas as they stand, and not
// on the order in which they came, on a clock or on chance. It does not know the queue: the
// hardware that is kept for waiters comes in as a [Backfill].
package scheduler

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/packing"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// smallFleet is the most nodes that are quicker to compare one by one than through the
// ledger's indexes. It is a round number that was chosen by hand. Changing it changes placements.
const smallFleet = 128

// Scheduler decides one request on one ledger. Its methods change neither; they only
// spend its budget. It is not for concurrent use.
type Scheduler struct {
	ledger  *ledger.Ledger
	request *ledger.Request
	steps   *solve.Budget
	scorer  *packing.Scorer
	// footprints has the footprint of each shape, the largest first, once it has been asked for.
	footprints []solve.Footprint
	// scope is what the request can draw on, over all time, and view shows that during its window.
	scope ledger.Scope
	view  windowView
	// unmatched counts the instances that the indexes have already left out of scope.
	unmatched int
}

// New prepares to decide a request within a budget.
func New(l *ledger.Ledger, r ledger.Request, steps *solve.Budget) *Scheduler {
	s := &Scheduler{
		ledger:  l,
		request: &r,
		steps:   steps,
		scorer:  packing.NewScorer(l.Mix()),
		scope:   l.ScopeOf(&r),
		view:    newWindowView(l, &r),
	}
	if narrowed, ok := s.narrowBySelectors(); ok {
		s.unmatched = len(s.scope) - len(narrowed)
		s.scope = narrowed
	}
	return s
}

// Attempt is the result of looking for a placement. Pass one that failed to [Scheduler.Diagnose].
type Attempt struct {
	Outcome solve.Outcome
	// Holds are in the order of the parts, and those of one TPU slice in the order of their hosts' names.
	Holds []api.Hold

	// scenario is what a failed search was given.
	scenario scenario
	// displaced has the reservations inside a group from which an edit of it would take hardware.
	displaced []*ledger.Claim
	// delayed has the waiters whose backfill holds rule out a placement that otherwise fits.
	delayed []*ledger.Claim
}

// scenario is the circumstances in which a request is tried: the real ones, or imagined
// ones that show why it failed, or when it will fit.
type scenario struct {
	nodes ledger.Scope
	quota solve.Allowance
}

// Place looks for the best placement, as if nobody were waiting.
func (s *Scheduler) Place() Attempt {
	if s.groupIsGone() {
		return Attempt{Outcome: solve.Impossible}
	}
	quota := s.allowance()
	if parts, found := s.placeFromIndex(quota); found {
		return Attempt{Outcome: solve.Fits, Holds: s.holdsToGrant(parts, s.scope)}
	}
	present := scenario{s.view.seeAll(s.scope), quota}
	edit := s.planEdit(present)
	if edit.displaced != nil {
		return Attempt{Outcome: solve.Impossible, displaced: edit.displaced}
	}
	result := s.solveEdit(present, edit, solve.SearchSteps, s.bestFit)
	if result.Outcome != solve.Fits {
		return Attempt{Outcome: result.Outcome, scenario: present}
	}
	return Attempt{Outcome: solve.Fits, Holds: s.holdsToGrant(result.Parts, s.scope)}
}

// AvoidDelays takes an attempt that fits. It returns it unchanged if its holds leave the
// backfill holds free, and otherwise places the request again around those.
//
// Backfill comes second because most requests either do not fit anyway or get hardware that no waiter
// wants, and so that a refusal can tell whether the waiters alone are in the way.
func (s *Scheduler) AvoidDelays(first Attempt, backfill Backfill) Attempt {
	around := s.Around(backfill)
	delayed := around.view.waitersDelayedBy(s.scope, first.Holds)
	if own := backfill.Of(s.request.Project); len(own) > 0 && !around.affords(first.Holds) {
		delayed = append(delayed, own...)
	}
	if delayed == nil {
		return first
	}
	second := around.Place()
	second.delayed = delayed
	return second
}

// Around is a scheduler for the same request and budget that counts backfill holds as held.
func (s *Scheduler) Around(backfill Backfill) *Scheduler {
	around := *s
	around.view.backfill = backfill
	return &around
}

// isNewInFleet reports whether the request's scope is the ledger's own nodes, which its indexes describe.
func (s *Scheduler) isNewInFleet() bool { return s.request.Group == "" && s.request.Replaces == "" }

// groupIsGone reports whether the request's group is released, or holds nothing during the request's window.
func (s *Scheduler) groupIsGone() bool {
	if s.request.Group == "" {
		return false
	}
	group := s.ledger.Claim(s.request.Group)
	return group == nil || !group.Span().Overlaps(s.view.span)
}

// narrowBySelectors lists the nodes that a new claim's selectors could match. It reports
// false unless the fleet is large, and the indexes show each selector to match few nodes but some.
func (s *Scheduler) narrowBySelectors() (ledger.Scope, bool) {
	if len(s.scope) <= smallFleet || !s.isNewInFleet() {
		return nil, false
	}
	var names []string
	sameSelector := func(a, b demand.Part) bool { return a.Selector.Equal(b.Selector) }
	for parts := range ledger.Runs(s.request.Demand.Parts, sameSelector) {
		candidates, few := s.ledger.Candidates(ledger.NewFilter(parts[0].Selector), smallFleet-len(names))
		if !few || len(candidates) == 0 {
			return nil, false
		}
		names = append(names, candidates...)
	}
	slices.Sort(names)
	var scope ledger.Scope
	for _, name := range slices.Compact(names) {
		scope = append(scope, s.ledger.State(name))
	}
	return scope, true
}

// placeFromIndex puts a small new claim on one node of a large fleet, without a look at
// every node. Reporting false proves nothing.
func (s *Scheduler) placeFromIndex(quota solve.Allowance) ([]solve.PlacedPart, bool) {
	if !s.canSample() || len(s.request.Demand.Parts) > solve.SmallClaim {
		return nil, false
	}
	problem, _ := s.newProblem(scenario{s.scope, quota}, nil)
	problem.Base.Sampler = s.sampler()
	return problem.SolveOnOneNode(s.ledger.CardKinds)
}

func (s *Scheduler) canSample() bool { return len(s.scope) > smallFleet && s.isNewInFleet() }

func (s *Scheduler) sampler() *solve.Sampler {
	index := s.ledger.FreeIndexFor(s.request.Demand.Parts)
	return &solve.Sampler{Index: index, View: &s.view}
}

// holdsToGrant is holdsInOrder, with any equipment exchanged for its equal among some nodes that has been idle longest.
func (s *Scheduler) holdsToGrant(parts []solve.PlacedPart, nodes ledger.Scope) []api.Hold {
	s.preferLongestIdle(parts, nodes)
	return s.holdsInOrder(parts)
}

// holdsInOrder gives each hold the key of its part, and lists them in the order of the parts.
func (s *Scheduler) holdsInOrder(parts []solve.PlacedPart) []api.Hold {
	slices.SortFunc(parts, func(a, b solve.PlacedPart) int { return a.Position - b.Position })
	holds := make([]api.Hold, 0, len(parts))
	for _, p := range parts {
		for _, h := range p.Holds {
			h.Part = s.request.Demand.Parts[p.Position].Key
			holds = append(holds, h)
		}
	}
	return holds
}
