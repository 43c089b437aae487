package solve

import (
	"maps"
	"slices"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// ModelCase is a problem in which one choice of model has been made. It serves to explain a refusal.
type ModelCase struct {
	// Need is the need for the chosen model.
	Need    *Need
	Problem Problem
	// Shape is the first of the problem's shapes that has the need.
	Shape *Shape
}

// OpenNeed is the position of the first need of a shape whose model the solver chooses, or -1.
func (p *Problem) OpenNeed(sh *Shape) int {
	return slices.IndexFunc(sh.Needs, func(need *Need) bool { return p.choosesModelOf(sh, need) })
}

// OnEachModel has a case for each model that the need at a position in a shape may take, the preferred first. It
// lists each of a request's names, even if no node has that model. Under same_model, the other needs of the family
// take the same model where they can. See [Problem.OpenNeed].
func (p Problem) OnEachModel(sh *Shape, position int) []ModelCase {
	need := sh.Needs[position]
	kinds := slices.Collect(maps.Keys(p.freeByKind(nil)))
	options := optionsOf(need, kinds)
	if need.choices != nil {
		options = nil
		for _, choice := range need.choices {
			options = append(options, newOption(choice, choice.Device.Classes[0]))
		}
	}
	var cases []ModelCase
	for _, option := range options {
		if p.Models.keptAllow(sh, option) {
			cases = append(cases, p.onModel(choiceKey{sh.request, need}, sh, option, kinds))
		}
	}
	return cases
}

// keptAllow reports whether the kept parts leave a shape an option.
func (r *ModelRule) keptAllow(sh *Shape, option modelOption) bool {
	fixed, isFixed := r.keptModels[option.family]
	return (!isFixed || fixed == option.model) && option.need.couldUseAll(r.keptKinds[sh.Part.Key.Request])
}

// FixedByKept reports whether the kept parts have fixed the model of a need of a shape.
func (r *ModelRule) FixedByKept(sh *Shape, need *Need) bool {
	isFixed := func(class api.Class) bool { return r.keptModels[demand.FamilyOf(class)] != "" }
	return r.keptKinds[sh.Part.Key.Request] != nil || slices.ContainsFunc(need.Device.Classes, isFixed)
}

// onModel is the case in which the need of a shape that has a key takes an option.
func (p Problem) onModel(
	key choiceKey, of *Shape, chosen modelOption, kinds []unique.Handle[ledger.CardKind],
) ModelCase {
	narrow := func(sh *Shape, need *Need) *Need {
		if (choiceKey{sh.request, need}) == key {
			return chosen.need
		}
		isInFamily := func(class api.Class) bool { return demand.FamilyOf(class) == chosen.family }
		if !p.Models.sameModel || !namesNoModel(need) || !slices.ContainsFunc(need.Device.Classes, isInFamily) {
			return need
		}
		agrees := func(o modelOption) bool { return o.family != chosen.family || o.model == chosen.model }
		if options := optionsWhere(optionsOf(need, kinds), agrees); len(options) > 0 {
			return anyOption(options)
		}
		return need
	}
	shapes := make([]*Shape, len(p.Shapes))
	for i, sh := range p.Shapes {
		shapes[i] = sh.withNeeds(func(need *Need) *Need { return narrow(sh, need) })
	}
	p.Shapes = mergeShapes(shapes)
	p.Models = ModelRule{}
	at := slices.IndexFunc(p.Shapes, func(sh *Shape) bool { return slices.Contains(sh.positions, of.positions[0]) })
	return ModelCase{chosen.need, p, p.Shapes[at]}
}
