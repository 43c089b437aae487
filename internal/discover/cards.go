package discover

import (
	"cmp"
	"regexp"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// UnknownModel is the model of cards whose source counts them but does not name them.
const UnknownModel = "UNKNOWN"

// cardResolver turns the cards of one machine into device blocks.
type cardResolver struct {
	run    *run
	report *source.Report
	at     source.Place
}

// identified is some cards with their model and class.
type identified struct {
	source.Cards
	model string
	class api.Class
	// sizeUnstated marks a name such as "A100", which people use for two sizes of card.
	sizeUnstated bool
}

// optionKey returns the name by which --model finds some cards.
func optionKey(c source.Cards) string { return cmp.Or(c.Product, c.MachineType, UnknownModel) }

// devices reports false after a problem.
func (r cardResolver) devices(m source.Machine) ([]api.Device, bool) {
	var all []identified
	for _, cards := range m.Cards {
		c, ok := r.identify(cards)
		if !ok {
			return nil, false
		}
		if c.Partitions == nil {
			if r.checkWhole(c) {
				all = append(all, c)
			}
			continue
		}
		behind, ok := r.cardsBehind(c)
		if !ok {
			return nil, false
		}
		all = append(all, behind...)
	}
	if m.GPUCount > 0 {
		all = r.limitToCount(all, m.GPUCount)
	}
	counted := make([]source.Cards, len(all))
	for i, c := range all {
		counted[i] = c.Cards
	}
	if !r.report.CheckCardLimit(r.at, counted) {
		return nil, false
	}
	return r.blocks(all), true
}

func (r cardResolver) identify(c source.Cards) (identified, bool) {
	at := cmp.Or(c.At, r.at)
	name, replaced := r.run.replaceProduct(optionKey(c))
	if !replaced && c.Product == "" {
		name, replaced = r.run.replaceProduct(UnknownModel)
	}
	if len(name) > api.MaxNameBytes {
		r.report.Failf(at, "The product name %s is past the limit of %d bytes. Shorten it.",
			spell.Quote(name), api.MaxNameBytes)
		return identified{}, false
	}
	product := r.run.products.Identify(name, c.MemoryMiB)
	class := cmp.Or(product.Class, c.Class, c.LikelyClass)
	switch {
	case c.Class != "" && c.Class != class:
		r.report.Failf(at, "%s is of the class %s, but is listed as %s. Correct one of the two.",
			spell.Quote(name), class, c.Class)
	case len(product.Models) > 1:
		r.report.Failf(at, "%s could be %s. Say which, as in --model %s.",
			spell.Quote(name), spell.Or(product.Models), spell.Quote(name+"="+product.Models[0]))
	case class == "":
		r.report.Failf(at, "%s is not in the catalog, and nothing says what kind of device it is. "+
			`Add a column "class" with %s; or, if this is no accelerator, `+
			"keep its columns as text with --column HEADER=attribute.", spell.Quote(name), spell.Or(api.Classes()))
	default:
		unstated := product.SizeUnstated && !replaced
		return identified{Cards: c, model: product.Models[0], class: class, sizeUnstated: unstated}, true
	}
	return identified{}, false
}

// checkWhole reports whether a batch scheduler's GPUs can be whole cards, and notes it if not. More than a machine
// can hold, of a model that can be cut, are partitions under the name of their card.
func (r cardResolver) checkWhole(c identified) bool {
	canBeCut := catalog.MIG(c.model) != nil || (c.class == api.AMDGPU && cutByAMD.MatchString(c.model))
	if !c.MayBeParts || !canBeCut || c.Count <= source.MaxPlausibleCards {
		return true
	}
	r.report.Notef(r.at, "%d %s are more than one machine holds, so they are taken for partitions and left out. "+
		"To keep each as a custom device, pass --model %s.",
		c.Count, c.model, spell.Quote(optionKey(c.Cards)+"="+c.model+"_SLICE"))
	return false
}

// cutByAMD matches the MI300 series, whose cards have compute partitions.
var cutByAMD = regexp.MustCompile(`^MI3\d\d[AX]$`)

// limitToCount drops the cards that are more than the source's own count. Those are shares, another model, or cards
// that are still offered whole after they were cut. So cards in MIG mode are kept first.
func (r cardResolver) limitToCount(all []identified, gpuCount int64) []identified {
	isCut := func(c identified) bool { return c.MIG || c.Partition != "" }
	var listed int64
	room := gpuCount
	keep := func(c *identified) {
		listed += c.Count
		c.Count = min(c.Count, room)
		room -= c.Count
	}
	fixedPartitions := map[string]int64{}
	for i, c := range all {
		switch {
		case c.class != api.GPU:
		case c.Partition != "":
			fixedPartitions[c.Partition] += c.Count
		case c.MIG:
			keep(&all[i])
		}
	}
	// Fixed partitions all stay, as devices of their own, but they use up the cards that carry them.
	carriers := fewestUnknownCards(fixedPartitions)
	listed += carriers
	room = max(room-carriers, 0)
	for i, c := range all {
		if c.class == api.GPU && !isCut(c) {
			keep(&all[i])
		}
	}
	if listed > gpuCount {
		r.report.Notef(r.at, "The source offers %d GPUs, but counts only %s. "+
			"The rest may be shares, another model or a stale entry, and are left out.",
			listed, spell.Count(gpuCount, "card"))
	}
	return slices.DeleteFunc(all, func(c identified) bool { return c.Count == 0 })
}

// blocks makes one device block of each run of equal cards. It writes indices only where they do not count from 0.
func (r cardResolver) blocks(all []identified) []api.Device {
	var devices []api.Device
	nextIndex := map[api.Class]int64{}
	needsIndices := false
	for _, c := range all {
		device := r.device(c)
		first := nextIndex[c.class]
		nextIndex[c.class] += c.Count
		for i := range c.Count {
			device.Indices = append(device.Indices, first+i)
		}
		if c.Index != nil {
			needsIndices = needsIndices || *c.Index != first
			device.Indices = []int64{*c.Index}
		}
		if c.Drained || (c.MIG && device.MIG == nil) {
			device.DrainedIndices = slices.Clone(device.Indices)
		}

		if last := len(devices) - 1; last >= 0 && sameKind(devices[last], device) {
			devices[last] = joinBlocks(devices[last], device)
			continue
		}
		if c.Index == nil && first > 0 {
			r.report.Notef(r.at, "The source does not say which card has which index, "+
				"so they are counted from 0 in the order written. Set indices if the machine differs.")
		}
		devices = append(devices, device)
	}
	if !needsIndices {
		for i := range devices {
			devices[i].Indices = nil
		}
	}
	return devices
}

func (r cardResolver) device(c identified) api.Device {
	device := api.Device{
		Model:     c.model,
		Count:     &c.Count,
		Shares:    nilIfZero(c.Shares),
		Partition: nilIfZero(c.Partition),
		Slice:     nilIfZero(c.Slice),
	}
	if c.UUID != "" {
		device.UUIDs = []string{c.UUID}
	}
	// A model beyond Flyte's list keeps its class, which fixed partitions and earlier releases of the provider need.
	known, inCatalog := catalog.Lookup(c.model)
	if !inCatalog || known.BeyondFlyte {
		device.Class = new(string(c.class))
	}
	switch {
	case c.model == UnknownModel:
		r.report.Notef(r.at, "The source does not name these cards, so they are custom devices: model %s, class %s. "+
			"Name them with --model %s=NAME.", UnknownModel, c.class, optionKey(c.Cards))
	case !inCatalog:
		r.report.Notef(r.at, "%s is not in the catalog, so it is a custom device: model %s, class %s.",
			spell.Quote(cmp.Or(c.Product, c.model)), spell.Quote(c.model), c.class)
	case c.sizeUnstated:
		r.report.Notef(r.at, "%s states no size, and in the catalog %s is the 40 GB card. "+
			"If these have 80 GB, pass --model %s.",
			spell.Quote(c.Product), c.model, spell.Quote(optionKey(c.Cards)+"="+c.model+"_80G"))
	}
	switch {
	case !c.MIG:
	case catalog.MIG(c.model) == nil:
		r.report.Notef(r.at, "%s is in MIG mode, and its MIG geometry is not known, so these cards are drained.",
			spell.Quote(c.model))
	default:
		device.MIG = new(true)
		r.report.Notef(r.at, "Cards in MIG mode get mig = true. "+
			"Their present partitions are not carried over: dibs picks positions as requests come.")
	}
	return device
}

// sameKind reports whether two blocks differ only in which cards they have.
func sameKind(a, b api.Device) bool {
	return a.Model == b.Model && ptr.Equal(a.Class, b.Class) && ptr.Equal(a.MIG, b.MIG) &&
		ptr.Equal(a.Shares, b.Shares) && ptr.Equal(a.Partition, b.Partition) && ptr.Equal(a.Slice, b.Slice) &&
		(a.UUIDs == nil) == (b.UUIDs == nil)
}

func joinBlocks(a, b api.Device) api.Device {
	a.Count = new(*a.Count + *b.Count)
	a.Indices = append(a.Indices, b.Indices...)
	a.UUIDs = append(a.UUIDs, b.UUIDs...)
	a.DrainedIndices = append(a.DrainedIndices, b.DrainedIndices...)
	return a
}
