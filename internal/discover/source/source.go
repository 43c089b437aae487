// Package source defines what every reader of a fleet listing returns: machines in the source's own words, with
// notes and problems.
//
// A reader is a function from decoded text to a [Listing]. It opens no file and knows no command-line flag. It does
// not match product names to the catalog either: package discover does that, once for all sources.
package source

import (
	"path"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// The limits on input. Past one, reading stops with a problem that names it.
const (
	MaxFileBytes = 64 << 20
	MaxInstances = 100_000
)

// MaxPlausibleCards is the most GPUs that vendors build into one machine. A source that lists more, and does not
// say that they are whole cards, is listing shares or partitions.
const MaxPlausibleCards = 16

// headBytes is how much of a text decides its format.
const headBytes = 64 << 10

// Head returns the part of a text in which to look for signs of its format.
func Head(text string) string { return text[:min(len(text), headBytes)] }

// MachineOfFile returns the name of the machine that a saved listing is named for. It takes off only the usual
// extensions, since "gpu-01.lab" is a host name.
func MachineOfFile(file string) string {
	extension := path.Ext(file)
	usual := []string{".txt", ".csv", ".tsv", ".log", ".out", ".xml", ".json"}
	if slices.Contains(usual, strings.ToLower(extension)) {
		return strings.TrimSuffix(file, extension)
	}
	return file
}

// Machine describes one machine, or several identical ones. A zero field means that the source does not say.
type Machine struct {
	// Names has one name for each machine. It is empty if the source does not name the machine.
	Names []string
	At    Place
	Type  string

	CPU         int64
	Cores       string // a list such as "0-63", in place of CPU
	MemoryBytes int64
	DiskBytes   int64
	Drain       bool

	Attributes map[string]string
	// Features become boolean attributes, which are false on the machines that lack them.
	Features []string

	Cards []Cards
	// GPUCount is the source's own count of the machine's NVIDIA cards, where it has one apart from Cards.
	// The instance never gets more cards than this.
	GPUCount int64
	// CardsOnly marks a list of the cards of a machine that another record may describe in full.
	CardsOnly bool
}

// SetAttribute sets a text attribute.
func (m *Machine) SetAttribute(name, value string) {
	if m.Attributes == nil {
		m.Attributes = map[string]string{}
	}
	m.Attributes[name] = value
}

// Cards describes some cards of one kind.
type Cards struct {
	// At is set where the source can point to the cards more exactly than to their machine.
	At        Place
	Product   string
	MemoryMiB int64 // of one card
	// MachineType is a cloud's instance type, by which a user can name cards that have no Product.
	MachineType string
	// Class is what the source says for certain, and LikelyClass is what it only suggests.
	Class, LikelyClass api.Class

	Count int64
	// Index and UUID are set only for a single card.
	Index *int64
	UUID  string

	// MayBeParts marks a batch scheduler's count, in which a partition of a card is one GPU.
	MayBeParts bool

	Drained bool
	MIG     bool
	Shares  int64
	// Partitions counts MIG partitions by profile, for a source that lists those in place of cards.
	// Count is then the number of cards that carry them, or 0 if the source does not say.
	Partitions map[string]int64
	// Partition is a TPU topology or a fixed partition label, and Slice names a multi-host TPU slice.
	Partition, Slice string
}

// Listing is what a reader found in one source. Its machines are complete only if it has no problems.
type Listing struct {
	Machines []Machine
	Report

	instances int
}

// Add appends a machine, unless that passes the limit on instances.
func (l *Listing) Add(m Machine) {
	l.instances += max(len(m.Names), 1)
	if l.CheckInstanceLimit(m.At, l.instances) {
		l.Machines = append(l.Machines, m)
	}
}

// CheckInstanceLimit reports whether so many instances are allowed, and stops the reading if not.
func (r *Report) CheckInstanceLimit(at Place, instances int) bool {
	if instances <= MaxInstances {
		return true
	}
	r.Stopf(at, "This makes more than the limit of %s instances. Check any host range, or discover the fleet in parts.",
		spell.Int(MaxInstances))
	return false
}

// CheckCardLimit reports whether one machine may have these cards, and stops the reading if not.
func (r *Report) CheckCardLimit(at Place, cards []Cards) bool {
	var total int64
	for _, c := range cards {
		total += min(max(c.Count, 1), api.MaxDevices+1)
	}
	if total <= api.MaxDevices {
		return true
	}
	r.Stopf(at, "This machine has more than the limit of %d devices. Check the count.", api.MaxDevices)
	return false
}
