package solve

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// measuresPerStep is how many measures are updated in a step. It is a tight loop over one array.
const measuresPerStep = 8

// backtracker searches every way to assign the parts, by bin completion: it chooses all that
// one node takes, and then never comes back to that node. What a node wastes is thus known at
// once, and the measures end a branch as soon as the later nodes cannot make up for the waste.
//
// It breaks symmetry in three ways. Equal parts are counted, equal cards and equal nodes
// are tried only once, and each state that has failed is remembered.
type backtracker struct {
	fitter   Fitter
	limits   nodeLimits
	shapes   []*Shape
	takes    []measureVector // by shape
	measures int             // the number of them in use
	stages   []stage
	// maximalOnly is set if it never hurts to place a part sooner. The search then leaves a
	// node only when nothing more fits on it.
	maximalOnly bool

	left     []int         // the parts still to place, by shape
	wanted   measureVector // by those parts
	leftHash uint64        // of left
	opened   int
	failed   map[uint64]struct{}
	// assignments is filled in backwards, as a successful search returns.
	assignments []assignment
}

// backtrack finds a layout on the hosts within the limits if there is one, unless the steps run out.
func (hs *hostSet) backtrack(hosts []*host, limits nodeLimits) *layout {
	p := hs.problem
	references := referenceShapes(p.Shapes)
	s := &backtracker{
		fitter:      p.newFitter(),
		limits:      limits,
		shapes:      p.Shapes,
		takes:       make([]measureVector, len(p.Shapes)),
		measures:    len(resourceVector{}) + len(references),
		maximalOnly: limits.fewest == 0 && !p.Quota.Bounded(),
		left:        make([]int, len(p.Shapes)),
		failed:      map[uint64]struct{}{},
	}
	for i, sh := range p.Shapes {
		s.takes[i] = measureShape(sh, references)
		s.addLeft(i, sh.Count())
	}
	if !p.Steps.Spend((len(hosts) + len(p.Shapes)) * s.measures * StepsToVisit) {
		return nil
	}
	s.stages = hs.newStages(hosts, references, s.wanted)
	if !s.placeFrom(0, 1) {
		return nil
	}
	slices.Reverse(s.assignments)
	return p.newLayout(s.assignments)
}

// addLeft changes the number of parts of a shape that are still to place.
func (s *backtracker) addLeft(shape, parts int) {
	s.left[shape] += parts
	s.leftHash += uint64(parts) * mix64(uint64(shape)+1)
	for m, takes := range s.takes[shape][:s.measures] {
		s.wanted[m] += int64(parts) * takes
	}
}

func (s *backtracker) partsLeft() int { return int(s.wanted[dimParts]) }

// mayOpen is how many more nodes the limits allow.
func (s *backtracker) mayOpen() int { return s.limits.most - s.opened }

// placeFrom places the remaining parts on the stages from one on. The value of opens is 0
// if the host of the stage before already has a part, and otherwise 1.
func (s *backtracker) placeFrom(at, opens int) bool {
	if s.partsLeft() == 0 {
		return s.opened >= s.limits.fewest
	}
	for at < len(s.stages) && s.fitter.steps.Spend(StepsToAssign) {
		st := &s.stages[at]
		if st.firstOfHost && st.kept {
			opens = 0
		} else if st.firstOfHost {
			opens = 1
		}
		if !s.canMeetLimits(st, opens) || !s.isNewState(at, uint64(opens)) {
			return false
		}
		if s.use(at, opens) {
			return true
		}
		if !s.canLeaveEmpty(st, opens) {
			return false
		}
		at = st.nextIfEmpty
	}
	return false
}

func (s *backtracker) canMeetLimits(st *stage, opens int) bool {
	mostReachable := s.opened + min(s.partsLeft(), opens+st.laterHosts)
	return opens <= s.mayOpen() && mostReachable >= s.limits.fewest
}

// use places at least one part on a stage, which opens so many nodes, and then places the rest.
func (s *backtracker) use(at, opens int) bool {
	st := &s.stages[at]
	slack := s.offerAfter(st, s.mayOpen()-opens)
	for m, wanted := range s.wanted[:s.measures] {
		if wanted-st.offer[m] > slack[m] {
			return false
		}
	}
	s.opened += opens
	if s.addAnyPart(at, 0, &slack) == filled {
		return true
	}
	s.opened -= opens
	return false
}

// canLeaveEmpty reports whether a layout that leaves a stage empty could exist, and be needed.
func (s *backtracker) canLeaveEmpty(st *stage, opens int) bool {
	offered := s.offerAfter(st, s.mayOpen())
	for m, wanted := range s.wanted[:s.measures] {
		if wanted > offered[m] {
			return false
		}
	}
	freeToUse := opens == 0 || s.mayOpen() >= s.partsLeft()
	return !s.maximalOnly || !freeToUse || !s.takesMore(st)
}

// offerAfter is the most that the later stages offer, if so many more nodes may be opened.
func (s *backtracker) offerAfter(st *stage, nodes int) measureVector {
	var offer measureVector
	for m := range s.measures {
		onNewNodes := ledger.Product(st.laterLargest[m], int64(nodes))
		offer[m] = min(st.laterTotal[m], ledger.Sum(st.laterOpen[m], onNewNodes))
	}
	return offer
}

// fillResult is how an attempt to add more parts to a stage ended.
type fillResult uint8

const (
	filled       fillResult = iota // every part has been placed
	mustAddMore                    // nothing worked, and the later stages lack room for what is left
	mayMoveOnNow                   // nothing worked, but the later stages may have room for what is left
)

