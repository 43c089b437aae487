package solve

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// This file has the rule for a need with indices, which takes one piece from each of the cards that it lists.
//
// The rest of the solver tries only one of several equal cards, which is sound only if no later part can tell them
// apart. So the shapes with indices come before all others but whole instances: see largerFirst.

// hasIndices reports whether a part asks for particular cards.
func (sh *Shape) hasIndices() bool { return len(sh.Needs) == 1 && sh.Needs[0].Device.Indices != nil }

// supplyOn is [Need.supply] for a bank of a node that serves the need. It counts only the cards that the need allows.
func (n *Need) supplyOn(node *ledger.Node, free *ledger.Free, b *ledger.Bank) (total, forOnePart int64) {
	n = n.on(b)
	if n.Device.Indices == nil {
		return n.supply(free, b)
	}
	if n.takesRunOf(b) && n.Device.Indices[0]%n.runAlignment(b) != 0 {
		return 0, 0
	}
	var fewest int64
	for i := b.First; i < b.End; i++ {
		pieces := n.piecesOn(free.Cards[i], b)
		if pieces == 0 || !slices.Contains(n.Device.Indices, node.Cards[i].Index) {
			continue
		}
		if forOnePart == 0 || pieces < fewest {
			fewest = pieces
		}
		forOnePart++
	}
	return fewest * forOnePart, forOnePart
}

// chooseOnEach takes one of the options on each card with one of some indices, in every combination.
func (f *Fitter) chooseOnEach(job *fitting, needIndex int, options []option, indices []int) bool {
	if len(indices) == 0 {
		return f.chooseBank(job, needIndex+1)
	}
	cards := job.bin.free.Cards
	for _, o := range options {
		if job.bin.state.Node.Cards[o.piece.Card].Index != indices[0] || !f.steps.Spend(len(options)) {
			continue
		}
		before := cards[o.piece.Card]
		cards[o.piece.Card] = before.Minus(o.piece.Takes)
		f.taken = append(f.taken, o.piece)
		accepted := f.chooseOnEach(job, needIndex, options, indices[1:])
		f.taken = f.taken[:len(f.taken)-1]
		if accepted {
			return true
		}
		cards[o.piece.Card] = before
	}
	return false
}

// RunAlignment is the number of which the first index must be a multiple, if the need takes its cards from a bank.
func (n *Need) RunAlignment(b *ledger.Bank) int {
	n = n.on(b)
	if !n.takesRunOf(b) {
		return 1
	}
	return n.runAlignment(b)
}

// HasRoomOn reports whether the card at a position of a node or bundle has room for one piece of the need.
func (n *Need) HasRoomOn(s *ledger.NodeState, card int) bool {
	bank := s.Node.BankOf(card)
	return n.ServedBy(bank.Kind) && n.on(bank).piecesOn(s.Free.Cards[card], bank) > 0
}
