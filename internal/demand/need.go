package demand

import (
	"regexp"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// DeviceKind is a way of using cards. Each card serves only some kinds: see [Card].
type DeviceKind uint8

// The kinds of device need.
const (
	// Cards is Count wholly free cards whose fixed label is Partition, if any.
	Cards DeviceKind = iota
	// Fraction is Fraction ten-thousandths of one unlabelled card.
	Fraction
	// MIG is Count partitions of the profile Partition, on one card or several.
	MIG
	// Share is one time-sliced share on each of Count different cards.
	Share
	// Chips is Count chips of one single-host TPU slice, of any topology.
	Chips
	// Slice is all Count chips of one TPU slice with the topology Partition.
	Slice
)

// DeviceNeed is a need for cards that are all of one class and one model.
type DeviceNeed struct {
	Kind      DeviceKind
	Classes   []api.Class // any one of them
	Model     Model
	Count     int
	Fraction  int64
	Partition string
	// Streams are taken from each card given, and LatencyMicros added to each.
	Streams       int64
	LatencyMicros int64
	// Indices are the cards that must serve, in ascending order and with one piece on each. Nil allows any.
	Indices []int
	// Choices has a need for each of the names of a device, the preferred first. Meeting any of them meets this need,
	// whose other fields only sum them up: see [AnyOf].
	Choices []DeviceNeed
}

// AnyOf is the need that is met by meeting any of some needs, which each name a model. It has all their classes and
// models. Its kind is one that takes less than whole cards, if any of theirs does.
func AnyOf(choices []DeviceNeed) DeviceNeed {
	n := choices[0]
	n.Classes, n.Model, n.Choices = nil, Model{}, choices
	for _, choice := range choices {
		for _, class := range choice.Classes {
			if !slices.Contains(n.Classes, class) {
				n.Classes = append(n.Classes, class)
			}
		}
		n.Model.Names = append(n.Model.Names, choice.Model.Name)
		if choice.Kind == Share || choice.Kind == MIG {
			n.Kind = choice.Kind
		}
	}
	return n
}

// FallsBack reports whether the need is by names or by min_memory. All the parts of its request then get one model:
// the first on which they fit.
func (n DeviceNeed) FallsBack() bool { return n.Choices != nil || n.Model.MinMemory > 0 }

// Equal reports whether two needs are the same.
func (n DeviceNeed) Equal(o DeviceNeed) bool {
	return n.Kind == o.Kind &&
		slices.Equal(n.Classes, o.Classes) &&
		n.Model.equal(o.Model) &&
		n.Count == o.Count &&
		n.Fraction == o.Fraction &&
		n.Partition == o.Partition &&
		n.Streams == o.Streams &&
		n.LatencyMicros == o.LatencyMicros &&
		slices.Equal(n.Indices, o.Indices) &&
		slices.EqualFunc(n.Choices, o.Choices, DeviceNeed.Equal)
}

// Model matches card models: by Name, by Names, by Pattern or, with none of those, all of them.
// Only the parser can make one with a Pattern.
type Model struct {
	Name     string
	Names    []string
	Pattern  string
	compiled *regexp.Regexp
	// MinMemory and MaxMemory bound the memory of each card, in bytes, unless they are 0.
	// Only the solver sets MaxMemory, to try the smaller cards first.
	MinMemory, MaxMemory int64
}

func (m Model) equal(o Model) bool {
	return m.Name == o.Name &&
		slices.Equal(m.Names, o.Names) &&
		m.Pattern == o.Pattern &&
		m.MinMemory == o.MinMemory &&
		m.MaxMemory == o.MaxMemory
}

// Matches reports whether the name of a model is acceptable. See also [Model.AllowsMemory].
func (m Model) Matches(model string) bool {
	switch {
	case m.compiled != nil:
		return m.compiled.MatchString(model)
	case m.Names != nil:
		return slices.Contains(m.Names, model)
	default:
		return m.Name == "" || m.Name == model
	}
}

// AllowsMemory reports whether the memory of a card is acceptable.
func (m Model) AllowsMemory(bytes int64) bool {
	return bytes >= m.MinMemory && (m.MaxMemory == 0 || bytes <= m.MaxMemory)
}

// Family is the classes of device within which same_model asks for one model. It is named as in the keys of a bundle.
type Family string

// FamilyOf is the family of a class. A class that no bundle can ask for is a family by itself.
func FamilyOf(class api.Class) Family {
	for prefix, classes := range bundleClasses {
		if slices.Contains(classes, class) {
			return Family(prefix)
		}
	}
	return Family(class)
}
