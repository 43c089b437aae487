package coretest

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Scene is a small random fleet with some claims on it.
type Scene struct {
	*Lab
	Drawer
	Instances []demand.Instance
	quota     *demand.Quota
}

func NewScene(t *rapid.T, among ...Theme) *Scene {
	s := &Scene{Lab: NewLab(t), Drawer: newDrawer(t, among...)}
	for _, name := range []string{"a", "b", "c", "d"}[:Pick(t, 2, 3, 3, 4, 4)] {
		text := s.DrawInstance(name)
		if instance := s.Lab.ParseInstance(text); s.CheckInstance(instance) == nil {
			s.Log(text)
			s.PutInstance(instance)
			s.Instances = append(s.Instances, instance)
		}
	}
	for i := range Pick(t, 0, 1, 2, 3) {
		s.Offer(fmt.Sprint("other-", i), s.DrawSpec(2).String())
	}
	if s.OneIn(3) {
		s.DrawQuota()
	}
	return s
}

func (s *Scene) DrawQuota() {
	text := s.Drawer.quota()
	s.Log("quota", text)
	quota := Parse(s.T, demand.ParseProject, "{'name': 'default', 'quota': "+text+"}").Quota
	s.quota = &quota
	s.SetQuota(api.DefaultProject, quota)
}

// Offer grants a claim if it fits.
func (s *Scene) Offer(id, text string) bool {
	o := s.Request(text)
	holds, refusal := s.Try(id, o)
	if refusal == nil {
		s.Log(id, text, Layout(holds))
		s.Record(id, o, holds)
	}
	return refusal == nil
}

// OracleFor sees the fleet, or a group, without the claim that has the id.
func (s *Scene) OracleFor(id, group string) Oracle {
	o := Oracle{instances: s.Instances, group: s.Holds[group], quota: s.quota, had: s.Holds[id]}
	for other, holds := range s.Holds {
		if other != id && s.Requests[other].Group == group {
			o.held = append(o.held, holds...)
		}
	}
	o.spent = o.held
	return o
}

func (o Oracle) codeOfRefusal(d demand.Demand) api.Code {
	if o.held, o.heldAt = nil, nil; o.decide(d, nil).fits {
		return api.Busy
	}
	if o.quota = nil; o.decide(d, nil).fits {
		return api.OverQuota
	}
	return api.Infeasible
}

func ByPart(d demand.Demand, holds []api.Hold) map[int]Way {
	ways := map[int]Way{}
	for _, h := range holds {
		i := slices.IndexFunc(d.Parts, func(p demand.Part) bool { return p.Key == h.Part })
		ways[i] = append(ways[i], h)
	}
	return ways
}

// isWayOf reports whether holds are one of the oracle's ways to meet a part, whatever their cores.
func (o Oracle) isWayOf(p demand.Part, got Way) bool {
	return slices.ContainsFunc(slices.Concat(o.ways(p)...), func(w Way) bool {
		return slices.EqualFunc(w, got, func(want, h api.Hold) bool {
			same := len(h.Cores) == len(want.Cores) && slices.Equal(h.Devices, want.Devices)
			h.Part, h.Cores, h.Devices = want.Part, want.Cores, want.Devices
			return same && reflect.DeepEqual(h, want)
		})
	})
}

// Agrees holds the scheduler's answer to a new claim against the oracle's.
func (s *Scene) Agrees(text string) {
	s.Log("order", text)
	order := s.Request(text)
	d, o := order.Demand, s.OracleFor("new", order.Group)
	want := o.decide(d, nil)
	holds, refusal := s.Try("new", order)
	if refusal != nil {
		if want.fits || refusal.Code != o.codeOfRefusal(d) {
			s.Fatalf("refused with %+v; the oracle says %+v, else %s", refusal, want, o.codeOfRefusal(d))
		}
		return
	}
	ways := ByPart(d, holds)
	got := o.decide(d, ways)
	for i, p := range d.Parts {
		if !got.fits || !o.isWayOf(p, ways[i]) {
			s.Fatalf("the oracle rejects part %d of %+v", i, holds)
		}
	}
	slicesFirst := strings.Contains(text, "'2x2'")
	if !slicesFirst && ((d.Strategy == demand.Pack && got.fewest != want.fewest) || (d.Strategy == demand.Spread && got.most != want.most)) {
		s.Fatalf("placed on %s; the oracle says %+v", Layout(holds), want)
	}
}

