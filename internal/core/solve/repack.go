package solve

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// These bounds keep repacking a small part of the time that a gang takes. They were chosen by hand.
const (
	// maxRepackedNodes bounds the nodes of one claim that are repacked. Those with the fewest
	// cards go first, since they are the likeliest to fit on a node that is already in use.
	maxRepackedNodes = 16
	// maxRepackScans bounds the nodes that are tried for all of them, where there is no sampler.
	maxRepackScans = 4096
)

// repack lets the scorer improve a layout. It keeps the parts of each node together,
// and moves them to the node where they cost least, so the number of nodes stays as the
// strategy made it. It leaves a layout alone if a move could change its cost in quota.
func (hs *hostSet) repack(assignments []assignment) []assignment {
	p := hs.problem
	if !p.WantsBest() || p.Quota.Bounded() {
		return assignments
	}
	slices.SortStableFunc(assignments, func(a, b assignment) int {
		return strings.Compare(a.state.Node.Name, b.state.Node.Name)
	})
	sameNode := func(a, b assignment) bool { return a.state.Node == b.state.Node }
	groups := slices.Collect(ledger.Runs(assignments, sameNode))
	slices.SortStableFunc(groups, func(a, b []assignment) int { return cmp.Compare(cardsIn(a), cardsIn(b)) })

	inUse := map[*ledger.Node]bool{}
	maps.Copy(inUse, p.kept)
	for _, group := range groups {
		inUse[group[0].state.Node] = true
	}
	p.Steps.Within(p.stepsPerSelection(repackSteps), func() {
		scanned := 0
		for _, group := range groups[:min(len(groups), maxRepackedNodes)] {
			if !p.kept[group[0].state.Node] && scanned < maxRepackScans && !p.Steps.Exhausted() {
				scanned += hs.moveToBestNode(group, inUse)
			}
		}
	})
	return assignments
}

// moveToBestNode overwrites the assignments of one node with better ones, if it finds
// any. It returns the number of nodes that it had to scan.
func (hs *hostSet) moveToBestNode(group []assignment, inUse map[*ledger.Node]bool) int {
	var l load
	for _, a := range group {
		l.add(a.shape, 1)
	}
	delete(inUse, group[0].state.Node)
	picker := hs.problem.newPicker(&l, inUse)
	picker.try(group[0].state)
	scanned := 0
	if !picker.trySample() {
		for _, c := range hs.candidates {
			picker.try(c.state)
		}
		scanned = len(hs.candidates)
	}
	copy(group, picker.assignments)
	inUse[group[0].state.Node] = true
	return scanned
}

func cardsIn(assignments []assignment) int64 {
	var cards int64
	for _, a := range assignments {
		cards += a.shape.cards
	}
	return cards
}
