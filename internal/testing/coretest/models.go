package coretest

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// ModelThemes have several models that one request could use, and requests that choose among them.
var ModelThemes = []Theme{
	{ // whole cards and fractions
		Devices: []string{
			"{'model': 'H100', 'count': 2}",
			"{'model': 'H100', 'count': 3}",
			"{'model': 'A100', 'count': 3}",
			"{'model': 'A100', 'count': 2}, {'model': 'H100', 'count': 2}",
			"{'model': 'MI300X', 'count': 2}, {'model': 'Gaudi1'}",
			"{'model': 'V100', 'count': 2}, {'model': 'Trn1'}",
			"{'model': 'V100', 'count': 2, 'memory': '32Gi'}",
			"{'model': 'X', 'class': 'GPU', 'count': 2, 'memory': '24Gi'}, {'model': 'Trn1'}",
		},
		requests: []string{
			"'device': {'names': ['H100', 'A100']}",
			"'device': {'names': ['H100', 'A100']}",
			"'device': {'names': ['A100', 'H100', 'V100'], 'quantity': 2}",
			"'device': {'names': ['MI300X', 'H100', 'A100'], 'quantity': 2}",
			"'device': {'names': ['Trn1', 'V100', 'A100']}",
			"'device': {'min_memory': '16Gi'}",
			"'device': {'min_memory': '24Gi', 'quantity': 2}",
			"'gpu': 'H100:1'",
			"'gpu': 1",
		},
		Bundles: []string{
			"'GPU/.+/count': 1",
			"'GPU/.+/count': 2",
			"'GPU/.+/count': 0.6",
			"'GPU/A100|V100/count': 1",
			"'GPU/H100/count': 1",
			"'GPU/.+/count': 1, 'NPU/.+/count': 1",
		},
	},
	{ // one MIG profile that has two sizes, and shares
		Devices: []string{
			"{'model': 'H100', 'mig': true}",
			"{'model': 'A100', 'mig': true}",
			"{'model': 'T4', 'shares': 2}, {'model': 'L4'}",
			"{'model': 'L4', 'shares': 1}, {'model': 'T4'}",
			"{'model': 'T4', 'shares': 1}, {'model': 'T4', 'count': 2}",
		},
		requests: []string{
			"'device': {'names': ['A100', 'H100'], 'partition': '1g.10gb', 'class': 'GPU'}",
			"'device': {'names': ['H100', 'A100'], 'partition': '1g.10gb', 'class': 'GPU'}",
			Device("H100", "7g.80gb", 1),
			Device("A100", "4g.20gb", 1),
			"'device': {'names': ['T4 shared', 'L4 shared']}",
			"'device': {'names': ['L4 shared', 'T4 shared', 'T4']}",
			"'device': {'names': ['L4', 'T4 shared']}",
		},
	},
	{ // TPUs
		Devices: []string{
			"{'model': 'V6E', 'count': 2, 'partition': '2x2', 'slice': 'p'}",
			"{'model': 'V6E', 'count': 2, 'partition': '2x2', 'slice': 'p'}",
			"{'model': 'V5E', 'count': 4, 'partition': '2x2'}",
			"{'model': 'V5E', 'count': 2}, {'model': 'T4'}",
		},
		requests: []string{
			"'device': {'names': ['V6E', 'V5E'], 'partition': '2x2'}",
			"'device': {'names': ['V5E', 'V6E'], 'partition': '2x2'}",
			"'device': {'min_memory': '8Gi', 'class': 'TPU', 'partition': '2x2'}",
			"'device': {'names': ['T4', 'V5E']}",
		},
	},
}

// IndexThemes have requests for some very cards, and others that could take those cards.
var IndexThemes = []Theme{
	{ // whole cards
		Devices: []string{
			"{'model': 'H100', 'count': 4}",
			"{'model': 'H100', 'count': 4}",
			"{'model': 'H100', 'count': 4, 'drained_indices': [1]}",
			"{'model': 'H100', 'count': 2}, {'model': 'A100', 'count': 2}",
		},
		byIndex: []string{
			"'device': {'name': 'H100', 'indices': [0]}",
			"'device': {'name': 'H100', 'indices': [3, 1]}",
			"'device': {'names': ['H100', 'A100'], 'indices': [2]}",
		},
		requests: []string{
			"'gpu': 'H100:1'",
			"'gpu': 'H100:2'",
			"'gpu': 'H100:3'",
		},
	},
	{ // partitions
		Devices: []string{"{'model': 'A30', 'mig': true, 'count': 2}"},
		byIndex: []string{
			"'device': {'name': 'A30', 'partition': '1g.6gb', 'indices': [0, 1]}",
			"'device': {'name': 'A30', 'partition': '2g.12gb', 'indices': [0, 1]}",
			"'device': {'name': 'A30', 'partition': '2g.12gb', 'indices': [0]}",
			"'device': {'name': 'A30', 'partition': '1g.6gb', 'indices': [1]}",
		},
		requests: []string{
			Device("A30", "2g.12gb", 1),
			Device("A30", "4g.24gb", 1),
		},
	},
	{ // shares
		Devices: []string{"{'model': 'T4', 'shares': 2, 'count': 2}", "{'model': 'T4', 'shares': 1, 'count': 3}"},
		byIndex: []string{
			"'device': {'name': 'T4 shared', 'indices': [0]}",
			"'device': {'name': 'T4 shared', 'class': 'GPU', 'indices': [0, 1]}",
		},
		requests: []string{
			"'gpu': 'T4 shared:1'",
			Device("T4 shared", "", 2),
		},
	},
}

