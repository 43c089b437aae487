package forecast

import (
	"cmp"
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

const (
	// maxStepsPermuted is the number of steps up to which every order is tried. Six steps have 720 orders.
	maxStepsPermuted = 6
	// A longer plan is shuffled for about shuffledSteps steps in all, but within these numbers of shuffles.
	shuffledSteps            = 10_000
	minShuffles, maxShuffles = 4, 500
	// waitersPerStep is how many waiters in the queue make a step count once more, because each step serves the
	// queue. It was set from BenchmarkBusyFleet.
	waitersPerStep = 40
)

// affordableOrders is how many orders of a plan can be tried beside so many waiters.
func affordableOrders(steps, waiters int) int {
	return shuffledSteps / max(steps, 1) / (1 + waiters/waitersPerStep)
}

// triesAllOrders reports whether a plan is short enough, and the queue too, to try every order.
func triesAllOrders(steps, waiters int) bool {
	if steps > maxStepsPermuted {
		return false
	}
	orders := 1
	for i := range steps {
		orders *= i + 1
	}
	return orders <= max(affordableOrders(steps, waiters), minShuffles)
}

// bestOrder is the order that is likeliest to succeed: deletes, then inventory, then updates, then new claims,
// and last new maintenance, which is accepted whatever is held.
func bestOrder(steps []*step) []*step {
	kinds := []api.Kind{
		api.KindSettings, api.KindProject, api.KindResourceType, api.KindResourceInstance, api.KindMaintenance,
		api.KindWebhook, api.KindResourceGroup, api.KindReservation,
	}
	rank := func(s *step) int {
		position := slices.Index(kinds, s.change.kind())
		switch {
		case s.deleting:
			return -position - 1 // Whatever depends on another object is deleted before it.
		case s.change.mayMakeRoom():
			return position
		case s.change.kind() == api.KindMaintenance:
			return len(kinds) + 1
		default:
			return len(kinds)
		}
	}
	return slices.SortedStableFunc(slices.Values(steps), func(a, b *step) int { return rank(a) - rank(b) })
}

// otherOrders yields every other order of a short plan, and a sample of those of a longer one.
// An order is good only until the next is asked for.
func otherOrders(first []*step, waiters int) iter.Seq[[]*step] {
	return func(yield func([]*step) bool) {
		order := slices.Clone(first)
		if triesAllOrders(len(order), waiters) {
			permute(order, 0, func() bool { return slices.Equal(order, first) || yield(order) })
		} else {
			sampleOrders(order, affordableOrders(len(order), waiters), yield)
		}
	}
}

// sampleOrders yields the orders that are likeliest to end otherwise than the first: its reverse, the largest
// requests first, and the same again with equal requests reversed. Then it yields shuffles, the same ones each time.
func sampleOrders(order []*step, shuffles int, yield func([]*step) bool) {
	slices.Reverse(order)
	if !yield(order) {
		return
	}
	for range 2 {
		slices.SortStableFunc(order, func(a, b *step) int { return cmp.Compare(a.cards(), b.cards()) })
		slices.Reverse(order)
		if !yield(order) {
			return
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range min(max(shuffles, minShuffles), maxShuffles) {
		random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		if !yield(order) {
			return
		}
	}
}

// permute calls visit with each permutation of the steps from an index on, and reports false if visit did.
func permute(order []*step, from int, visit func() bool) bool {
	if from == len(order) {
		return visit()
	}
	for i := from; i < len(order); i++ {
		order[from], order[i] = order[i], order[from]
		goOn := permute(order, from+1, visit)
		order[from], order[i] = order[i], order[from]
		if !goOn {
			return false
		}
	}
	return true
}

// cards is a rough size of what the step asks for.
func (s *step) cards() int {
	if s.deleting {
		return 0
	}
	count := 0
	for _, part := range s.change.After.demand().AtMost().Parts {
		for _, need := range part.Devices {
			count += need.Count
		}
	}
	return count
}
