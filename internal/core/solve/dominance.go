package solve

import (
	"slices"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// maxComparisons bounds the hosts with which each host is compared, to keep pruning linear.
// Stopping early only prunes less.
const maxComparisons = 64

// hostClass is a host that was not pruned, and the number of such hosts that are equivalent to it.
type hostClass struct {
	host  *host
	count int
}

// pruneDominated lists the hosts, the roomiest first. It drops a host when at least
// maxOpened others have as much of every resource. A layout that opens no more nodes
// than that can always use those instead, so the search loses nothing.
func (hs *hostSet) pruneDominated(maxOpened int) []*host {
	selectors := hs.distinctSelectors()
	classesByBuild := map[unique.Handle[string]][]hostClass{}
	hs.problem.Steps.Spend(len(hs.hosts) * stepsToSortHost)

	isNeeded := func(h *host) bool {
		build := h.candidates[0].state.Node.Build
		classes := classesByBuild[build]
		dominating := 0
		for i := 0; i < min(len(classes), maxComparisons) && hs.problem.Steps.Spend(1); i++ {
			class := &classes[i]
			if !hs.dominates(class.host, h, selectors) {
				continue
			}
			dominating += class.count
			if dominating >= maxOpened {
				return false
			}
			if hs.dominates(h, class.host, selectors) {
				class.count++
				return true
			}
		}
		classesByBuild[build] = append(classes, hostClass{h, 1})
		return true
	}

	var needed []*host
	for _, h := range slices.SortedFunc(slices.Values(hs.hosts), roomiestFirst) {
		if h.kept || len(h.candidates) > 1 || isNeeded(h) {
			needed = append(needed, h)
		}
	}
	return needed
}

// distinctSelectors has one shape for each combination of a selector and a bundle index.
func (hs *hostSet) distinctSelectors() []*Shape {
	type selector struct {
		filter *ledger.Filter
		bundle int
	}
	var distinct []*Shape
	seen := map[selector]bool{}
	for _, sh := range hs.problem.Shapes {
		if key := (selector{sh.Filter, sh.Part.Bundle}); !seen[key] {
			seen[key] = true
			distinct = append(distinct, sh)
		}
	}
	return distinct
}

// dominates reports whether host a can take any parts that host b can, at no more cost
// in quota. Each must have exactly one candidate.
func (hs *hostSet) dominates(a, b *host, selectors []*Shape) bool {
	if !a.offer.covers(&b.offer) {
		return false
	}
	x := a.candidates[0].state
	y := b.candidates[0].state
	if x.Node.Build != y.Node.Build {
		return false
	}
	cardPairs := len(x.Node.Cards) * len(x.Node.Cards) / 2
	if !hs.problem.Steps.Spend(StepsToVisit*len(selectors) + cardPairs) {
		return false
	}
	wantsWhole := hs.problem.Shapes[0].Part.Whole
	if wantsWhole && y.Free.CanGrantWhole() && !x.Free.CanGrantWhole() {
		return false
	}
	onlyAllowsY := func(sh *Shape) bool { return sh.Allows(y) && !sh.Allows(x) }
	return hs.cardsCover(x, y) && !slices.ContainsFunc(selectors, onlyAllowsY)
}

// cardsCover pairs each card of b with the tightest card of a that has as much room. The nodes
// must be of one build. It may miss a pairing, which costs steps but never a placement.
func (hs *hostSet) cardsCover(a, b *ledger.NodeState) bool {
	var paired [api.MaxDevices]bool
	for i := range b.Node.Banks {
		bank := &b.Node.Banks[i]
		for card := bank.First; card < bank.End; card++ {
			partner := hs.tightestCover(a, b, bank, card, &paired)
			if partner < 0 {
				return false
			}
			paired[partner] = true
		}
	}
	return true
}

// tightestCover is the fullest card of a that is not yet paired and can stand in for a card of b, or -1.
func (hs *hostSet) tightestCover(
	a, b *ledger.NodeState, bank *ledger.Bank, card int, paired *[api.MaxDevices]bool,
) int {
	ordered := isOrdered(bank)
	costsDiffer := bank.Mode == ledger.ModeShares || hs.problem.Quota.BoundsDevices
	spaces := a.Free.Cards
	best := -1
	for j := bank.First; j < bank.End; j++ {
		if paired[j] || (best >= 0 && spaces[j].Fraction >= spaces[best].Fraction) {
			continue
		}
		if ordered && a.Node.Cards[j].Index != b.Node.Cards[card].Index {
			continue
		}
		hasRoom := spaces[j].Covers(b.Free.Cards[card])
		if hasRoom && (!costsDiffer || hs.costsNoMore(a.Node.Cards[j], b.Node.Cards[card])) {
			best = j
		}
	}
	return best
}

// costsNoMore reports whether any piece of card a counts no more against a quota than the same piece of card b.
func (hs *hostSet) costsNoMore(a, b *demand.Card) bool {
	quota := &hs.problem.Quota
	return a.Shares == b.Shares && quota.streamBudget(a) >= quota.streamBudget(b)
}
