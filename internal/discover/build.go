package discover

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// builder turns machines into instances, and checks the rules that span all of them.
type builder struct {
	run   *run
	fleet Fleet
	// attributes has the attributes of each type, by name.
	attributes map[string]map[string]api.Attribute
	// origins says where each instance was read, and owners says which instance has each UUID.
	origins, owners map[string]string
	tpuSlices       map[string]*tpuSlice
}

// tpuSlice is a multi-host TPU slice, as far as its hosts have been read.
type tpuSlice struct {
	model, topology string
	chips           int64
}

func (r *run) build(inputs []input) (*Fleet, error) {
	b := &builder{
		run:        r,
		attributes: map[string]map[string]api.Attribute{},
		origins:    map[string]string{},
		owners:     map[string]string{},
		tpuSlices:  map[string]*tpuSlice{},
	}
	for _, in := range inputs {
		if !in.listing.Failed() {
			b.addInput(in)
		}
	}
	if problems := problemsOf(inputs); len(problems) > 0 {
		return nil, &Error{Problems: problems}
	}
	for i, t := range b.fleet.Types {
		byName := func(a, b api.Attribute) int { return cmp.Compare(a.Name, b.Name) }
		b.fleet.Types[i].Attributes = slices.SortedFunc(maps.Values(b.attributes[t.Name]), byName)
	}
	b.fleet.Notes = notesOf(inputs)
	for _, text := range r.unusedOptions() {
		b.fleet.Notes = append(b.fleet.Notes, Note{Count: 1, Text: text})
	}
	return &b.fleet, nil
}

func (b *builder) addInput(in input) {
	report := &in.listing.Report
	expandedBytes := 0
	for _, m := range in.listing.Machines {
		if report.Stopped() {
			return
		}
		instance, ok := b.instanceOf(report, m)
		if !ok {
			continue
		}
		expandedBytes += (len(m.Names) - 1) * approximateBytes(instance)
		if expandedBytes > MaxFileBytes {
			report.Stopf(m.At, "With its host ranges written out, the input is past the limit of 64 MiB. "+
				"Check the ranges, or discover the fleet in parts.")
			return
		}
		b.declareAttributes(report, m, instance)
		b.addUnderEachName(in, m, instance)
		if b.run.options.Progress != nil {
			b.run.options.Progress(in.name, len(b.fleet.Instances))
		}
	}
}

// instanceOf returns the instance of a machine's first name, and reports whether it is valid.
func (b *builder) instanceOf(report *source.Report, m source.Machine) (api.ResourceInstance, bool) {
	instance := api.ResourceInstance{
		Name:       m.Names[0],
		Type:       cmp.Or(m.Type, b.run.options.Type, DefaultType),
		Attributes: maps.Clone(m.Attributes),
		Cores:      nilIfZero(m.Cores),
		Memory:     sizeQuantity(m.MemoryBytes),
		Disk:       sizeQuantity(m.DiskBytes),
		Drain:      nilIfZero(m.Drain),
	}
	if m.CPU > 0 {
		instance.CPU = new(api.Quantity(strconv.FormatInt(m.CPU, 10)))
	}
	for _, feature := range m.Features {
		if instance.Attributes == nil {
			instance.Attributes = map[string]string{}
		}
		instance.Attributes[feature] = "true"
	}
	var ok bool
	instance.Devices, ok = cardResolver{run: b.run, report: report, at: m.At}.devices(m)
	return instance, ok && validate(report, m.At, instance)
}

func validate(report *source.Report, at source.Place, instance api.ResourceInstance) bool {
	_, problems := demand.ParseInstance(instance, nil)
	for _, p := range problems {
		report.Failf(at, "%s", p)
	}
	return len(problems) == 0
}

// approximateBytes returns about how much an instance takes up in a file.
func approximateBytes(instance api.ResourceInstance) int {
	size := len(instance.Name) + len(instance.Type)
	if instance.Cores != nil {
		size += len(*instance.Cores)
	}
	for name, value := range instance.Attributes {
		size += len(name) + len(value)
	}
	for _, device := range instance.Devices {
		size += len(device.Model) + len("count")
	}
	return size
}

