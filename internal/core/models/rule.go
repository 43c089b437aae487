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

// Rule says which parts of a claim must get the same model, and which models its kept parts have fixed.
// The parts of a request that falls back share one. Under same_model, so do all needs of a family that name none.
type Rule struct {
	parts     []demand.Part
	topology  demand.Topology
	sameModel bool
	// keptKinds has the kinds of card that the kept parts of each request have, if it falls back.
	keptKinds map[string][]unique.Handle[ledger.CardKind]
	// keptModels has the model that the kept parts have fixed for each family, under same_model.
	keptModels map[demand.Family]string
}

// NewRule is the rule of a demand of which nothing is kept yet.
func NewRule(d demand.Demand) Rule {
	return Rule{parts: d.Parts, topology: d.Topology, sameModel: d.SameModel}
}

// binds reports whether the rule ties a need to the model of any other.
func (r *Rule) binds(need *demand.DeviceNeed) bool {
	return need.FallsBack() || (r.sameModel && need.Model.Name == "")
}

// Keep records the models of a part that stays on some of the nodes.
// If they disagree with those of the parts before it, it records nothing and reports false.
func (r *Rule) Keep(nodes ledger.Scope, part solve.PlacedPart) bool {
	if r.parts == nil {
		return true
	}
	asked := &r.parts[part.Position]
	models := r.keptModels
	for i, kind := range r.boundKinds(nodes, part) {
		family := demand.FamilyOf(kind.Value().Class)
		fixed, isFixed := models[family]
		if isFixed && fixed != kind.Value().Model {
			return false
		}
		if r.sameModel && !isFixed {
			models = withEntry(models, family, kind.Value().Model)
		}
		// Only a request falls back, and it has one need, so no later need can make this fail.
		if asked.Devices[i].FallsBack() && !r.keepKind(asked.Key.Request, kind) {
			return false
		}
	}
	r.keptModels = models
	return true
}

// withEntry is a copy of a map, which may be nil, with one more entry.
func withEntry(models map[demand.Family]string, family demand.Family, model string) map[demand.Family]string {
	more := map[demand.Family]string{family: model}
	maps.Copy(more, models)
	return more
}

// keepKind records a kind of card of a request, unless the request has another model, or divides it in another way.
func (r *Rule) keepKind(request string, handle unique.Handle[ledger.CardKind]) bool {
	kept := r.keptKinds[request]
	if slices.Contains(kept, handle) {
		return true
	}
	if len(kept) > 0 {
		first, kind := kept[0].Value(), handle.Value()
		if first.Model != kind.Model || (first.Mode == ledger.ModeShares) != (kind.Mode == ledger.ModeShares) {
			return false
		}
	}
	if r.keptKinds == nil {
		r.keptKinds = map[string][]unique.Handle[ledger.CardKind]{}
	}
	r.keptKinds[request] = append(kept, handle)
	return true
}

// boundKinds has the kind of card that a part has for each need that the rule binds, by the position of the need.
func (r *Rule) boundKinds(nodes ledger.Scope, part solve.PlacedPart) map[int]unique.Handle[ledger.CardKind] {
	var kinds map[int]unique.Handle[ledger.CardKind]
	needs := r.parts[part.Position].Devices
	hold := &part.Holds[0]
	first := 0
	for i := range needs {
		if r.binds(&needs[i]) && first < len(hold.Devices) {
			if bank := bankOfHeld(nodes.StateOf(hold), hold.Devices[first]); bank != nil {
				if kinds == nil {
					kinds = map[int]unique.Handle[ledger.CardKind]{}
				}
				kinds[i] = bank.Kind
			}
		}
		first += max(needs[i].Count, 1)
	}
	return kinds
}

// bankOfHeld is the bank of a held card. It is nil if the state is, or if its node lacks the card.
func bankOfHeld(s *ledger.NodeState, d api.DeviceHold) *ledger.Bank {
	if s == nil || s.Node.CardPosition(d) < 0 {
		return nil
	}
	return s.Node.BankOf(s.Node.CardPosition(d))
}

// Allows reports whether some parts agree with each other and with the kept ones. It records nothing.
func (r Rule) Allows(nodes ledger.Scope, parts []solve.PlacedPart) bool {
	r.keptKinds = maps.Clone(r.keptKinds)
	return !slices.ContainsFunc(parts, func(part solve.PlacedPart) bool { return !r.Keep(nodes, part) })
}

// OnHeldModel is the shape with each need that the rule binds narrowed to the model that a hold has for it, so that
// a part which is refitted on its node keeps its model. It is nil if the shape falls back and lists no model of the
// hold's cards, since such a part is to get the first model that fits anywhere.
func (r *Rule) OnHeldModel(sh *solve.Shape, s *ledger.NodeState, old *api.Hold) *solve.Shape {
	var held []unique.Handle[ledger.CardKind]
	for _, d := range old.Devices {
		if bank := bankOfHeld(s, d); bank != nil {
			held = append(held, bank.Kind)
		}
	}
	needs := slices.Clone(sh.Needs)
	for i, need := range needs {
		if !r.binds(&need.Device) || held == nil {
			continue
		}
		if options := optionsOf(need, held); options != nil {
			needs[i] = options[0].need
		} else if need.Device.FallsBack() {
			return nil
		}
	}
	narrowed := *sh
	narrowed.Needs = needs
	return &narrowed
}
