package solve

import (
	"cmp"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// This file has the rule for AWS Neuron chips, which are the only cards whose positions matter.
// A process can use only chips with consecutive indices, so a part gets its chips as one run.

// isOrdered reports whether the positions of a bank's cards matter.
func isOrdered(b *ledger.Bank) bool { return b.Kind.Value().Class == api.Neuron }

// takesRunOf reports whether the need must get consecutive cards of a bank.
func (n *Need) takesRunOf(b *ledger.Bank) bool { return n.mayTakeRun && isOrdered(b) }

// TakesRunOn reports whether a part must get some of its cards on a node as one run.
func (sh *Shape) TakesRunOn(node *ledger.Node) bool {
	for i := range node.Banks {
		bank := &node.Banks[i]
		takesRun := func(n *Need) bool { return n.ServedBy(bank.Kind) && n.takesRunOf(bank) }
		if slices.ContainsFunc(sh.Needs, takesRun) {
			return true
		}
	}
	return false
}

// runAlignment is the number of which the first index of a run must be a multiple. The 16 chips
// of a Trn1 form a torus, on which only the aligned groups of 4 and of 8 are wired together.
func (n *Need) runAlignment(b *ledger.Bank) int {
	model := b.Kind.Value().Model
	if (model == "Trn1" || model == "Trn1n") && (n.pieces == 4 || n.pieces == 8) {
		return n.pieces
	}
	return 1
}

// runLength counts the consecutive free cards from a position on, up to the number that the need takes.
// It is 0 if a run may not start there.
func (n *Need) runLength(node *ledger.Node, free *ledger.Free, b *ledger.Bank, first int) int {
	firstIndex := node.Cards[first].Index
	if firstIndex%n.runAlignment(b) != 0 {
		return 0
	}
	length := 0
	for i := first; i < b.End && length < n.pieces; i++ {
		if node.Cards[i].Index != firstIndex+length || n.piecesOn(free.Cards[i], b) == 0 {
			break
		}
		length++
	}
	return length
}

// longestRun is the most cards of a bank that the need could get as one run.
func (n *Need) longestRun(s *ledger.NodeState, b *ledger.Bank) int64 {
	longest := 0
	for first := b.First; first < b.End; first++ {
		longest = max(longest, n.runLength(s.Node, &s.Free, b, first))
	}
	return int64(longest)
}

// chooseRun tries each run of a bank for the need at an index. The options are the bank's free
// cards in order. It tries the lowest run first, unless the fitter prefers the cards of another.
func (f *Fitter) chooseRun(job *fitting, needIndex int, b *ledger.Bank, options []option) bool {
	need := job.shape.Needs[needIndex].on(b)
	f.steps.Spend(len(options) * need.pieces)
	var runs [][]option
	for i, o := range options {
		if need.runLength(job.bin.state.Node, &job.bin.free, b, o.piece.Card) == need.pieces {
			runs = append(runs, options[i:i+need.pieces])
		}
	}
	if f.prefer != nil {
		slices.SortStableFunc(runs, func(x, y []option) int { return cmp.Compare(f.bonus(y), f.bonus(x)) })
	}
	for _, run := range runs {
		if f.choosePieces(job, needIndex, run, need.pieces) {
			return true
		}
	}
	return false
}

// bonus adds up the fitter's preference for the cards of a run.
func (f *Fitter) bonus(run []option) int64 {
	var total int64
	for _, o := range run {
		total += f.prefer(o.piece)
	}
	return total
}
