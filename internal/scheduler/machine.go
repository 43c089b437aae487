package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// machine is an instance held against its type. It never changes once made.
//
// What every scan of the fleet reads comes first, to share a line of cache.
type machine struct {
	banks []bank
	// properties are its type, each attribute that the type declares, and each that has a value.
	properties []unique.Handle[property]
	drained    bool  // as a whole
	hasDrain   bool  // as a whole, or in any card
	vacant     *site // the machine with nothing held
	// build is the same for machines that differ in names and numbering alone.
	build unique.Handle[string]

	cards  []*demand.Card   // bank by bank
	values map[string]value // for each attribute that the type declares
	demand.Instance
}

// value is an attribute in canonical form. Its text is empty if it is not set.
type value struct {
	of   demand.ValueType
	text string
}

// mode is how a card is divided.
type mode uint8

const (
	modePlain mode = iota // whole, or in fractions
	modeMIG
	modeShares
	modeChips     // of a single-host TPU slice
	modeMultiHost // chips of a TPU slice that has other hosts too
)

// kind is all that decides whether a card can serve a device need.
type kind struct {
	class     api.Class
	model     string
	mode      mode
	partition string
}

// bank is a run of a machine's cards that are of one kind and, for TPU chips, of one slice.
type bank struct {
	kind       unique.Handle[kind]
	mode       mode
	geometry   *catalog.MIGCard // in modeMIG
	slice      string
	first, end int
}

func newMachine(instance demand.Instance, t demand.Type) *machine {
	m := &machine{Instance: instance, values: canonicalValues(instance.Attributes, t), drained: instance.Drain}
	m.properties = append(make([]unique.Handle[property], 0, 1+2*len(m.values)), unique.Make(ofType(m.Type)))
	for attribute, v := range m.values {
		if m.properties = append(m.properties, unique.Make(declared(attribute))); v.text != "" {
			m.properties = append(m.properties, unique.Make(property{attribute, v}))
		}
	}
	for _, cards := range banksOf(instance.Cards) {
		k := kindOf(cards)
		b := bank{kind: unique.Make(k), mode: k.mode, slice: cards[0].Slice, first: len(m.cards), end: len(m.cards) + len(cards)}
		if k.mode == modeMIG {
			b.geometry = catalog.MIG(k.model)
		}
		m.banks, m.cards = append(m.banks, b), append(m.cards, cards...)
	}
	m.vacant = &site{machine: m, room: emptyRoom(m)}
	m.hasDrain = m.drained || !m.vacant.room.grantsWhole()
	m.build = unique.Make(m.describeBuild())
	return m
}

func canonicalValues(attributes map[string]string, t demand.Type) map[string]value {
	values := make(map[string]value, len(t.Attributes))
	for name, rule := range t.Attributes {
		text, given := attributes[name]
		if !given && rule.Default != nil {
			text = *rule.Default
		}
		canonical, valid := rule.Type.Canonical(text)
		if !valid {
			canonical = ""
		}
		values[name] = value{rule.Type, canonical}
	}
	return values
}

// banksOf sorts cards into banks, in the order declared, and each bank by index.
func banksOf(cards []demand.Card) [][]*demand.Card {
	var banks [][]*demand.Card
	for i := range cards {
		card := &cards[i]
		if at := slices.IndexFunc(banks, func(b []*demand.Card) bool { return sameBank(b[0], card) }); at >= 0 {
			banks[at] = append(banks[at], card)
		} else {
			banks = append(banks, []*demand.Card{card})
		}
	}
	for _, b := range banks {
		slices.SortFunc(b, func(x, y *demand.Card) int { return cmp.Compare(x.Index, y.Index) })
	}
	return banks
}

func sameBank(a, b *demand.Card) bool {
	return a.Class == b.Class && a.Model == b.Model && a.MIG == b.MIG && (a.Shares > 0) == (b.Shares > 0) &&
		a.Partition == b.Partition && a.Slice == b.Slice && (a.Class != api.TPU || a.Slice != "" || a.Block == b.Block)
}

func kindOf(bank []*demand.Card) kind {
	card := bank[0]
	k := kind{class: card.Class, model: card.Model, partition: card.Partition}
	switch {
	case card.MIG:
		k.mode = modeMIG
	case card.Shares > 0:
		k.mode = modeShares
	case card.Class == api.TPU:
		k.mode = modeChips
		if chips, _ := catalog.Chips(card.Partition); chips > int64(len(bank)) {
			k.mode = modeMultiHost
		}
	}
	return k
}

func (m *machine) describeBuild() string {
	text := fmt.Append(nil, len(m.Cores), m.MemoryBytes, m.DiskBytes)
	for _, b := range m.banks {
		k := b.kind.Value()
		text = fmt.Appendf(text, " %s %q %d %q %d", k.class, k.model, k.mode, k.partition, b.end-b.first)
		for i := b.first; i < b.end && b.mode == modeShares; i++ {
			text = fmt.Appendf(text, " %d", m.cards[i].Shares)
		}
	}
	return string(text)
}

// cardAt is the position of a held card among the machine's cards, or -1.
func (m *machine) cardAt(d api.DeviceHold) int {
	return slices.IndexFunc(m.cards, func(c *demand.Card) bool { return c.Index == d.Index && c.Class == d.Class })
}

// bankAt is the bank of the card at a position.
func (m *machine) bankAt(card int) *bank {
	return &m.banks[slices.IndexFunc(m.banks, func(b bank) bool { return card < b.end })]
}

// wholeHold lists all that the machine has.
func (m *machine) wholeHold() api.Hold {
	return api.Hold{
		Instance: m.Name, Whole: true, CPUMillis: m.vacant.room.millis, Cores: slices.Clone(m.Cores),
		MemoryBytes: m.MemoryBytes, DiskBytes: m.DiskBytes, Devices: m.wholeCards(),
	}
}

func (m *machine) wholeCards() (devices []api.DeviceHold) {
	for _, card := range m.Cards {
		devices = append(devices, api.DeviceHold{Class: card.Class, Index: card.Index, Fraction: api.WholeCard})
	}
	return devices
}

// valueOf is an attribute in canonical form, or empty if it is not set or none is named.
func (m *machine) valueOf(attribute string) string {
	if attribute == "" {
		return ""
	}
	return m.values[attribute].text
}

// undrained is the machine as it would be if nothing of it were drained.
func (m *machine) undrained() *machine {
	revived := *m
	revived.drained, revived.hasDrain, revived.cards = false, false, make([]*demand.Card, len(m.cards))
	for i, card := range m.cards {
		inService := *card
		inService.Drained, revived.cards[i] = false, &inService
	}
	revived.vacant = &site{machine: &revived, room: emptyRoom(&revived)}
	return &revived
}
