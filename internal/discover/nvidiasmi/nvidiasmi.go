// Package nvidiasmi reads the output of nvidia-smi: that of -L, of -q -x, and of --query-gpu as CSV.
//
// The output does not name its machine, so the one [source.Machine] has no name. Text that was gathered from several
// machines, by a loop or a tool such as pdsh, gives a named machine for each.
package nvidiasmi

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/table"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Fields is the argument of --query-gpu that tells all that this package reads.
const Fields = "index,name,uuid,memory.total,mig.mode.current"

const severalMachines = "If these are several machines, write each one's name on a line above its cards, " +
	"or save each in a file named for it."

// Read reads any of the three forms. The query names the fields of CSV that has no header, and may be nil.
func Read(text string, query []string) *source.Listing {
	r := &reader{listing: &source.Listing{}, positions: map[string]int{}}
	if IsXML(text) {
		r.readXML(text)
		return r.listing
	}
	out := splitByHost(text)
	if out.isList() {
		r.readList(out)
	} else if t, found := findQueryTable(out.text(), query); found {
		r.readQuery(out, t, query)
	} else {
		r.listing.Failf(source.Whole, "No card is listed here. "+
			"Save the output of nvidia-smi -L, or of nvidia-smi --query-gpu=%s --format=csv.", Fields)
	}
	return r.listing
}

// IsList reports whether the text has a card as -L prints it.
func IsList(text string) bool { return splitByHost(source.Head(text)).isList() }

// Resemblance says how much a text looks like the CSV of --query-gpu.
type Resemblance int

// The degrees of resemblance.
const (
	NotQuery    Resemblance = iota
	RowsOnly                // some rows look like cards, and no header names their fields
	HeadedQuery             // the header is one that nvidia-smi writes
)

// RecognizeQuery tells the CSV of --query-gpu from a spreadsheet, which may have a column "name" and product names
// too. A header with a cell for which isForeign is true belongs to a spreadsheet.
func RecognizeQuery(text string, query []string, isForeign func(cell string) bool) Resemblance {
	text = splitByHost(source.Head(text)).text()
	t, found := findQueryTable(text, query)
	if !found {
		return NotQuery
	}
	headsSheet := func(row table.Row) bool { return !row.IsCommand() && slices.ContainsFunc(row.Cells, isForeign) }
	if t.Header.Number > 0 {
		hasOwnField := slices.ContainsFunc(t.Header.Cells, ownField.MatchString)
		if !headsSheet(t.Header) && (hasOwnField || namesProducts(t)) {
			return HeadedQuery
		}
		return NotQuery
	}
	for row := range t.Rows() {
		if isCardRow(row, query) {
			break
		}
		if len(row.Cells) > 1 && headsSheet(row) {
			return NotQuery
		}
	}
	return RowsOnly
}

// NeedsQuery reports whether the text is CSV without a header, for which [Read] uses its query.
func NeedsQuery(text string, query []string) bool {
	if IsXML(text) || IsList(text) {
		return false
	}
	t, found := findQueryTable(splitByHost(source.Head(text)).text(), query)
	return found && t.Header.Number == 0
}

// reader gathers the cards of each machine.
type reader struct {
	listing *source.Listing
	// positions finds a host in listing.Machines. The machine without a name is the host "".
	positions map[string]int
}

// machine returns nil for a host that has no card yet.
func (r *reader) machine(host string) *source.Machine {
	i, found := r.positions[host]
	if !found {
		return nil
	}
	return &r.listing.Machines[i]
}

func (r *reader) addCard(at source.Place, host string, card source.Cards) {
	if r.machine(host) == nil {
		if !r.listing.CheckInstanceLimit(at, len(r.listing.Machines)+1) {
			return
		}
		r.positions[host] = len(r.listing.Machines)
		r.listing.Add(newMachine(host))
	}
	m := r.machine(host)
	sameIndex := func(other source.Cards) bool { return other.Index != nil && *other.Index == *card.Index }
	if card.Index != nil && slices.ContainsFunc(m.Cards, sameIndex) {
		r.listing.Failf(at, "Card %d is listed twice. %s", *card.Index, severalMachines)
		return
	}
	card.Class, card.Count = api.GPU, 1
	m.Cards = append(m.Cards, card)
	r.listing.CheckCardLimit(at, m.Cards)
}

func newMachine(host string) source.Machine {
	if host == "" {
		return source.Machine{}
	}
	return source.Machine{Names: []string{host}, At: source.Place("host " + spell.Quote(host))}
}

// parseMemoryMiB returns 0 for a value that is no size. Memory only tells two sizes of a card apart.
func parseMemoryMiB(value string) int64 {
	size, _ := table.Numbers{}.Size(value, "mib", table.MemoryBase)
	return size.Bytes >> 20
}
