package models

import (
	"cmp"
	"slices"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// modelOption is one model that could serve a need.
type modelOption struct {
	// need is the need for that model alone.
	need   *solve.Need
	model  string
	family demand.Family
	// resource is what the model counts as in a quota.
	resource ledger.Resource
}

// optionsOf lists the models among some kinds of card that could serve a need, the preferred first.
// That is the order of its names, or else the smallest first if it has a least memory, or else by name.
func optionsOf(n *solve.Need, handles []unique.Handle[ledger.CardKind]) []modelOption {
	var options []modelOption
	if n.Choices() != nil {
		for _, choice := range n.Choices() {
			if slices.ContainsFunc(handles, choice.CouldUse) {
				options = append(options, newOption(choice, choice.Device.Classes[0]))
			}
		}
		return options
	}

	var kinds []ledger.CardKind
	for _, handle := range handles {
		if !n.CouldUse(handle) {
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
		options = append(options, newOption(solve.NewNeed(device), kind.Class))
	}
	return options
}

func newOption(need *solve.Need, class api.Class) modelOption {
	model := need.Device.Model.Name
	return modelOption{need, model, demand.FamilyOf(class), ledger.DeviceResource(class, model)}
}

func smallerKindFirst(a, b ledger.CardKind) int {
	return cmp.Or(cmp.Compare(a.Memory, b.Memory), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Class, b.Class))
}

// PrefersMost reports whether a kind of card is of the model that a need prefers among some kinds.
func PrefersMost(n *solve.Need, kind ledger.CardKind, among []unique.Handle[ledger.CardKind]) bool {
	options := optionsOf(n, among)
	return len(options) > 0 && options[0].need.CouldUse(unique.Make(kind))
}

// couldUseAll reports whether cards of each of some kinds can meet the option's need.
func (o modelOption) couldUseAll(kinds []unique.Handle[ledger.CardKind]) bool {
	isUnusable := func(kind unique.Handle[ledger.CardKind]) bool { return !o.need.CouldUse(kind) }
	return !slices.ContainsFunc(kinds, isUnusable)
}

// anyOption is the need that any of some options meets.
func anyOption(options []modelOption) *solve.Need {
	if len(options) == 1 {
		return options[0].need
	}
	devices := make([]demand.DeviceNeed, len(options))
	for i, option := range options {
		devices[i] = option.need.Device
	}
	return solve.NewNeed(demand.AnyOf(devices))
}

// optionsWhere lists the options that pass a test. It leaves the given list alone.
func optionsWhere(options []modelOption, passes func(modelOption) bool) []modelOption {
	fails := func(option modelOption) bool { return !passes(option) }
	if !slices.ContainsFunc(options, fails) {
		return options
	}
	return slices.DeleteFunc(slices.Clone(options), fails)
}
