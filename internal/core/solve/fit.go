package solve

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// bin is a node or bundle with a private copy of its free space, which a search may change.
type bin struct {
	state *ledger.NodeState
	free  ledger.Free
}

func newBin(s *ledger.NodeState) *bin { return &bin{s, s.Free.Clone()} }

// assignment is where one part goes.
type assignment struct {
	shape  *Shape
	state  *ledger.NodeState
	pieces []ledger.Piece // in the order of the shape's needs
}

// Preference is a bonus for a piece, which outweighs the solver's own ranking. It is 0, 1 or 2.
type Preference func(ledger.Piece) int64

// preferenceWeight is larger than any rank that a need gives.
const preferenceWeight = 1 << 60

// Fitter fits one part at a time onto one node, within a quota. It backtracks over the choice of cards.
type Fitter struct {
	quota  Allowance
	steps  *Budget
	prefer Preference // optional
	// options and taken are stacks. Each part that is being fitted has a stretch of both.
	options []option
	taken   []ledger.Piece
}

// NewFitter makes a fitter.
func NewFitter(quota Allowance, steps *Budget) *Fitter { return &Fitter{quota: quota, steps: steps} }

func (p *Problem) newFitter() Fitter { return Fitter{quota: p.Quota, steps: p.Steps} }

// Fits reports whether a part fits in what is free on a node or bundle, whatever its selector.
func (f *Fitter) Fits(s *ledger.NodeState, sh *Shape) bool { return f.fitsIn(s, &s.Free, sh) }

// TakesAny reports whether a node or bundle can take a part of any of the shapes.
func (f *Fitter) TakesAny(s *ledger.NodeState, shapes []*Shape) bool {
	// The smallest shapes come last, and are the likeliest to fit.
	for _, sh := range slices.Backward(shapes) {
		if f.CanTake(s, sh) {
			return true
		}
	}
	return false
}

// CanTake reports whether a part may go to a node or bundle, and fits there.
func (f *Fitter) CanTake(s *ledger.NodeState, sh *Shape) bool {
	return f.fitsIn(s, &s.Free, sh) && sh.Allows(s)
}

// EachHold offers accept every distinct way to fit a part in some free space of a node,
// the preferred first, until it accepts one. The holds have no pinned cores yet.
func EachHold(
	s *ledger.NodeState, free ledger.Free, sh *Shape, prefer Preference, steps *Budget, accept func(api.Hold) bool,
) {
	f := Fitter{steps: steps, prefer: prefer}
	f.eachWay(&bin{s, free}, sh, func(pieces []ledger.Piece) bool { return accept(assignment{sh, s, pieces}.hold()) })
}

// stepsToScanCards is the cost of looking at each card once for each need.
func stepsToScanCards(free *ledger.Free, sh *Shape) int { return len(free.Cards) * len(sh.Needs) / 2 }

// fitsIn reports whether a part fits, and changes nothing.
func (f *Fitter) fitsIn(s *ledger.NodeState, free *ledger.Free, sh *Shape) bool {
	if !f.steps.Spend(1) || !free.Amounts.Covers(sh.Takes) {
		return false
	}
	if !f.steps.Spend(StepsToVisit+stepsToScanCards(free, sh)) || sh.copies(s.Node, free) == 0 {
		return false
	}
	isSimple := len(sh.Needs) == 0 || len(sh.Needs) == 1 && !sh.Needs[0].mayTakeRun
	if isSimple && !f.quota.Bounded() {
		return true // copies is exact in this case.
	}
	quota := f.quota
	_, fits := f.take(&bin{s, free.Clone()}, sh)
	f.quota = quota
	return fits
}

// take fits a part in the preferred way, and takes it from the bin and the quota.
func (f *Fitter) take(b *bin, sh *Shape) (assignment, bool) {
	var taken assignment
	fits := f.eachWay(b, sh, func(pieces []ledger.Piece) bool {
		taken = assignment{sh, b.state, slices.Clone(pieces)}
		return true
	})
	return taken, fits
}

// fitting is one part that is being fitted.
type fitting struct {
	bin   *bin
	shape *Shape
	// firstTaken is where its pieces start in Fitter.taken.
	firstTaken int
	accept     func([]ledger.Piece) bool
}

