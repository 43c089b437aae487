package scheduler

import (
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// PutType adds or changes a type. Its instances follow at once.
func (f *Fleet) PutType(t demand.Type) {
	f.types[t.Name] = t
	f.reread(t.Name)
}

// RemoveType forgets a type.
func (f *Fleet) RemoveType(name string) {
	delete(f.types, name)
	f.reread(name)
}

func (f *Fleet) reread(typeName string) {
	for _, name := range slices.Clone(f.byValue[ofType(typeName)]) {
		f.PutInstance(f.site(name).Instance)
	}
}

// PutInstance adds or changes an instance, and keeps every hold on it.
func (f *Fleet) PutInstance(instance demand.Instance) {
	f.RemoveInstance(instance.Name)
	f.inventoryChanged()
	s := newMachine(instance, f.types[instance.Type]).vacant.granting(f.strays[instance.Name]...)
	delete(f.strays, instance.Name)
	i, _ := f.position(instance.Name)
	f.sites, f.names = slices.Insert(f.sites, i, s), slices.Insert(f.names, i, instance.Name)
	f.shelves.add(s)
	f.count(s.machine, s.entries, +1)
	f.index(s.machine, lists[property].add, lists[string].add)
}

// RemoveInstance forgets an instance. Holds on it count again if it returns.
func (f *Fleet) RemoveInstance(name string) {
	i, found := f.position(name)
	if !found {
		return
	}
	f.inventoryChanged()
	s := f.sites[i]
	f.index(s.machine, lists[property].remove, lists[string].remove)
	f.count(s.machine, s.entries, -1)
	f.shelves.remove(s)
	f.sites, f.names = slices.Delete(f.sites, i, i+1), slices.Delete(f.names, i, i+1)
	if len(s.entries) > 0 {
		f.strays[name] = s.entries
	}
}

// index applies an edit to each list on which a machine belongs.
func (f *Fleet) index(m *machine, byProperty func(lists[property], property, string), byText func(lists[string], string, string)) {
	byProperty(f.byValue, ofType(m.Type), m.Name)
	for attribute, v := range m.values {
		if v.text != "" {
			byProperty(f.byValue, property{attribute, v}, m.Name)
		}
	}
	for _, card := range m.cards {
		if card.UUID != "" {
			byText(f.byUUID, strings.ToLower(card.UUID), m.Name)
		}
		if card.Slice != "" {
			byText(f.bySlice, card.Slice, m.Name)
		}
	}
}
