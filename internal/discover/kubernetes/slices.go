package kubernetes

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// nvidiaDriver is the name of NVIDIA's DRA driver, and the domain of its attributes.
const nvidiaDriver = "gpu.nvidia.com"

// slicePool is the set of devices that a ResourceSlice is part of. Only the slices of its newest generation count.
type slicePool struct {
	Name               string
	Generation         int64
	ResourceSliceCount int `yaml:"resourceSliceCount"`
}

// sliceDevice is a card or a MIG partition.
type sliceDevice struct {
	Name       string
	Attributes map[string]struct {
		String string
		Int    *int64
	}
	// Basic holds the attributes in the API versions before v1beta2.
	Basic *sliceDevice
}

func (d sliceDevice) text(attribute string) string {
	return norm.NFC.String(cmp.Or(d.Attributes[attribute].String, d.Attributes[nvidiaDriver+"/"+attribute].String))
}

// addSliceCards adds a record of the cards of each node that has slices of NVIDIA's driver.
func (r *reader) addSliceCards() {
	byNode := map[string][]object{}
	for _, slice := range r.slices {
		if slice.Spec.Driver == nvidiaDriver && slice.Spec.NodeName != "" {
			byNode[slice.Spec.NodeName] = append(byNode[slice.Spec.NodeName], slice)
		} else {
			r.listing.Notef(source.Place("slice "+spell.Quote(slice.Metadata.Name)),
				"The devices of the driver %s are left out.", spell.Quote(slice.Spec.Driver))
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(byNode), spell.CompareNames) {
		at := nodePlace(name)
		cards := r.cardsOfDevices(at, r.currentDevices(at, byNode[name]))
		if len(cards) > 0 {
			record := source.Machine{Names: []string{norm.NFC.String(name)}, At: at, Cards: cards, CardsOnly: true}
			r.listing.Machines = append(r.listing.Machines, record)
		}
	}
}

// currentDevices returns the devices in the newest generation of each pool of one node.
func (r *reader) currentDevices(at source.Place, all []object) []sliceDevice {
	newest := map[string]slicePool{}
	for _, slice := range all {
		pool := slice.Spec.Pool
		if pool.Generation >= newest[pool.Name].Generation {
			newest[pool.Name] = pool
		}
	}
	var devices []sliceDevice
	found := map[string]int{}
	for _, slice := range all {
		pool := slice.Spec.Pool
		if pool.Generation != newest[pool.Name].Generation {
			continue
		}
		found[pool.Name]++
		for _, device := range slice.Spec.Devices {
			if device.Basic != nil {
				device.Attributes = device.Basic.Attributes
			}
			devices = append(devices, device)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(newest)) {
		if want := newest[name].ResourceSliceCount; found[name] < want {
			r.listing.Failf(at, "Only %d of the %d ResourceSlices of the pool %s are here. "+
				"Save the output of kubectl get resourceslices again.", found[name], want, spell.Quote(name))
		}
	}
	return devices
}

// cardsOfDevices returns each card once. The driver publishes a card in MIG mode only through its partitions.
// A card that it publishes both whole and as partitions is one that it cuts on demand, and stays whole.
func (r *reader) cardsOfDevices(at source.Place, devices []sliceDevice) []source.Cards {
	// nvidia-smi numbers cards in the order of their PCI addresses. Failing those, a name has the minor number.
	slices.SortStableFunc(devices, func(a, b sliceDevice) int {
		return cmp.Or(cmp.Compare(a.text("pciBusID"), b.text("pciBusID")), spell.CompareNames(a.Name, b.Name))
	})
	var cards []source.Cards
	positions := map[string]int{}
	for _, device := range devices {
		card := source.Cards{Class: api.GPU, Product: device.text("productName"), Count: 1}
		switch device.text("type") {
		case "gpu":
			card.UUID, card.Index = device.text("uuid"), device.Attributes["index"].Int
		case "mig":
			card.UUID, card.Index = device.text("parentUUID"), device.Attributes["parentIndex"].Int
			card.MIG = true
		default:
			r.listing.Notef(at, "Devices of the type %s are left out.", spell.Quote(device.text("type")))
			continue
		}
		if !strings.HasPrefix(card.UUID, "GPU-") {
			r.listing.Failf(at, "The device %s does not give its card's UUID. Save the output of kubectl as it is.",
				spell.Quote(device.Name))
			return nil
		}
		if i, seen := positions[card.UUID]; seen {
			cards[i].MIG = cards[i].MIG && card.MIG
			continue
		}
		positions[card.UUID] = len(cards)
		cards = append(cards, card)
	}
	if len(cards) > 1 && slices.ContainsFunc(cards, func(c source.Cards) bool { return c.Index == nil }) {
		r.listing.Notef(at, "The ResourceSlices give no indices, so cards are counted from 0 in the order of their "+
			"PCI addresses or names. Check the UUIDs against nvidia-smi -L.")
	}
	return cards
}
