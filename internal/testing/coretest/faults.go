package coretest

import (
	"maps"
	"reflect"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Break takes something of a random instance out of service. With maintenance, it may also close one.
// The oracle knows only drain, so it sees all such hardware as drained.
func (s *Scene) Break(withMaintenance bool) {
	at := Pick(s.T, []int{0, 1, 2, 3}[:len(s.Instances)]...)
	asDrained := &s.Instances[at]
	name := asDrained.Name
	condition := s.State(name).Node.Instance.Condition
	switch {
	case len(asDrained.Cards) > 0 && s.OneIn(2):
		card := Pick(s.T, asDrained.Cards...)
		s.Log("down", name, card.Class, card.Index)
		fault := api.CardFault{Class: card.Class, Index: card.Index}
		condition.DownCards = append(slices.Clip(condition.DownCards), fault)
		asDrained.Cards = slices.Clone(asDrained.Cards)
		asDrained.Cards[slices.Index(asDrained.Cards, card)].Drained = true
	case withMaintenance && s.OneIn(2):
		s.Log("maintenance", name)
		selector := demand.Selector{Instance: name}
		s.PutMaintenance(name, demand.Maintenance{Start: Hour(1), End: Hour(2), Selector: selector})
		asDrained.Drain = true
	default:
		s.Log("down", name)
		condition.Down = &api.Fault{}
		asDrained.Drain = true
	}
	s.SetCondition(name, condition)
}

// isBroken reports whether any hardware of a part is out of service.
func (o Oracle) isBroken(way Way) bool {
	return slices.ContainsFunc(way, func(h api.Hold) bool {
		isDrained := func(d api.DeviceHold) bool { return o.card(h, d).Drained }
		return o.instance(h.Instance).Drain || slices.ContainsFunc(h.Devices, isDrained)
	})
}

// CheckRepair checks that a repair of the claim with an id succeeds exactly if the oracle can place its broken
// parts around the others, and that it moves no other. It reports whether any part was broken, and then moved.
func (s *Scene) CheckRepair(id string) (wasBroken, wasRepaired bool) {
	r := s.Requests[id]
	d, o := r.Demand, s.OracleFor(id, "")
	r.Repair = true
	r.Degraded = ledger.ExtentsOf(s.Defects(s.Claim(id), &d, r.Now))
	healthy := ByPart(d, s.Holds[id])
	maps.DeleteFunc(healthy, func(_ int, way Way) bool { return o.isBroken(way) })
	for i, p := range d.Parts {
		if r.Repairs(p.Key) != (healthy[i] == nil) {
			s.Fatalf("part %d: the ledger finds %v degraded, and the oracle %v healthy", i, r.Degraded, healthy)
		}
	}
	if len(r.Degraded) == 0 {
		return false, false
	}

	holds, refusal := s.Try(id, r)
	if canRepair := o.decide(d, healthy).fits; canRepair != (refusal == nil) {
		s.Fatalf("the repair gave %+v and %+v, and the oracle says %v", holds, refusal, canRepair)
	}
	if refusal != nil {
		return true, false
	}
	ways := ByPart(d, holds)
	for i, p := range d.Parts {
		stays := healthy[i] != nil && reflect.DeepEqual(ways[i], healthy[i])
		isReplaced := healthy[i] == nil && o.isWayOf(p, ways[i])
		if (!stays && !isReplaced) || !o.decide(d, ways).fits {
			s.Fatalf("part %d is wrong in %+v", i, holds)
		}
	}
	return true, true
}