// eachWay fits a part in every distinct way, the preferred first, until accept returns
// true. That way stays taken from the bin and the quota, and all others are undone.
func (f *Fitter) eachWay(b *bin, sh *Shape, accept func([]ledger.Piece) bool) bool {
	if !f.steps.Spend(1) || !b.free.Amounts.Covers(sh.Takes) {
		return false
	}
	if !f.steps.Spend(StepsToAssign + stepsToScanCards(&b.free, sh)) {
		return false
	}
	before := b.free
	if sh.Part.Whole {
		if !b.free.CanGrantWhole() {
			return false
		}
		b.free = b.free.Clone()
		b.free.TakeWhole()
	} else {
		b.free.Amounts = b.free.Amounts.Minus(sh.Takes)
		b.free.Idle = false
	}
	if f.chooseBank(&fitting{b, sh, len(f.taken), accept}, 0) {
		return true
	}
	b.free = before
	return false
}

// chooseBank tries each bank for the need at an index, and goes on to the later needs.
func (f *Fitter) chooseBank(job *fitting, needIndex int) bool {
	if needIndex == len(job.shape.Needs) {
		return f.chargeAndOffer(job)
	}
	node := job.bin.state.Node
	for i := range node.Banks {
		bank := &node.Banks[i]
		need := job.shape.Needs[needIndex].on(bank)
		if !need.ServedBy(bank.Kind) || !f.quota.mayAfford(bank, need) {
			continue
		}
		if _, forOnePart := need.supplyOn(node, &job.bin.free, bank); forOnePart < int64(need.pieces) {
			continue
		}
		first := len(f.options)
		f.options = need.appendOptions(f.options, node, &job.bin.free, bank)
		var accepted bool
		switch {
		case need.Device.Indices != nil:
			f.rank(f.options[first:])
			accepted = f.chooseOnEach(job, needIndex, f.options[first:], need.Device.Indices)
		case need.takesRunOf(bank):
			accepted = f.chooseRun(job, needIndex, bank, f.options[first:])
		default:
			f.rank(f.options[first:])
			accepted = f.choosePieces(job, needIndex, f.options[first:], need.pieces)
		}
		f.options = f.options[:first]
		if accepted {
			return true
		}
	}
	return false
}

func (f *Fitter) rank(options []option) {
	const stepsToSort = 3 // for each option; the logarithm of 8 cards
	f.steps.Spend(stepsToSort * len(options))
	if f.prefer != nil {
		for i := range options {
			options[i].rank -= preferenceWeight * f.prefer(options[i].piece)
		}
	}
	sortByRank(options)
}

// choosePieces takes so many of the options, in each combination that leaves different free space.
func (f *Fitter) choosePieces(job *fitting, needIndex int, options []option, wanted int) bool {
	if wanted == 0 {
		return f.chooseBank(job, needIndex+1)
	}
	cards := job.bin.free.Cards
	// The steps grow with i, because each option is compared with those before it.
	for i := 0; i+wanted <= len(options) && f.steps.Spend(2+i/2); i++ {
		piece := options[i].piece
		before := cards[piece.Card]
		if !before.Admits(piece.Takes) || f.repeatsAny(job.bin, piece, options[:i]) {
			continue
		}
		cards[piece.Card] = before.Minus(piece.Takes)
		f.taken = append(f.taken, piece)
		accepted := f.choosePieces(job, needIndex, options[i+1:], wanted-1)
		f.taken = f.taken[:len(f.taken)-1]
		if accepted {
			return true
		}
		cards[piece.Card] = before
		if job.shape.Needs[needIndex].TakesWholeCards() {
			break // Among whole cards, the best ranked are as good as any others.
		}
	}
	return false
}

// repeatsAny reports whether an earlier option takes the same from an equal card.
func (f *Fitter) repeatsAny(b *bin, piece ledger.Piece, earlier []option) bool {
	cards := b.state.Node.Cards
	for i := range earlier {
		other := &earlier[i].piece
		if other.Takes == piece.Takes && b.free.Cards[other.Card] == b.free.Cards[piece.Card] &&
			f.quota.streamBudget(cards[other.Card]) == f.quota.streamBudget(cards[piece.Card]) {
			return true
		}
	}
	return false
}

// chargeAndOffer charges a part that has all its pieces to the quota, and offers it for acceptance.
func (f *Fitter) chargeAndOffer(job *fitting) bool {
	pieces := f.taken[job.firstTaken:]
	before := f.quota
	if before.Bounded() {
		f.steps.Spend(StepsToAssign)
		rest, affordable := before.afterAssignment(assignment{job.shape, job.bin.state, pieces})
		if !affordable {
			return false
		}
		f.quota = rest
	}
	if job.accept(pieces) {
		return true
	}
	f.quota = before
	return false
}