func (s *Scene) InnerSpec() Spec {
	inner := Spec{Rules: s.Rules() + ", 'resource_group': 'outer'"}
	for range Pick(s.T, 1, 1, 2, 3) {
		inner.Parts = append(inner.Parts, Pick(s.T, "", "", "", "'bundle_index': 0, ", "'bundle_index': 1, ")+"'resources': {"+
			Pick(s.T, "'cpu': 1", "'cpu': 0.5", "'memory': '512Mi'", "'gpu': 1", "'gpu': 'H100:1', 'cpu': 1", "'gpu': 2, 'cpu': 0.7")+"}")
	}
	return inner
}

func (d Drawer) Edit(s Spec) Spec {
	s.Parts = slices.Clone(s.Parts)
	at := rapid.IntRange(0, len(s.Parts)-1).Draw(d.T, "at")
	switch Pick(d.T, "add", "change", "change", "swap", "rules") {
	case "add":
		s.Parts = slices.Insert(s.Parts, Pick(d.T, at, len(s.Parts)), d.Part(s))
	case "change":
		s.Parts[at] = d.Part(s)
	case "swap":
		s.Parts[0], s.Parts[at] = s.Parts[at], s.Parts[0]
		s.Parts = s.Parts[:max(len(s.Parts)-Pick(d.T, 0, 1), 1)]
	case "rules":
		s.Rules = d.Rules()
	}
	return s
}

func (s *Scene) CheckKeeps(o Oracle, order ledger.Request, old map[int]Way) {
	d, before := order.Demand, s.Requests["claim"].Demand
	unchanged, onlyAdds := map[int]Way{}, true
	for i, p := range before.Parts {
		if i < len(d.Parts) && p.Equal(d.Parts[i]) {
			unchanged[i] = old[i]
		} else if i < len(d.Parts) {
			onlyAdds = false
		}
	}
	holds, refusal := s.Try("claim", order)
	if refusal != nil {
		if onlyAdds && o.decide(d, unchanged).fits || (refusal.Code == api.Infeasible) != (o.codeOfRefusal(d) == api.Infeasible) ||
			slices.Contains(HintIDs(refusal), api.HintReplaceClaim) != o.decide(d, nil).fits {
			s.Fatalf("refused with %+v", refusal)
		}
		return
	}
	ways := ByPart(d, holds)
	for i, p := range d.Parts {
		if !o.decide(d, ways).fits || !o.isWayOf(p, ways[i]) || (unchanged[i] != nil && !reflect.DeepEqual(ways[i], unchanged[i])) {
			s.Fatalf("part %d is wrong in %+v", i, holds)
		}
	}
}

func (s *Scene) CheckMovesFewest(o Oracle, order ledger.Request, old map[int]Way) {
	d := order.Demand
	if !slices.EqualFunc(d.Parts, s.Requests["claim"].Demand.Parts, demand.Part.Equal) {
		return
	}
	mostKept := -1
	for size := range len(old) + 1 {
		for _, kept := range subsets(slices.Sorted(maps.Keys(old)), size) {
			fixed := maps.Clone(old)
			if maps.DeleteFunc(fixed, func(i int, _ Way) bool { return !slices.Contains(kept, i) }); o.decide(d, fixed).fits {
				mostKept = size
			}
		}
	}
	kept := -1
	if holds, refusal := s.Try("claim", order); refusal == nil {
		kept = 0
		for i, w := range ByPart(d, holds) {
			if reflect.DeepEqual(w, old[i]) {
				kept++
			}
		}
	}
	if kept != mostKept {
		s.Fatalf("kept %d parts in place, and could keep %d", kept, mostKept)
	}
}
