package models

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// probeSteps is the budget of each search that only serves to rule out combinations of models. It is enough to
// pass over 10,000 nodes a few times, and leaves most of SearchSteps to the searches that can find the placement.
const probeSteps = solve.SearchSteps / 15

// search finds the first combination of models, in lexicographic order, on which a problem has a solution.
//
// Its state is the options that each choice has left. It tries the first of each. If that fails, a binary search finds
// the earliest choice that is to blame, by letting the later ones take any of their options, and it goes on without
// that choice's first option. It never passes over a combination that is undecided, since that might be the answer.
type search struct {
	problem Problem
	choices []modelChoice
	supply  modelSupply
	// attempt solves a problem whose models have been chosen.
	attempt func(solve.Problem) solve.Result
}

// chooseModels is the result of an attempt on the first models on which the parts fit.
func (p Problem) chooseModels(attempt func(solve.Problem) solve.Result) solve.Result {
	supply, kinds := p.supplyOfModels()
	s := search{problem: p, choices: p.modelChoices(), supply: supply, attempt: attempt}
	options, possible := s.withFirstOptions(p.optionsFor(s.choices, kinds), 0)
	if !possible {
		return p.Base.Steps.Failure()
	}
	if s.hasPreference() || !slices.ContainsFunc(options, func(of []modelOption) bool { return len(of) > 1 }) {
		return s.searchFrom(0, options)
	}

	// No model is preferred, so the placement that ignores the rule is the best if it happens to obey it.
	// If not, the model that it has most of is the likeliest to suit the strategy.
	var mixed solve.Result
	p.Base.Steps.Within(p.Base.Steps.Left()/2, func() { mixed = attempt(p.withOptions(s.choices, options)) })
	if mixed.Outcome == solve.Impossible || (mixed.Parts != nil && p.Rule.Allows(p.Base.Nodes, mixed.Parts)) {
		return mixed
	}
	options = mostUsedFirst(options, p.Base.Nodes, solve.HoldsOf(mixed.Parts))
	best := s.searchFrom(0, options)
	if p.Base.Arranger != nil && best.Parts != nil && mixed.Parts != nil {
		p.Base.Steps.Within(p.Base.ImproveSteps(), func() { best = s.inFewerDomains(best, mixed, options) })
	}
	return best
}

// inFewerDomains tries the other options of the first choice, for as long as the best result lies in more domains
// than the one that mixes models.
func (s *search) inFewerDomains(best, mixed solve.Result, options [][]modelOption) solve.Result {
	base := s.problem.Base
	hasFewer := func(a, b solve.Result) bool { return base.Arranger.CompareDomains(base, a.Parts, b.Parts) < 0 }
	for _, option := range options[0][1:] {
		if base.Steps.Exhausted() || !hasFewer(mixed, best) {
			break
		}
		narrowed := slices.Clone(options)
		narrowed[0] = []modelOption{option}
		if other := s.searchFrom(0, narrowed); other.Outcome == solve.Fits && hasFewer(other, best) {
			best = other
		}
	}
	return best
}

func (s *search) hasPreference() bool { return s.choices[0].key.request > 0 }

// mostUsedFirst sorts the options of each choice by how much some holds have of their models.
func mostUsedFirst(options [][]modelOption, nodes ledger.Scope, holds []api.Hold) [][]modelOption {
	used := map[string]int64{}
	for i := range holds {
		node := nodes.StateOf(&holds[i]).Node
		for _, d := range holds[i].Devices {
			used[node.Card(d).Model] += d.Fraction
		}
	}
	sorted := make([][]modelOption, len(options))
	for i := range options {
		sorted[i] = slices.SortedStableFunc(slices.Values(options[i]), func(a, b modelOption) int {
			return cmp.Compare(used[b.model], used[a.model])
		})
	}
	return sorted
}

