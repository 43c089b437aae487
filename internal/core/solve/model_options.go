package solve

import (
	"cmp"
	"slices"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// modelOption is one model that could serve a need.
type modelOption struct {
	// need is the need for that model alone.
	need   *Need
	model  string
	family demand.Family
	// resource is what the model counts as in a quota.
	resource ledger.Resource
}

// optionsOf lists the models among some kinds of card that could serve a need, the preferred first.
// That is the order of its names, or else the smallest first if it has a least memory, or else by name.
func optionsOf(n *Need, handles []unique.Handle[ledger.CardKind]) []modelOption {
	var options []modelOption
	if n.choices != nil {
		for _, choice := range n.choices {
			if slices.ContainsFunc(handles, choice.couldUse) {
				options = append(options, newOption(choice, choice.Device.Classes[0]))
			}
		}
		return options
	}

	var kinds []ledger.CardKind
	for _, handle := range handles {
		if !n.couldUse(handle) {
			continue
		}
		kind := handle.Value()
		if n.Device.Model.MinMemory == 0 {
			kind.Memory = 0
		}
		kinds = append(kinds, kind)
	}
	slices.SortFunc(kinds, smallerKindFirst)
	kinds = slices.CompactFunc(kinds, func(a, b ledger.CardKind) bool { return smallerKindFirst(a, b) == 0 })
	for _, kind := range kinds {
		// A model that has two sizes comes twice: first with only its smaller cards, and then with all of them.
		device := n.Device
		device.Model = demand.Model{Name: kind.Model, MinMemory: device.Model.MinMemory, MaxMemory: kind.Memory}
		options = append(options, newOption(NewNeed(device), kind.Class))
	}
	return options
}

func newOption(need *Need, class api.Class) modelOption {
	model := need.Device.Model.Name
	return modelOption{need, model, demand.FamilyOf(class), ledger.DeviceResource(class, model)}
}

func smallerKindFirst(a, b ledger.CardKind) int {
	return cmp.Or(cmp.Compare(a.Memory, b.Memory), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Class, b.Class))
}

// PrefersMost reports whether a kind of card is of the model that the need prefers among some kinds.
func (n *Need) PrefersMost(kind ledger.CardKind, among []unique.Handle[ledger.CardKind]) bool {
	options := optionsOf(n, among)
	return len(options) > 0 && options[0].need.couldUse(unique.Make(kind))
}

// anyOption is the need that any of some options meets.
func anyOption(options []modelOption) *Need {
	if len(options) == 1 {
		return options[0].need
	}
	devices := make([]demand.DeviceNeed, len(options))
	for i, option := range options {
		devices[i] = option.need.Device
	}
	return NewNeed(demand.AnyOf(devices))
}

// modelChoice is some needs that get one model: that of a request that falls back or, under same_model, equal needs
// that name none.
type modelChoice struct {
	key choiceKey
	// shape is the first that has the need, and parts counts the parts of all that have it.
	shape *Shape
	parts int64
	// twin is the position of the last earlier choice with which this one could trade models, or -1.
	twin int
}

// choiceKey tells choices apart. Equal needs have one address.
type choiceKey struct {
	request int // see Shape.request
	need    *Need
}

// choosesModels reports whether the rule binds any need of the problem.
func (p *Problem) choosesModels() bool {
	return slices.ContainsFunc(p.Shapes, func(sh *Shape) bool { return p.OpenNeed(sh) >= 0 })
}

func (p *Problem) choosesModelOf(sh *Shape, need *Need) bool {
	return sh.request > 0 || (p.Models.sameModel && namesNoModel(need))
}

func namesNoModel(n *Need) bool { return n.Device.Model.Name == "" }

// modelChoices lists the choices in the order in which they get their preference: that of the requests' names.
// Those that have no preference come last.
func (p *Problem) modelChoices() []modelChoice {
	var choices []modelChoice
	positions := map[choiceKey]int{}
	for _, sh := range p.Shapes {
		for _, need := range sh.Needs {
			if !p.choosesModelOf(sh, need) {
				continue
			}
			key := choiceKey{sh.request, need}
			if _, known := positions[key]; !known {
				positions[key] = len(choices)
				choices = append(choices, modelChoice{key: key, shape: sh, twin: -1})
			}
			choices[positions[key]].parts += int64(sh.Count())
		}
	}
	slices.SortStableFunc(choices, func(a, b modelChoice) int {
		return cmp.Or(trueFirst(a.key.request > 0, b.key.request > 0), a.key.request-b.key.request)
	})
	p.findTwins(choices)
	return choices
}

