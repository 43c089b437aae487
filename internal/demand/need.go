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
}

// Equal reports whether two needs are the same.
func (n DeviceNeed) Equal(o DeviceNeed) bool {
	return n.Kind == o.Kind &&
		slices.Equal(n.Classes, o.Classes) &&
		n.Model.Name == o.Model.Name &&
		n.Model.Pattern == o.Model.Pattern &&
		n.Count == o.Count &&
		n.Fraction == o.Fraction &&
		n.Partition == o.Partition &&
		n.Streams == o.Streams &&
		n.LatencyMicros == o.LatencyMicros
}

// Model matches card models: by Name, by Pattern or, with neither, all of them.
// Only the parser can make one with a Pattern.
type Model struct {
	Name     string
	Pattern  string
	compiled *regexp.Regexp
}

// Matches reports whether the model of a card is acceptable.
func (m Model) Matches(model string) bool {
	if m.compiled != nil {
		return m.compiled.MatchString(model)
	}
	return m.Name == "" || m.Name == model
}