func (b *builder) addUnderEachName(in input, m source.Machine, instance api.ResourceInstance) {
	report := &in.listing.Report
	for i, name := range m.Names {
		if report.Stopped() {
			return
		}
		instance.Name = name
		if i > 0 && !validate(report, m.At, api.ResourceInstance{Name: name, Type: instance.Type}) {
			continue
		}
		if origin, taken := b.origins[name]; taken {
			report.Failf(m.At, "%s is already in %s. List each machine once.", spell.Quote(name), origin)
			continue
		}
		b.origins[name] = joinFilled(", ", in.name, string(m.At))
		for _, device := range instance.Devices {
			b.claimUUIDs(report, m.At, name, device.UUIDs)
			b.joinSlice(report, m.At, device)
		}
		b.fleet.Instances = append(b.fleet.Instances, instance)
	}
}

func (b *builder) claimUUIDs(report *source.Report, at source.Place, instance string, uuids []string) {
	for _, uuid := range uuids {
		if owner, taken := b.owners[strings.ToLower(uuid)]; taken {
			report.Failf(at, "The card %s is on both %s and %s. List each card once.",
				spell.Quote(uuid), spell.Quote(owner), spell.Quote(instance))
			return
		}
		b.owners[strings.ToLower(uuid)] = instance
	}
}

func (b *builder) joinSlice(report *source.Report, at source.Place, device api.Device) {
	if device.Slice == nil {
		return
	}
	slice := b.tpuSlices[*device.Slice]
	if slice == nil {
		slice = &tpuSlice{model: device.Model, topology: *device.Partition}
		b.tpuSlices[*device.Slice] = slice
	}
	slice.chips += *device.Count
	chips, _ := catalog.Chips(slice.topology)
	if slice.model != device.Model || slice.topology != *device.Partition || slice.chips > chips {
		report.Failf(at, "This host does not fit the slice %s, which is %s %s and has %s. "+
			"Give each slice its own name.",
			spell.Quote(*device.Slice), slice.model, slice.topology, spell.Count(chips, "chip"))
	}
}

// declareAttributes adds an instance's attributes to its type. They are text unless they are features, since a
// column of digits does not make "007" the same as "7".
func (b *builder) declareAttributes(report *source.Report, m source.Machine, instance api.ResourceInstance) {
	declared := b.attributes[instance.Type]
	if declared == nil {
		declared = map[string]api.Attribute{}
		b.attributes[instance.Type] = declared
		b.fleet.Types = append(b.fleet.Types, api.ResourceType{Name: instance.Type})
	}
	for name := range m.Attributes {
		declared[name] = api.Attribute{Name: name}
	}
	for _, name := range m.Features {
		if _, exists := declared[name]; !exists {
			declared[name] = api.Attribute{Name: name, Type: new(string(demand.Bool)), Default: new("false")}
		}
	}
	if len(declared) > api.MaxAttributes {
		report.Stopf(m.At, "This gives the type %s more than the limit of %d attributes. "+
			"Discover the sources one at a time, each with its own --type.",
			spell.Quote(instance.Type), api.MaxAttributes)
	}
}

var sizeUnits = []struct {
	suffix string
	bytes  int64
}{
	{"Ki", 1 << 10}, {"Mi", 1 << 20}, {"Gi", 1 << 30}, {"Ti", 1 << 40}, {"Pi", 1 << 50},
	{"k", 1e3}, {"M", 1e6}, {"G", 1e9}, {"T", 1e12}, {"P", 1e15},
}

// sizeQuantity spells bytes exactly, in the largest unit that divides them. It returns nil for 0.
func sizeQuantity(bytes int64) *api.Quantity {
	if bytes <= 0 {
		return nil
	}
	number, suffix := bytes, ""
	for _, unit := range sizeUnits {
		if bytes%unit.bytes == 0 && bytes/unit.bytes < number {
			number, suffix = bytes/unit.bytes, unit.suffix
		}
	}
	return new(api.Quantity(strconv.FormatInt(number, 10) + suffix))
}

func nilIfZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