// searchFrom finds the first combination of some options. Each choice before a position has only one left.
func (s *search) searchFrom(from int, options [][]modelOption) solve.Result {
	steps := s.problem.Base.Steps
	first, possible := s.withFirstOptions(options, len(options))
	if possible {
		if result := s.attempt(s.problem.withOptions(s.choices, first)); result.Outcome != solve.Impossible {
			return result
		}
	}

	var open []int // the choices that have more than one option
	for choice := from; choice < len(options); choice++ {
		if len(options[choice]) > 1 {
			open = append(open, choice)
		}
	}
	if open == nil || (from == 0 && len(open) > 1 && s.isRuledOut(options, 0)) {
		return steps.Failure()
	}
	// No solution gives the choices up to the blamed one their first options. The attempt has shown that for the last.
	blamed := firstPassing(len(open)-1, func(i int) bool { return s.isRuledOut(options, open[i]+1) })
	for _, choice := range slices.Backward(open[:blamed+1]) {
		rest, possible := s.withoutFirstOption(options, choice)
		if steps.Exhausted() {
			break
		}
		if !possible {
			continue
		}
		if result := s.searchFrom(choice, rest); result.Outcome != solve.Impossible {
			return result
		}
	}
	return steps.Failure()
}

// firstPassing finds a number below n that passes a test while the one before it fails, or returns n.
// It tries 0 by itself first, since a model that is full is so for one choice after another.
func firstPassing(n int, passes func(int) bool) int {
	if n == 0 || passes(0) {
		return 0
	}
	return 1 + sort.Search(n-1, func(i int) bool { return passes(i + 1) })
}

// isRuledOut reports whether it can prove that nothing fits once so many choices have their first options.
func (s *search) isRuledOut(options [][]modelOption, chosen int) bool {
	narrowed, possible := s.withFirstOptions(options, chosen)
	if !possible {
		return true
	}
	outcome := solve.Undecided
	s.problem.Base.Steps.Within(probeSteps, func() { outcome = s.problem.withOptions(s.choices, narrowed).Decide() })
	return outcome == solve.Impossible
}

// withFirstOptions leaves so many choices only their first options. It drops the options that those rule out for the
// later choices, by same_model or by using up a model. It reports false if those cannot all be served then.
func (s *search) withFirstOptions(options [][]modelOption, chosen int) ([][]modelOption, bool) {
	supply := s.supply.clone()
	models := map[demand.Family]string{}
	maps.Copy(models, s.problem.Rule.keptModels)
	narrowed := make([][]modelOption, len(options))
	for i, choice := range s.choices {
		s.problem.Base.Steps.Spend(len(options[i]) * solve.StepsToAssign)
		narrowed[i] = optionsWhere(options[i], func(option modelOption) bool {
			fixed, isFixed := models[option.family]
			return (!isFixed || fixed == option.model) && supply.covers(option, choice.parts)
		})
		if len(narrowed[i]) == 0 {
			return nil, false
		}
		if i >= chosen {
			continue
		}
		option := narrowed[i][0]
		narrowed[i] = narrowed[i][:1]
		supply.take(option, choice.parts)
		if s.problem.Rule.sameModel {
			models[option.family] = option.model
		}
	}
	return narrowed, supply.coversTogether(s.choices[chosen:], narrowed[chosen:])
}

// withoutFirstOption gives the choices before one their first options, and drops that one's first. Its later twins
// lose that option too: if one of them could have it, the two could trade. It reports false if no option is left.
func (s *search) withoutFirstOption(options [][]modelOption, choice int) ([][]modelOption, bool) {
	rest, possible := s.withFirstOptions(options, choice)
	if !possible || len(rest[choice]) == 1 {
		return nil, false
	}
	dropped := rest[choice][0]
	last := choice
	for i := choice; i < len(rest); i++ {
		if i == choice || s.choices[i].twin == last {
			rest[i] = optionsWhere(rest[i], func(option modelOption) bool { return option != dropped })
			last = i
		}
	}
	return rest, true
}