// findTwins links the requests that differ only in their names, and so could trade places.
func (p *Problem) findTwins(choices []modelChoice) {
	type twinKey struct {
		shape shapeKey
		parts int64
	}
	last := map[twinKey]int{}
	for i, choice := range choices {
		positionsMatter := choice.shape.topology.LargestGroup() > 1
		if choice.key.request == 0 || positionsMatter || p.Models.keptKinds[choice.shape.Part.Key.Request] != nil {
			continue
		}
		key := twinKey{choice.shape.key(), choice.parts}
		key.shape.request = 0
		if earlier, found := last[key]; found {
			choices[i].twin = earlier
		}
		last[key] = i
	}
}

// optionsFor lists the options of each choice among some kinds of card, as far as the kept parts allow them.
func (p *Problem) optionsFor(choices []modelChoice, kinds []unique.Handle[ledger.CardKind]) [][]modelOption {
	all := make([][]modelOption, len(choices))
	byNeed := map[*Need][]modelOption{}
	for i, choice := range choices {
		need := choice.key.need
		if _, known := byNeed[need]; !known {
			p.Steps.Spend(len(kinds) * StepsToAssign)
			byNeed[need] = optionsOf(need, kinds)
		}
		all[i] = byNeed[need]
		if kept := p.Models.keptKinds[choice.shape.Part.Key.Request]; kept != nil {
			all[i] = optionsWhere(all[i], func(option modelOption) bool { return option.need.couldUseAll(kept) })
		}
	}
	return all
}

// optionsWhere lists the options that pass a test. It leaves the given list alone.
func optionsWhere(options []modelOption, passes func(modelOption) bool) []modelOption {
	fails := func(option modelOption) bool { return !passes(option) }
	if !slices.ContainsFunc(options, fails) {
		return options
	}
	return slices.DeleteFunc(slices.Clone(options), fails)
}

// withOptions is the problem in which each choice may take any of its options, and no rule binds the models.
func (p Problem) withOptions(choices []modelChoice, options [][]modelOption) Problem {
	needs := make(map[choiceKey]*Need, len(choices))
	for i, choice := range choices {
		p.Steps.Spend(len(options[i]) * StepsToAssign)
		needs[choice.key] = anyOption(options[i])
	}
	shapes := make([]*Shape, len(p.Shapes))
	for i, sh := range p.Shapes {
		shapes[i] = sh.withNeeds(func(need *Need) *Need { return cmp.Or(needs[choiceKey{sh.request, need}], need) })
	}
	const stepsToRebuildShape = 8 * StepsToAssign // It builds, hashes and sorts by a key.
	p.Steps.Spend(len(shapes) * stepsToRebuildShape)
	p.Shapes = mergeShapes(shapes)
	p.Models = ModelRule{}
	return p
}

// withNeeds is a copy of the shape in which each need is replaced, and which belongs to no request.
func (sh *Shape) withNeeds(replace func(*Need) *Need) *Shape {
	changed := *sh
	changed.Part = new(*sh.Part)
	changed.Part.Devices = make([]demand.DeviceNeed, len(sh.Needs))
	changed.Needs = make([]*Need, len(sh.Needs))
	changed.request, changed.cards = 0, 0
	for i, need := range sh.Needs {
		changed.Needs[i] = replace(need)
		changed.Part.Devices[i] = changed.Needs[i].Device
		changed.cards += changed.Needs[i].amount()
	}
	changed.devicesKey = devicesKey(changed.Part.Devices)
	return &changed
}

// mergeShapes changes some new shapes into what ShapesOf would give: the equal ones are one, equal needs have one
// address, and the largest comes first.
func mergeShapes(shapes []*Shape) []*Shape {
	var merged []*Shape
	needs := map[string][]*Need{}
	byKey := map[shapeKey]*Shape{}
	for _, sh := range shapes {
		if known := byKey[sh.key()]; known != nil {
			known.positions = append(known.positions, sh.positions...)
			continue
		}
		if needs[sh.devicesKey] == nil {
			needs[sh.devicesKey] = sh.Needs
		}
		sh.Needs = needs[sh.devicesKey]
		sh.positions = slices.Clone(sh.positions)
		byKey[sh.key()] = sh
		merged = append(merged, sh)
	}
	for _, sh := range merged {
		slices.Sort(sh.positions)
	}
	slices.SortFunc(merged, largerFirst)
	return merged
}
