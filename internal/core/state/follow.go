package state

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/explain"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/verify"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// withRulesOfInside narrows the repair of a group to places where the reservations inside it can follow. Each
// repaired bundle takes on their selectors, and keeps the models of the cards that they use.
func (s *State) withRulesOfInside(request ledger.Request) ledger.Request {
	inside := s.ledger.Inside(request.Replaces)
	if len(inside) == 0 {
		return request
	}
	bundles := s.ledger.HoldsOf(request.Replaces)
	before := request.Before.Parts
	parts := slices.Clone(before)
	request.Avoids = map[string]bool{}
	for _, id := range inside {
		inner, _ := s.Get(id)
		for i, hold := range inner.Claim.Holds {
			if !request.Repairs(bundles[hold.Bundle].Part) {
				continue
			}
			part := &parts[hold.Bundle]
			if len(hold.Devices) > 0 {
				part.Devices = s.needsForModelsOf(part.Devices, bundles[hold.Bundle], request.Demand.SameModel)
			}
			if d := inner.Claim.Demand; d != nil && len(d.Parts) == len(inner.Claim.Holds) {
				part.Selector = narrowed(part.Selector, s.selectorToFollow(inner, i, request))
				avoidSiblings(request, inner)
			}
		}
	}

	request.Before.Parts = parts
	request.Demand.Parts = slices.Clone(request.Demand.Parts)
	for i := range min(len(parts), len(request.Demand.Parts)) {
		if request.Demand.Parts[i].Equal(before[i]) {
			request.Demand.Parts[i] = parts[i]
		}
	}
	return request
}

// needsForModelsOf narrows each need of a bundle to the model of the cards that it has.
func (s *State) needsForModelsOf(needs []demand.DeviceNeed, bundle api.Hold, sameModel bool) []demand.DeviceNeed {
	node := s.ledger.State(bundle.Instance).Node
	needs = slices.Clone(needs)
	first := 0
	for i, need := range needs {
		if card := node.Card(bundle.Devices[first]); card != nil {
			needs[i].Model = demand.Model{Name: card.Model}
			if need.Model.Name == "" && sameModel {
				// A need with a Name would be exempt from same_model, and so let other bundles take another model.
				needs[i].Model = demand.Model{Names: []string{card.Model}}
			}
		}
		first += max(need.Count, 1)
	}
	return needs
}

// selectorToFollow is what one part of a reservation asks of the instance that its bundle moves to.
func (s *State) selectorToFollow(inner Object, position int, repair ledger.Request) demand.Selector {
	d, holds := inner.Claim.Demand, inner.Claim.Holds
	selector := d.Parts[position].Selector.GrantedOn(holds[position].Instance)
	together := map[string]string{}
	for depth, level := range d.Topology {
		for other, hold := range holds {
			isInGroup := level.GroupOf(other) == level.GroupOf(position)
			node := s.ledger.State(hold.Instance)
			if !isInGroup || repair.Repairs(api.PartKey{Index: hold.Bundle}) || node == nil {
				continue
			}
			for _, shared := range d.Topology[:depth+1] {
				together[shared.Attribute] = node.Node.Value(shared.Attribute)
			}
			break
		}
	}
	return narrowed(selector, demand.Selector{Attributes: together})
}

// narrowed adds to a selector the conditions of another. Where both have one, the first wins.
func narrowed(selector, other demand.Selector) demand.Selector {
	attributes := map[string]string{}
	maps.Copy(attributes, other.Attributes)
	for name, value := range selector.Attributes {
		attributes[name] = cmp.Or(value, attributes[name])
	}
	return demand.Selector{
		Type:       cmp.Or(selector.Type, other.Type),
		Instance:   cmp.Or(selector.Instance, other.Instance),
		Attributes: attributes,
		Where:      slices.Concat(selector.Where, other.Where),
		Prefer:     selector.Prefer,
	}
}

// avoidSiblings keeps a repair off the instances on which a reservation under STRICT_SPREAD has parts that stay.
func avoidSiblings(repair ledger.Request, inner Object) {
	if inner.Claim.Demand.Strategy != demand.StrictSpread {
		return
	}
	for _, hold := range inner.Claim.Holds {
		if !repair.Repairs(api.PartKey{Index: hold.Bundle}) {
			repair.Avoids[hold.Instance] = true
		}
	}
}

// followBundles gives the events that take the reservations inside a group along to its repaired bundles.
func (s *State) followBundles(group Object, request ledger.Request, bundles []api.Hold) ([]Event, error) {
	inside := s.ledger.Inside(group.ID)
	if !request.Repair || len(inside) == 0 {
		return nil, nil
	}
	var events []Event
	for _, id := range inside {
		inner, _ := s.Get(id)
		before := inner.Claim.Holds
		inner.Claim.Holds = slices.Clone(before)
		for i, hold := range before {
			if request.Repairs(api.PartKey{Index: hold.Bundle}) {
				inner.Claim.Holds[i] = ledger.Following(hold, group.Claim.Holds[hold.Bundle], bundles[hold.Bundle])
			}
		}
		if slices.EqualFunc(before, inner.Claim.Holds, api.Hold.Equal) {
			continue
		}
		d := inner.Claim.Demand
		if d != nil && verify.ObeysRules(s.ledger, *d, before) && !verify.ObeysRules(s.ledger, *d, inner.Claim.Holds) {
			return nil, api.Errorf(api.InUse, "Resource group in use",
				"The %s could not follow this repair and keep its strategy, topology and choice of cards, "+
					"so nothing was moved. "+
					"Loosen those or release it, and repair the group again.", inner)
		}
		const reason = "It follows its bundle, which was repaired."
		event := Event{Action: api.ActionRepaired, Object: inner, Reason: reason, OldHolds: before, Automatic: true}
		events = append(events, event)
	}

	after := s.ledger.Clone()
	group.Claim.Holds = bundles
	after.Grant(group.ledgerClaim())
	for _, event := range events {
		after.Grant(event.Object.ledgerClaim())
	}
	if verify.CheckInside(after, group.ID, request.Now) != nil {
		explainer := explain.Explainer{Ledger: s.ledger, Request: &request}
		return nil, explainer.GroupInUse(s.ledger.ClaimsInside(group.ID)).Err()
	}
	return events, nil
}
