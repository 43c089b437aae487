package scheduler

// A step is about the work of comparing two rooms. Counting steps, not seconds,
// is what makes equal inputs give equal answers.
const (
	quickSteps   = 1_000_000  // for all of PlaceQuickly
	solveSteps   = 30_000_000 // to place a claim, or prove that it cannot be placed
	probeSteps   = 4_000_000  // for each question that only words a refusal
	keepSteps    = 8_000_000  // for all tries at moving few parts in an update
	improveSteps = 600_000    // to better the instance count of a large claim
	perfectSteps = 4_000_000  // to do so for a small one
	settleSteps  = 300_000    // to choose among placements that are equally good
	gapSteps     = 300_000    // to try each gap between bookings for the earliest start
	shieldSteps  = 10_000_000 // after which no further waiter is given a shield
	repeatSteps  = 1_000_000  // after which only the first of like waiters is
	smallClaim   = 16         // parts

	stepsToVisit = 8  // a site
	stepsToSeat  = 12 // a part
)

// budget counts the steps of one decision.
type budget struct {
	used, limit int64
}

// spend counts steps, and reports whether the work may go on.
func (b *budget) spend(steps int) bool {
	b.used += int64(steps)
	return !b.spent()
}

func (b *budget) spent() bool { return b.used > b.limit }

// within lets work take that many more steps at most, and reports whether they sufficed.
func (b *budget) within(steps int64, work func()) bool {
	outer := b.limit
	b.limit = min(outer, b.used+steps)
	work()
	sufficed := !b.spent()
	b.limit = outer
	return sufficed
}