// DrawModelSpec draws a claim of up to so many parts, whose requests may have two parts or name an instance.
func (d Drawer) DrawModelSpec(mostParts int) Spec {
	s := Spec{IsGroup: d.Bundles != nil && d.OneIn(4), Rules: d.Rules()}
	if s.IsGroup || d.OneIn(4) {
		s.Rules += ", 'same_model': true"
	}
	byIndex := slices.Clone(d.byIndex)
	for left := Pick(d.T, 1, 2, mostParts, mostParts); left > 0; left-- {
		if s.IsGroup {
			s.Parts = append(s.Parts, d.Part(s))
			continue
		}
		device := Pick(d.T, slices.Concat(d.requests, byIndex)...)
		selector := Pick(d.T, "", "", "", "", InRack("r1"))
		copies := 1
		switch {
		case slices.Contains(byIndex, device):
			selector = Pick(d.T, "'instance': 'a'", "'instance': 'a'", "'instance': 'b'")
			// The parser refuses two requests for one whole card.
			byIndex = slices.DeleteFunc(byIndex, func(other string) bool { return other == device })
		case left > 1 && d.OneIn(3):
			selector = "'quantity': 2"
			left--
		case left > 1 && d.OneIn(4):
			copies = 2
			left--
		}
		part := fmt.Sprintf("'selector': {%s}, 'resources': {'cpu': %d, %s}", selector, Pick(d.T, 0, 0, 1, 3), device)
		s.Parts = append(s.Parts, slices.Repeat([]string{part}, copies)...)
	}
	return s
}

// hasIndices reports whether a way to meet a need has one piece on each card with one of some indices. Nil allows any.
func hasIndices(way []api.DeviceHold, indices []int) bool {
	var has []int
	for _, d := range way {
		has = append(has, d.Index)
	}
	slices.Sort(has)
	return indices == nil || slices.Equal(has, indices)
}

// filledIn is a demand in which every choice of a model has been made.
type filledIn struct {
	demand.Demand
	// ranks has, for each request that falls back, the place of its model in its order of preference.
	ranks []int
	// models has the model that same_model has fixed for each prefix of a bundle's keys.
	models map[string]string
}

// eachChoiceOfModels lists every way to fill in the models of a demand, in the documented order of preference.
func (o Oracle) eachChoiceOfModels(d demand.Demand) []filledIn {
	all := []filledIn{{Demand: d}}
	for position, part := range d.Parts {
		for i, need := range part.Devices {
			isOpen := need.FallsBack() || (d.SameModel && need.Model.Name == "")
			if !isOpen || (need.FallsBack() && part.Key.Index > 0) {
				continue
			}
			var longer []filledIn
			for _, before := range all {
				for rank, named := range o.modelsFor(need) {
					if next, allowed := before.with(position, i, rank, named); allowed {
						longer = append(longer, next)
					}
				}
			}
			all = longer
		}
	}
	return all
}

// with gives one need of a part a model, and the rest of its request too if that falls back.
// It reports false if same_model forbids that.
func (f filledIn) with(position, need, rank int, named demand.DeviceNeed) (filledIn, bool) {
	families := map[api.Class]string{api.AMDGPU: "GPU", api.Neuron: "NPU", api.HabanaGaudi: "NPU"}
	family := cmp.Or(families[named.Classes[0]], string(named.Classes[0]))
	if fixed := f.models[family]; f.SameModel && fixed != "" && fixed != named.Model.Name {
		return f, false
	}
	models := map[string]string{family: named.Model.Name}
	maps.Copy(models, f.models)
	f.models = models

	chosen := f.Parts[position]
	if chosen.FallsBack() {
		f.ranks = append(slices.Clip(f.ranks), rank)
	}
	f.Parts = slices.Clone(f.Parts)
	for i := range f.Parts {
		if part := &f.Parts[i]; i == position || (chosen.FallsBack() && part.Key.Request == chosen.Key.Request) {
			part.Devices = slices.Clone(part.Devices)
			part.Devices[need] = named
		}
	}
	return f, true
}

