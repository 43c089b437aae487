package discover

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// reader gathers a fleet. The readers of the formats are its methods, and each
// hands its machines to add, which holds them to the provider's rules.
type reader struct {
	Options
	report
	path string
	used map[[2]string]bool

	instances []api.ResourceInstance
	typeNames []string
	// types has the attributes of each type, by name.
	types map[string]map[string]api.Attribute
	// origins says where each instance was read, and owners which has each UUID.
	origins, owners map[string]string
	slices          map[string]*slice
	products        map[productKey]catalog.Product
	// writtenOut is about the bytes that the source's host ranges stand for.
	writtenOut int64
}

// machine is an instance as its source gives it, before its cards are identified.
type machine struct {
	api.ResourceInstance
	at    place
	cards []cards
	// flags are attributes that are true here, and false where they are not given.
	flags []string
}

// slice is a multi-host TPU slice, as far as it has been read.
type slice struct {
	model, topology string
	chips           int64
}

func newReader(options Options) *reader {
	return &reader{
		Options: options, report: report{noted: map[[2]string]int{}}, used: map[[2]string]bool{},
		types: map[string]map[string]api.Attribute{}, origins: map[string]string{}, owners: map[string]string{},
		slices: map[string]*slice{}, products: map[productKey]catalog.Product{},
	}
}

// add makes an instance of the machine under each name.
func (r *reader) add(m machine, names ...string) {
	before := len(r.problems)
	instance := m.ResourceInstance
	instance.Name, instance.Type = names[0], cmp.Or(m.Type, r.Type, DefaultType)
	instance.Devices = r.devices(m.at, m.cards)
	for _, flag := range m.flags {
		setAttribute(&instance, flag, "true")
	}
	if len(r.problems) > before || !r.valid(m.at, instance) || !r.roomFor(m.at, len(names), sizeOf(instance)) {
		return
	}
	r.declare(m, instance)
	for _, instance.Name = range names {
		if r.stopped() {
			return
		}
		if (len(names) == 1 || r.valid(m.at, api.ResourceInstance{Name: instance.Name, Type: instance.Type})) && r.unique(m.at, instance) {
			r.joinSlices(m.at, instance)
			r.instances = append(r.instances, instance)
		}
	}
	r.progress(len(r.instances))
}

func (r *reader) progress(instances int) {
	if r.Progress != nil {
		r.Progress(r.source, instances)
	}
}

func setAttribute(instance *api.ResourceInstance, name, value string) {
	if instance.Attributes == nil {
		instance.Attributes = map[string]string{}
	}
	instance.Attributes[name] = value
}

func (r *reader) valid(at place, instance api.ResourceInstance) bool {
	_, problems := demand.ParseInstance(instance, nil)
	for _, p := range problems {
		r.failf(at, "%s", p)
	}
	return len(problems) == 0
}

// sizeOf is about the bytes that an instance takes in a file.
func sizeOf(instance api.ResourceInstance) int {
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

// roomFor checks the limits for more instances of a size, and halts past them.
func (r *reader) roomFor(at place, instances, size int) bool {
	if r.writtenOut += int64(instances-1) * int64(size); r.fewEnough(at, len(r.instances)+instances) && r.writtenOut > MaxFileBytes {
		r.failf(at, "With its host ranges written out, the input is past the limit of 64 MiB. Check the ranges, or discover the fleet in parts.")
		r.halted = true
	}
	return !r.halted
}

func (r *reader) fewEnough(at place, instances int) bool {
	if instances > MaxInstances {
		r.failf(at, "This makes more than the limit of %s instances. Check any host range, or discover the fleet in parts.", spell.Int(MaxInstances))
		r.halted = true
	}
	return !r.halted
}

func (r *reader) unique(at place, instance api.ResourceInstance) bool {
	if origin, taken := r.origins[instance.Name]; taken {
		r.failf(at, "%s is already in %s. List each machine once.", spell.Quote(instance.Name), origin)
		return false
	}
	r.origins[instance.Name] = joinFilled(", ", r.source, string(at))
	for _, device := range instance.Devices {
		for _, uuid := range device.UUIDs {
			if owner, taken := r.owners[strings.ToLower(uuid)]; taken {
				r.failf(at, "The card %s is on both %s and %s. List each card once.", spell.Quote(uuid), spell.Quote(owner), spell.Quote(instance.Name))
				return false
			}
			r.owners[strings.ToLower(uuid)] = instance.Name
		}
	}
	return true
}

func (r *reader) joinSlices(at place, instance api.ResourceInstance) {
	for _, d := range instance.Devices {
		if d.Slice == nil {
			continue
		}
		s := cmp.Or(r.slices[*d.Slice], &slice{model: d.Model, topology: *d.Partition})
		r.slices[*d.Slice] = s
		s.chips += *d.Count
		if most, _ := catalog.Chips(s.topology); s.model != d.Model || s.topology != *d.Partition || s.chips > most {
			r.failf(at, "This host does not fit the slice %s, which is %s %s and has %s. Give each slice its own name.",
				spell.Quote(*d.Slice), s.model, s.topology, spell.Count(most, "chip"))
		}
	}
}

// declare adds an instance's attributes to its type. They are text unless they
// are flags: that a column holds digits does not make "007" the same as "7".
func (r *reader) declare(m machine, instance api.ResourceInstance) {
	declared, exists := r.types[instance.Type]
	if !exists {
		declared = map[string]api.Attribute{}
		r.types[instance.Type], r.typeNames = declared, append(r.typeNames, instance.Type)
	}
	for name := range instance.Attributes {
		if !slices.Contains(m.flags, name) {
			declared[name] = api.Attribute{Name: name}
		} else if _, exists := declared[name]; !exists {
			declared[name] = api.Attribute{Name: name, Type: new(string(demand.Bool)), Default: new("false")}
		}
	}
	if len(declared) > api.MaxAttributes {
		r.failf(m.at, "This gives the type %s more than the limit of %d attributes. Discover the sources one at a time, each with its own --type.",
			spell.Quote(instance.Type), api.MaxAttributes)
		r.halted = true
	}
}

func (r *reader) finish() (*Fleet, error) {
	if len(r.problems) > 0 {
		return nil, &Error{r.problems}
	}
	r.noteUnused()
	fleet := &Fleet{Instances: r.instances, Notes: r.notes}
	for _, name := range r.typeNames {
		byName := func(a, b api.Attribute) int { return cmp.Compare(a.Name, b.Name) }
		fleet.Types = append(fleet.Types, api.ResourceType{Name: name, Attributes: slices.SortedFunc(maps.Values(r.types[name]), byName)})
	}
	return fleet, nil
}
