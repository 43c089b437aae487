// Package amdsmi reads the output of amd-smi static --json. The output does not name its machine.
package amdsmi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/table"
)

// Command prints what this package reads.
const Command = "amd-smi static --json"

// device is one entry of the output: a card, or one compute partition of a card.
type device struct {
	Index     *int64          `json:"gpu"`
	ASIC      section[asic]   `json:"asic"`
	Board     section[board]  `json:"board"`
	Bus       section[bus]    `json:"bus"`
	Partition section[layout] `json:"partition"`
}

type asic struct {
	MarketName string `json:"market_name"`
}

type board struct {
	ProductName string `json:"product_name"`
}

type bus struct {
	// Address is the PCI address, such as "0000:05:00.0". The partitions of a card differ only after the point.
	Address string `json:"bdf"`
}

// layout has the partition mode, such as SPX or CPX, under the names that different releases give it.
type layout struct {
	Compute     string `json:"compute_partition"`
	Accelerator string `json:"accelerator_partition"`
}

// section is a group of values, in whose place amd-smi writes "N/A" where it cannot read them.
type section[T any] struct{ values T }

func (s *section[T]) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("{")) {
		return nil
	}
	return json.Unmarshal(data, &s.values)
}

// Recognize reports whether the text is the JSON of amd-smi static.
func Recognize(text string) bool {
	return source.HasJSON(text) && strings.Contains(source.Head(text), `"market_name"`)
}

// Read returns one machine, without a name.
func Read(text string) *source.Listing {
	listing := &source.Listing{}
	devices, err := decode(text[listing.SkipToJSON(text):])
	if err != nil {
		listing.Failf(source.Whole, "This is not one machine's output of %s: %v. Save that as it is.", Command, err)
		return listing
	}
	var machine source.Machine
	whole := wholeCards(devices)
	if len(whole) < len(devices) {
		listing.Notef(source.Whole, "%d of the %d devices are partitions. %s",
			len(devices)-len(whole), len(devices), source.AMDPartitions)
	}
	for _, d := range whole {
		card := source.Cards{Class: api.AMDGPU, Product: d.product(), Index: d.Index, Count: 1}
		if strings.Contains(card.Product, "MI250") {
			listing.Notef(source.Whole, "ROCm numbers each of the two dies of an MI250 or MI250X, so each is a device.")
		}
		machine.Cards = append(machine.Cards, card)
	}
	listing.Add(machine)
	return listing
}

// decode reads a list of devices, that list under the key "gpu_data" as ROCm 7 writes it, or a single device.
func decode(text string) ([]device, error) {
	var devices []device
	if strings.HasPrefix(strings.TrimSpace(text), "[") {
		if err := json.Unmarshal([]byte(text), &devices); err != nil {
			return nil, err
		}
	} else {
		var object struct {
			device
			Devices []device `json:"gpu_data"`
		}
		if err := json.Unmarshal([]byte(text), &object); err != nil {
			return nil, err
		}
		devices = object.Devices
		if devices == nil {
			devices = []device{object.device}
		}
	}
	devices = slices.DeleteFunc(devices, func(d device) bool { return d.Index == nil }) // Processors are listed too.
	switch {
	case len(devices) == 0:
		return nil, errors.New("it lists no GPU")
	case len(devices) > api.MaxDevices:
		return nil, fmt.Errorf("it has more than the limit of %d devices", api.MaxDevices)
	}
	return devices, nil
}

// wholeCards drops the devices that are partitions: those in a mode other than SPX, and those that share a card's
// PCI address. Where the output has neither addresses nor modes, only their number can show that they are partitions.
func wholeCards(devices []device) []device {
	perSlot := map[string]int{}
	for _, d := range devices {
		perSlot[d.slot()]++
	}
	return slices.DeleteFunc(slices.Clone(devices), func(d device) bool {
		if d.isPartitioned() {
			return true
		}
		if d.slot() == "" {
			return len(devices) > source.MaxPlausibleCards || perSlot[""] < len(devices)
		}
		return perSlot[d.slot()] > 1
	})
}

// slot returns the PCI address without its function, or "".
func (d device) slot() string {
	if table.IsMissing(d.Bus.values.Address) {
		return ""
	}
	slot, _, _ := strings.Cut(d.Bus.values.Address, ".")
	return slot
}

func (d device) isPartitioned() bool {
	modes := []string{d.Partition.values.Compute, d.Partition.values.Accelerator}
	return slices.ContainsFunc(modes, func(mode string) bool {
		return !table.IsMissing(mode) && !strings.EqualFold(mode, "SPX")
	})
}

// product prefers the market name, for which a driver that is older than the card gives the PCI device ID.
func (d device) product() string {
	for _, name := range []string{d.ASIC.values.MarketName, d.Board.values.ProductName} {
		if !table.IsMissing(name) && !strings.HasPrefix(name, "0x") {
			return name
		}
	}
	return ""
}