// addAnyPart tries adding a part of each shape from one on. The parts of the shapes that
// it passes over must go to later stages, and so must fit in the slack.
func (s *backtracker) addAnyPart(at, firstShape int, inherited *measureVector) fillResult {
	slack := *inherited
	for shape := firstShape; shape < len(s.shapes) && s.fitter.steps.Spend(1); shape++ {
		if s.left[shape] == 0 {
			continue
		}
		if s.addPart(at, shape, &slack) {
			return filled
		}
		s.fitter.steps.Spend(s.measures / measuresPerStep)
		var signs int64 // negative if any slack is, which spares a branch for each measure
		for m, takes := range s.takes[shape][:s.measures] {
			slack[m] -= int64(s.left[shape]) * takes
			signs |= slack[m]
		}
		if signs < 0 {
			return mustAddMore
		}
	}
	return mayMoveOnNow
}

// addPart fits one part on a stage in each way, and goes on from there.
func (s *backtracker) addPart(at, shape int, slack *measureVector) bool {
	st := &s.stages[at]
	sh := s.shapes[shape]
	neededElsewhere := s.partsLeft() <= s.limits.fewest-s.opened
	if !st.bin.free.Amounts.Covers(sh.Takes) || neededElsewhere || !sh.Allows(st.bin.state) {
		return false
	}
	return s.fitter.eachWay(&st.bin, sh, func(pieces []ledger.Piece) bool {
		s.addLeft(shape, -1)
		if (!st.hasChoices || s.isNewFilling(at, shape)) && s.completeStage(at, shape, slack) {
			s.assignments = append(s.assignments, assignment{sh, st.bin.state, slices.Clone(pieces)})
			return true
		}
		s.addLeft(shape, +1)
		return false
	})
}

// completeStage goes on from a stage that has a part: first by adding more, and then by moving to the next stage.
func (s *backtracker) completeStage(at, firstShape int, slack *measureVector) bool {
	if result := s.addAnyPart(at, firstShape, slack); result != mayMoveOnNow {
		return result == filled
	}
	if s.fitter.steps.Exhausted() || (s.maximalOnly && s.takesMore(&s.stages[at])) {
		return false
	}
	return s.placeFrom(at+1, 0)
}

// takesMore reports whether any remaining part fits on a stage.
func (s *backtracker) takesMore(st *stage) bool {
	for i, sh := range slices.Backward(s.shapes) {
		if s.left[i] > 0 && s.fitter.fitsIn(st.bin.state, &st.bin.free, sh) && sh.Allows(st.bin.state) {
			return true
		}
	}
	return false
}

// isNewState records the state of the search, and reports whether it is new. A state that
// comes up again has failed, or the search would have ended. States are told apart by a 64-bit
// hash. A search has about a million at most, so two collide once in thirty million searches.
func (s *backtracker) isNewState(at int, detail uint64) bool {
	const stepsToRemember = 2 * StepsToAssign // a write to a large map, which misses the cache
	s.fitter.steps.Spend(stepsToRemember)
	key := mix64(mix64(s.leftHash+uint64(at)) + detail)
	limitsMatter := s.limits.fewest > 0 || s.mayOpen() < s.partsLeft()
	if limitsMatter {
		key = mix64(key + uint64(s.opened) + 1)
	}
	for _, left := range s.fitter.quota.Left {
		key = mix64(key + uint64(left))
	}
	_, seen := s.failed[key]
	s.failed[key] = struct{}{}
	return !seen
}

// isNewFilling is isNewState for a stage that is partly filled. The hashes of the cards are
// added up, so two fillings are the same if they differ only in the order of equal cards.
func (s *backtracker) isNewFilling(at, shape int) bool {
	b := &s.stages[at].bin
	s.fitter.steps.Spend(len(b.free.Cards))
	// Adding 2 keeps the shape clear of the details 0 and 1, which placeFrom uses.
	hash := mix64(uint64(b.free.Amounts.Millis) + uint64(shape+2)<<40)
	hash = mix64(hash + uint64(b.free.Amounts.Memory))
	hash = mix64(hash + uint64(b.free.Amounts.Disk))
	hash = mix64(hash + uint64(b.free.Amounts.Cores))
	node := b.state.Node
	for bankIndex := range node.Banks {
		bank := &node.Banks[bankIndex]
		ordered := isOrdered(bank) || s.shapes[shape].hasIndices()
		for i := bank.First; i < bank.End; i++ {
			free := b.free.Cards[i]
			card := node.Cards[i]
			fixed := uint64(bankIndex)<<32 + uint64(card.Shares)<<48
			cardHash := mix64(packCardSpace(free)) + uint64(free.Streams) + fixed
			if ordered {
				cardHash += mix64(uint64(card.Index) + 1)
			}
			if budget := s.fitter.quota.streamBudget(card); budget != 0 {
				cardHash += mix64(uint64(budget))
			}
			hash += mix64(cardHash)
		}
	}
	return s.isNewState(at, hash)
}

// packCardSpace puts all that bounds a card's use, except for its streams, into one word.
func packCardSpace(c ledger.CardSpace) uint64 {
	word := uint64(c.Fraction) | uint64(c.Shares)<<16 | uint64(c.UsedProfiles)<<32 | uint64(c.UsedSlices)<<48
	if c.OutOfService {
		word |= 1 << 56
	}
	return word
}

// mix64 is the output function of the SplitMix64 generator, with that generator's constants.
func mix64(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