// modelsFor has a need for each model that could meet another: its names, or else the fleet's, the smallest first.
func (o Oracle) modelsFor(need demand.DeviceNeed) []demand.DeviceNeed {
	if need.Choices != nil {
		return need.Choices
	}
	var named []demand.DeviceNeed
	for _, instance := range o.instances {
		for _, card := range instance.Cards {
			one := need
			one.Model = demand.Model{Name: card.Model, MinMemory: need.Model.MinMemory}
			if need.FallsBack() {
				one.Model.MaxMemory = card.Memory()
			}
			suits := slices.Contains(need.Classes, card.Class) && need.Model.Matches(card.Model)
			if suits && card.Memory() >= need.Model.MinMemory && !slices.ContainsFunc(named, one.Equal) {
				named = append(named, one)
			}
		}
	}
	slices.SortFunc(named, func(a, b demand.DeviceNeed) int {
		return cmp.Or(cmp.Compare(a.Model.MaxMemory, b.Model.MaxMemory), cmp.Compare(a.Model.Name, b.Model.Name))
	})
	return named
}

// firstModelsThatFit lists the choices of models that fit around some fixed parts, and that give the requests which
// fall back the first models that do.
func (o Oracle) firstModelsThatFit(d demand.Demand, fixed map[int]Way) []filledIn {
	all := o.eachChoiceOfModels(d)
	slices.SortStableFunc(all, func(a, b filledIn) int { return slices.Compare(a.ranks, b.ranks) })
	var first []filledIn
	for _, f := range all {
		if first != nil && !slices.Equal(f.ranks, first[0].ranks) {
			break
		}
		if o.areWaysOf(f.Demand, fixed) && o.decide(f.Demand, fixed).fits {
			first = append(first, f)
		}
	}
	return first
}

func (o Oracle) areWaysOf(d demand.Demand, ways map[int]Way) bool {
	for position, way := range ways {
		if !o.isWayOf(d.Parts[position], way) {
			return false
		}
	}
	return true
}

func (o Oracle) codeOfRefusalOnAnyModel(d demand.Demand) api.Code {
	codes := map[api.Code]bool{}
	for _, f := range o.eachChoiceOfModels(d) {
		codes[o.codeOfRefusal(f.Demand)] = true
	}
	switch {
	case codes[api.Busy]:
		return api.Busy
	case codes[api.OverQuota]:
		return api.OverQuota
	default:
		return api.Infeasible
	}
}

// AgreesOnModels is [Scene.Agrees] for a claim that chooses models. It must be on the first models that fit.
// It returns the code of the refusal, if there is one, and reports whether any request has had to fall back.
func (s *Scene) AgreesOnModels(text string) (code api.Code, fellBack bool) {
	s.Log("request", text)
	r := s.Request(text)
	d, o := r.Demand, s.OracleFor("new", r.Group)
	first := o.firstModelsThatFit(d, nil)
	holds, refusal := s.Try("new", r)
	if refusal != nil {
		if want := o.codeOfRefusalOnAnyModel(d); first != nil || refusal.Code != want {
			s.Fatalf("refused with %+v; the oracle has %d choices, else %s", refusal, len(first), want)
		}
		return refusal.Code, false
	}

	ways := ByPart(d, holds)
	at := slices.IndexFunc(first, func(f filledIn) bool { return o.areWaysOf(f.Demand, ways) })
	if at < 0 {
		s.Fatalf("placed on %s, which is on none of the oracle's %d first choices", Layout(holds), len(first))
	}
	want, got := o.decide(first[at].Demand, nil), o.decide(first[at].Demand, ways)
	tooMany := RuleOf(d.Strategy).PrefersFewest && got.fewest != want.fewest
	tooFew := RuleOf(d.Strategy).PrefersMost && got.most != want.most
	if slicesFirst := strings.Contains(text, "'2x2'"); !got.fits || (!slicesFirst && (tooMany || tooFew)) {
		s.Fatalf("placed on %s; the oracle says %+v", Layout(holds), want)
	}
	return "", slices.ContainsFunc(first[at].ranks, func(rank int) bool { return rank > 0 })
}

// CheckGrowsOnItsModels checks an edit of "claim" that only adds parts. All that it has must stay, and the new parts
// must be on the first models that fit beside those. It reports whether the edit fits.
func (s *Scene) CheckGrowsOnItsModels(text string) bool {
	s.Log("edit", text)
	r := s.Request(text)
	d, o := r.Demand, s.OracleFor("claim", "")
	kept := ByPart(d, s.Holds["claim"])
	first := o.firstModelsThatFit(d, kept)
	holds, refusal := s.Try("claim", r)
	if refusal != nil {
		if first != nil {
			s.Fatalf("refused with %+v", refusal)
		}
		return false
	}
	ways := ByPart(d, holds)
	for position, way := range kept {
		if !reflect.DeepEqual(ways[position], way) {
			s.Fatalf("part %d has moved in %s", position, Layout(holds))
		}
	}
	if !slices.ContainsFunc(first, func(f filledIn) bool { return o.areWaysOf(f.Demand, ways) }) {
		s.Fatalf("grew to %s, which is on none of the oracle's %d first choices", Layout(holds), len(first))
	}
	return true
}
