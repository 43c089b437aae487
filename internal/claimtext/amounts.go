package claimtext

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Devices returns the devices of some totals, with each choice of models under a key of its own and not under
// [api.AnyModel]. Such a key is like "H100|A100", or like "40Gi+" for a minimum of memory.
func Devices(totals api.Totals) map[string]float64 {
	if len(totals.DeviceChoices) == 0 {
		return totals.Devices
	}
	devices := map[string]float64{}
	maps.Copy(devices, totals.Devices)
	for _, choice := range totals.DeviceChoices {
		key := strings.Join(choice.Models, "|")
		if choice.MinMemoryBytes != nil {
			key = spell.Bytes(*choice.MinMemoryBytes) + "+"
		}
		devices[key] += choice.Count
		devices[api.AnyModel] -= choice.Count
	}
	if devices[api.AnyModel] <= 0 {
		delete(devices, api.AnyModel)
	}
	return devices
}

// Granted adds up the allocations of a reservation that has left its size or a model to dibs, so that its totals do not
// say what it got. It reports false for any other object, and for a reservation that still waits.
func Granted(object api.Object) (api.Totals, bool) {
	reservation, _ := object.(api.Reservation)
	isOpen := len(reservation.Totals.DeviceChoices) > 0 || slices.ContainsFunc(reservation.Requests, isElastic)
	if !isOpen || len(reservation.Allocations) == 0 {
		return api.Totals{}, false
	}
	granted := api.Totals{Devices: map[string]float64{}}
	for _, request := range reservation.Requests {
		allocations := reservation.Allocations[demand.RequestName(request)]
		if request.Resources == nil {
			granted.Instances += int64(len(allocations))
			continue
		}
		for _, allocation := range allocations {
			granted.CPUMillis += allocation.CPUMillis
			granted.MemoryBytes += allocation.MemoryBytes
			granted.DiskBytes += allocation.DiskBytes
			for _, device := range allocation.Devices {
				granted.Devices[totalsKey(device)]++
			}
		}
	}
	return granted, true
}

func isElastic(request api.Request) bool {
	return request.Selector != nil && request.Selector.MaxQuantity != nil
}

// totalsKey is the key in [api.Totals] under which a request's device counts as one.
func totalsKey(device api.AllocatedDevice) string {
	if device.Shared {
		return catalog.ShareName(device.Model)
	}
	if partition := ptr.Deref(device.Partition, ""); partition != "" {
		return device.Model + "/" + partition
	}
	return device.Model
}
