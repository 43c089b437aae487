package target

import (
	"context"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
)

// Selectors narrows the selector of a request to the instances that a command on this host can use.
//
// It usually returns one selector. If the request matches both equipment and machines, there is one selector
// for each usable instance, to try in turn.
func (h Host) Selectors(ctx context.Context, request api.Request) ([]api.Selector, error) {
	selector := ptr.Deref(request.Selector, api.Selector{})
	if h.chosen != nil {
		return []api.Selector{onlyOn(selector, h.chosen.Name)}, nil
	}
	if asksOnlyForSeats(request) && !NamesCards(request) {
		return []api.Selector{selector}, nil
	}
	if NamesCards(request) || (request.Resources != nil && selector.Type == nil && selector.Instance == nil) {
		if h.own == nil {
			return nil, h.notInInventory(ctx)
		}
		return []api.Selector{onlyOn(selector, h.own.Name)}, nil
	}

	matching, err := client.List[api.ResourceInstance](ctx, h.dibs, api.Query{Filter: client.FilterOf(&selector)})
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(matching, isMachine) {
		// The scheduler may choose freely. If nothing matches, its refusal says why.
		return []api.Selector{selector}, nil
	}
	var equipment, own []api.Selector
	var otherMachines []string
	for _, instance := range matching {
		switch {
		case h.isOwn(instance.Name):
			own = append(own, onlyOn(selector, instance.Name))
		case isMachine(instance):
			otherMachines = append(otherMachines, instance.Name)
		case !needsMachine(request):
			equipment = append(equipment, onlyOn(selector, instance.Name))
		}
	}
	usable := slices.Concat(equipment, own)
	if len(usable) == 0 {
		return nil, h.elsewhere("The request could only be granted on", otherMachines)
	}
	return h.byPreference(ctx, selector, usable)
}

// byPreference sorts selectors of one instance each, so that those which meet a more important preference come first.
func (h Host) byPreference(ctx context.Context, asked api.Selector, usable []api.Selector) ([]api.Selector, error) {
	// Each pass keeps the order of the one before among equals, so the most important preference goes last.
	for _, preference := range slices.Backward(asked.Prefer) {
		filter := client.FilterOf(&api.Selector{Type: asked.Type, Where: []string{preference}})
		meeting, err := client.List[api.ResourceInstance](ctx, h.dibs, api.Query{Filter: filter})
		if err != nil {
			return nil, err
		}
		meets := map[string]bool{}
		for _, instance := range meeting {
			meets[instance.Name] = true
		}
		var preferred, others []api.Selector
		for _, selector := range usable {
			if meets[*selector.Instance] {
				preferred = append(preferred, selector)
			} else {
				others = append(others, selector)
			}
		}
		usable = slices.Concat(preferred, others)
	}
	return usable, nil
}

// NamesCards reports whether a request asks for cards by their indices.
func NamesCards(request api.Request) bool {
	r := request.Resources
	return r != nil && r.Device != nil && len(r.Device.Indices) > 0
}

func onlyOn(selector api.Selector, instance string) api.Selector {
	selector.Instance = &instance
	return selector
}

// asksOnlyForSeats reports whether a request asks for devices of the class CUSTOM, and for nothing else.
func asksOnlyForSeats(request api.Request) bool {
	r := request.Resources
	isForSeats := r != nil && r.Device != nil && ptr.Deref(r.Device.Class, "") == string(api.Custom)
	return isForSeats && r.CPU == nil && r.Memory == nil && r.Disk == nil
}

// needsMachine reports whether a request asks for cards or cores, which no equipment has.
func needsMachine(request api.Request) bool {
	r := request.Resources
	return r != nil && (r.GPU != nil || r.Device != nil || r.CPU != nil)
}
