package forecast

import (
	"cmp"
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

const (
	// mostPermuted is the number of steps up to which every order is tried.
	mostPermuted = 6
	// A longer plan is shuffled for about stepBudget steps in all, within these bounds.
	stepBudget                   = 10_000
	fewestShuffles, mostShuffles = 4, 500
)

// kindest puts releases first, then inventory, then updates, then new claims.
func kindest(steps []*step) []*step {
	kinds := []api.Kind{api.KindProject, api.KindResourceType, api.KindResourceInstance, api.KindResourceGroup, api.KindReservation}
	rank := func(s *step) int {
		switch position := slices.Index(kinds, s.kind()); {
		case s.deleting:
			return -position - 1
		case s.mayMakeRoom():
			return position
		default:
			return len(kinds)
		}
	}
	return slices.SortedStableFunc(slices.Values(steps), func(a, b *step) int { return rank(a) - rank(b) })
}

// otherOrders yields every other order of a short plan. Of a longer one it yields
// those most likely to end otherwise, and then shuffles, the same ones each time.
// An order is good until the next is asked for.
func otherOrders(first []*step) iter.Seq[[]*step] {
	return func(yield func([]*step) bool) {
		order := slices.Clone(first)
		if len(order) <= mostPermuted {
			permute(order, 0, func() bool { return slices.Equal(order, first) || yield(order) })
			return
		}
		for range 2 {
			if slices.Reverse(order); !yield(order) {
				return
			}
			slices.SortStableFunc(order, func(a, b *step) int { return cmp.Compare(a.cards(), b.cards()) })
		}
		if slices.Reverse(order); !yield(order) {
			return
		}
		random := rand.New(rand.NewPCG(1, 1))
		for range min(max(stepBudget/len(order), fewestShuffles), mostShuffles) {
			if random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] }); !yield(order) {
				return
			}
		}
	}
}

func permute(order []*step, from int, visit func() bool) bool {
	if from == len(order) {
		return visit()
	}
	for i := from; i < len(order); i++ {
		order[from], order[i] = order[i], order[from]
		more := permute(order, from+1, visit)
		if order[from], order[i] = order[i], order[from]; !more {
			return false
		}
	}
	return true
}

// cards is a rough size of what the step asks for.
func (s *step) cards() (count int) {
	if s.deleting {
		return 0
	}
	for _, part := range s.After.demand.Parts {
		for _, need := range part.Devices {
			count += need.Count
		}
	}
	return count
}
