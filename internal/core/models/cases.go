package models

import (
	"maps"
	"slices"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Case is a problem in which one choice of model has been made. It serves to explain a refusal.
type Case struct {
	// Need is the need for the chosen model.
	Need    *solve.Need
	Problem solve.Problem
	// Shape is the first of the problem's shapes that has the need.
	Shape *solve.Shape
}

// OpenNeed is the position of the first need of a shape whose model is still to be chosen, or -1.
func (r *Rule) OpenNeed(sh *solve.Shape) int {
	return slices.IndexFunc(sh.Needs, func(need *solve.Need) bool { return r.choosesModelOf(sh, need) })
}

// OnEachModel has a case for each model that the need at a position in a shape may take, the preferred first. It
// lists each of a request's names, even if no node has that model. Under same_model, the other needs of the family
// take the same model where they can. See [Rule.OpenNeed].
func (p Problem) OnEachModel(sh *solve.Shape, position int) []Case {
	need := sh.Needs[position]
	kinds := slices.Collect(maps.Keys(p.freeByKind(nil)))
	options := optionsOf(need, kinds)
	if need.Choices() != nil {
		options = nil
		for _, choice := range need.Choices() {
			options = append(options, newOption(choice, choice.Device.Classes[0]))
		}
	}
	var cases []Case
	for _, option := range options {
		if p.Rule.keptAllow(sh, option) {
			cases = append(cases, p.onModel(choiceKey{sh.FallbackOrder(), need}, sh, option, kinds))
		}
	}
	return cases
}

// keptAllow reports whether the kept parts leave a shape an option.
func (r *Rule) keptAllow(sh *solve.Shape, option modelOption) bool {
	fixed, isFixed := r.keptModels[option.family]
	return (!isFixed || fixed == option.model) && option.couldUseAll(r.keptKinds[sh.Part.Key.Request])
}

// FixedByKept reports whether the kept parts have fixed the model of a need of a shape.
func (r *Rule) FixedByKept(sh *solve.Shape, need *solve.Need) bool {
	isFixed := func(class api.Class) bool { return r.keptModels[demand.FamilyOf(class)] != "" }
	return r.keptKinds[sh.Part.Key.Request] != nil || slices.ContainsFunc(need.Device.Classes, isFixed)
}

// onModel is the case in which the need of a shape that has a key takes an option.
func (p Problem) onModel(
	key choiceKey, of *solve.Shape, chosen modelOption, kinds []unique.Handle[ledger.CardKind],
) Case {
	narrow := func(sh *solve.Shape, need *solve.Need) *solve.Need {
		if (choiceKey{sh.FallbackOrder(), need}) == key {
			return chosen.need
		}
		isInFamily := func(class api.Class) bool { return demand.FamilyOf(class) == chosen.family }
		if !p.Rule.sameModel || !namesNoModel(need) || !slices.ContainsFunc(need.Device.Classes, isInFamily) {
			return need
		}
		agrees := func(o modelOption) bool { return o.family != chosen.family || o.model == chosen.model }
		if options := optionsWhere(optionsOf(need, kinds), agrees); len(options) > 0 {
			return anyOption(options)
		}
		return need
	}
	shapes := make([]*solve.Shape, len(p.Base.Shapes))
	for i, sh := range p.Base.Shapes {
		shapes[i] = sh.WithNeeds(func(need *solve.Need) *solve.Need { return narrow(sh, need) })
	}
	p.Base.Shapes = solve.MergeShapes(shapes)
	hasTheParts := func(sh *solve.Shape) bool { return slices.Contains(sh.Positions(), of.Positions()[0]) }
	at := slices.IndexFunc(p.Base.Shapes, hasTheParts)
	return Case{chosen.need, p.Base, p.Base.Shapes[at]}
}
