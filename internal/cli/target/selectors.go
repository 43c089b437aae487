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
// It usually returns one selector. A selector cannot leave instances out, though. So if the request
// matches both equipment and other machines, there is one selector for each usable instance, to try in turn.
func (h Host) Selectors(ctx context.Context, request api.Request) ([]api.Selector, error) {
	selector := ptr.Deref(request.Selector, api.Selector{})
	if h.chosen != nil {
		return []api.Selector{onlyOn(selector, h.chosen.Name)}, nil
	}
	if asksOnlyForSeats(request) {
		return []api.Selector{selector}, nil
	}
	if request.Resources != nil && selector.Type == nil && selector.Instance == nil {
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
	return usable, nil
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
