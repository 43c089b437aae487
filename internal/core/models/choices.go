package models

import (
	"cmp"
	"math"
	"slices"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
)

// modelChoice is some needs that get one model: that of a request that falls back or, under same_model, equal needs
// that name none.
type modelChoice struct {
	key choiceKey
	// shape is the first that has the need, and parts counts the parts of all that have it.
	shape *solve.Shape
	parts int64
	// twin is the position of the last earlier choice with which this one could trade models, or -1.
	twin int
}

// choiceKey tells choices apart. Equal needs have one address.
type choiceKey struct {
	request int // see [solve.Shape.FallbackOrder]
	need    *solve.Need
}

// choosesModels reports whether the rule binds any need of the problem.
func (p *Problem) choosesModels() bool {
	return slices.ContainsFunc(p.Base.Shapes, func(sh *solve.Shape) bool { return p.Rule.OpenNeed(sh) >= 0 })
}

func (r *Rule) choosesModelOf(sh *solve.Shape, need *solve.Need) bool {
	return sh.FallbackOrder() > 0 || (r.sameModel && namesNoModel(need))
}

func namesNoModel(n *solve.Need) bool { return n.Device.Model.Name == "" }

// modelChoices lists the choices in the order in which they get their preference: that of the requests' names.
// Those that have no preference come last.
func (p *Problem) modelChoices() []modelChoice {
	var choices []modelChoice
	positions := map[choiceKey]int{}
	for _, sh := range p.Base.Shapes {
		for _, need := range sh.Needs {
			if !p.Rule.choosesModelOf(sh, need) {
				continue
			}
			key := choiceKey{sh.FallbackOrder(), need}
			if _, known := positions[key]; !known {
				positions[key] = len(choices)
				choices = append(choices, modelChoice{key: key, shape: sh, twin: -1})
			}
			choices[positions[key]].parts += int64(sh.Count())
		}
	}
	slices.SortStableFunc(choices, func(a, b modelChoice) int {
		return cmp.Compare(cmp.Or(a.key.request, math.MaxInt), cmp.Or(b.key.request, math.MaxInt))
	})
	p.findTwins(choices)
	return choices
}

// findTwins links the requests that differ only in their names, and so could trade places.
func (p *Problem) findTwins(choices []modelChoice) {
	type twinKey struct {
		shape solve.ShapeKey
		parts int64
	}
	last := map[twinKey]int{}
	positionsMatter := p.Rule.topology.LargestGroup() > 1
	for i, choice := range choices {
		if choice.key.request == 0 || positionsMatter || p.Rule.keptKinds[choice.shape.Part.Key.Request] != nil {
			continue
		}
		key := twinKey{choice.shape.KeyWithoutRequest(), choice.parts}
		if earlier, found := last[key]; found {
			choices[i].twin = earlier
		}
		last[key] = i
	}
}

// optionsFor lists the options of each choice among some kinds of card, as far as the kept parts allow them.
func (p *Problem) optionsFor(choices []modelChoice, kinds []unique.Handle[ledger.CardKind]) [][]modelOption {
	all := make([][]modelOption, len(choices))
	byNeed := map[*solve.Need][]modelOption{}
	for i, choice := range choices {
		need := choice.key.need
		if _, known := byNeed[need]; !known {
			p.Base.Steps.Spend(len(kinds) * solve.StepsToAssign)
			byNeed[need] = optionsOf(need, kinds)
		}
		all[i] = byNeed[need]
		if kept := p.Rule.keptKinds[choice.shape.Part.Key.Request]; kept != nil {
			all[i] = optionsWhere(all[i], func(option modelOption) bool { return option.couldUseAll(kept) })
		}
	}
	return all
}

// withOptions is the problem in which each choice may take any of its options, and no rule binds the models.
func (p Problem) withOptions(choices []modelChoice, options [][]modelOption) solve.Problem {
	needs := make(map[choiceKey]*solve.Need, len(choices))
	for i, choice := range choices {
		p.Base.Steps.Spend(len(options[i]) * solve.StepsToAssign)
		needs[choice.key] = anyOption(options[i])
	}
	shapes := make([]*solve.Shape, len(p.Base.Shapes))
	for i, sh := range p.Base.Shapes {
		shapes[i] = sh.WithNeeds(func(need *solve.Need) *solve.Need {
			return cmp.Or(needs[choiceKey{sh.FallbackOrder(), need}], need)
		})
	}
	const stepsToRebuildShape = 8 * solve.StepsToAssign // It builds, hashes and sorts by a key.
	p.Base.Steps.Spend(len(shapes) * stepsToRebuildShape)
	p.Base.Shapes = solve.MergeShapes(shapes)
	return p.Base
}
