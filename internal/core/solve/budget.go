package solve

import "math"

// A step is about the work of comparing two amounts of free space, which takes a few
// nanoseconds. Counting steps and not seconds makes equal inputs give equal answers.
//
// Every weight is a rough estimate of how many such comparisons some work costs. The
// weights were set by hand, so that a step takes about the same time in each phase;
// BenchmarkHardestRefusals times whole budgets. They bound time only, and never make an answer
// wrong. But changing one changes which of the hardest claims are decided.
const (
	// StepsToVisit is the cost of testing one node against one shape.
	StepsToVisit = 8
	// StepsToAssign is the cost of taking one part's resources from a node, or of handling one hold.
	StepsToAssign = 12
)

// The budgets of the phases of Solve. They were chosen by hand, as a trade between the
// quality of a placement and the time of a decision. BenchmarkTightGangs measures both.
const (
	// SearchSteps is the budget to place a claim, or to prove that it cannot be placed.
	// It is enough to decide every gang of up to SmallClaim parts in that benchmark.
	SearchSteps = 30_000_000
	// localSearchSteps leaves most of SearchSteps to backtracking, since only that can give a proof.
	localSearchSteps = SearchSteps / 3
	// improveSmallSteps is usually enough to prove that a small claim is on the best number of nodes.
	improveSmallSteps = 4_000_000
	// improveLargeSteps is less, because a large claim rarely reaches such a proof.
	improveLargeSteps = 600_000
	// repackSteps is for choosing among nodes that are equally good for the strategy.
	repackSteps = 300_000
	// SpareRoomSteps is for placing a claim again so that it strands no cards. It allows a few passes over a fleet.
	SpareRoomSteps = 4_000_000
	// spreadApartSteps is for giving each part of many selections its own node. It is enough for the largest claim.
	spreadApartSteps = SearchSteps / 3

	// SmallClaim is the most parts for which backtracking alone is reliable.
	SmallClaim = 16
)

// Budget counts the steps of one decision.
type Budget struct {
	used, limit int64
	// phaseLimit is what the limit would be if the budget as a whole had none.
	phaseLimit int64
}

// NewBudget makes a budget of so many steps.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit, phaseLimit: math.MaxInt64} }

// Unlimited makes a budget that only counts. Each phase of a decision still has its own bound.
func Unlimited() *Budget { return NewBudget(math.MaxInt64) }

// Spend counts steps, and reports whether the work may go on.
func (b *Budget) Spend(steps int) bool {
	b.used += int64(steps)
	return !b.Exhausted()
}

// Exhausted reports whether more steps have been spent than the limit allows.
func (b *Budget) Exhausted() bool { return b.used > b.limit }

// Used is the number of steps spent.
func (b *Budget) Used() int64 { return b.used }

// Left is the number of steps that the present phase has left. It ignores the limit of the budget as a whole, so
// that work which finishes within that limit does just what it would do without it.
func (b *Budget) Left() int64 { return max(b.phaseLimit-b.used, 0) }

// Within runs work with the limit lowered, so that it spends at most so many more steps.
func (b *Budget) Within(steps int64, work func()) {
	outer, outerPhase := b.limit, b.phaseLimit
	b.phaseLimit = min(outerPhase, b.used+steps)
	b.limit = min(outer, b.phaseLimit)
	work()
	b.limit, b.phaseLimit = outer, outerPhase
}

// Failure is the result of work that found no placement. That is a proof only if steps are left.
func (b *Budget) Failure() Result {
	if b.Exhausted() {
		return Result{Outcome: Undecided}
	}
	return Result{Outcome: Impossible}
}
