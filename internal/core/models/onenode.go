package models

import (
	"slices"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
)

// SolveOnOneNode is the quick path of [solve.Problem.SolveOnOneNode], and cardKinds lists those of the fleet.
// It passes over a model only if no node has room for even one part on it, so a placement that it finds is on the
// first models that fit.
func (p Problem) SolveOnOneNode(cardKinds func() []unique.Handle[ledger.CardKind]) ([]solve.PlacedPart, bool) {
	if !p.choosesModels() {
		return p.Base.SolveOnOneNode()
	}
	if slices.ContainsFunc(p.Base.Shapes, (*solve.Shape).WantsSlice) {
		return nil, false
	}
	choices := p.modelChoices()
	options := p.optionsFor(choices, cardKinds())
	for i, choice := range choices {
		for choice.key.request > 0 && len(options[i]) > 1 && !p.hasRoomForOnePart(choice, options[i][0]) {
			options[i] = options[i][1:]
		}
		if len(options[i]) == 0 {
			return nil, false
		}
		if choice.key.request > 0 {
			options[i] = options[i][:1]
		}
	}
	parts, found := p.withOptions(choices, options).SolveOnOneNode()
	if !found || !p.Rule.Allows(p.Base.Nodes, parts) {
		return nil, false
	}
	return parts, true
}

// hasRoomForOnePart reports whether the quota may allow a request on a model, and any of the ledger's nodes can take
// one part of it. It looks at every node only if a sample has none.
func (p *Problem) hasRoomForOnePart(choice modelChoice, option modelOption) bool {
	sh := choice.shape.WithNeeds(func(*solve.Need) *solve.Need { return option.need })
	if !p.Base.Quota.CouldCover([]*solve.Shape{sh}) {
		return false
	}
	// The buckets come in no order, so what is spent on them must not count.
	fitter := solve.NewFitter(p.Base.Quota, solve.Unlimited())
	canTake := func(s *ledger.NodeState) bool {
		hasModel := slices.ContainsFunc(s.Node.Banks, func(b ledger.Bank) bool { return option.need.ServedBy(b.Kind) })
		return hasModel && fitter.CanTake(p.Base.Sampler.View.See(s), sh)
	}
	if p.Base.Sampler.Any(sh, canTake) {
		return true
	}
	p.Base.Steps.Spend(len(p.Base.Nodes) * solve.StepsToVisit)
	return slices.ContainsFunc(p.Base.Nodes, canTake)
}
