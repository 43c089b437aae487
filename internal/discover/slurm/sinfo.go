package slurm

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/table"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const saveSinfo = "Save the output of sinfo -N -o '%N|%c|%m|%d|%G|%f|%T'."

// defaultWidth is the width to which sinfo --Format cuts a field, unless it is given another.
const defaultWidth = 20

// sinfoKeys maps the headers that are read to the keys of slurm.conf.
var sinfoKeys = map[string]string{
	"CPUS": "CPUs", "CPUS(A/I/O/T)": "CPUs", "SOCKETS": "Sockets", "CORES": "CoresPerSocket",
	"THREADS": "ThreadsPerCore", "MEMORY": "RealMemory", "TMP_DISK": "TmpDisk", "GRES": "Gres",
	"AVAIL_FEATURES": "Features", "FEATURES": "Features", "STATE": "State",
}

// sinfoHeader is the header line of sinfo's output.
type sinfoHeader struct {
	line   int
	titles []string
	// delimiter is empty for columns that are padded with spaces.
	delimiter string
}

// IsSinfo reports whether the text has a header that sinfo writes.
func IsSinfo(text string) bool {
	_, found := findSinfoHeader(text)
	return found
}

func findSinfoHeader(text string) (sinfoHeader, bool) {
	number := 0
	for line := range strings.Lines(source.Head(text)) {
		number++
		if number > table.MaxHeaderRow {
			break
		}
		header := sinfoHeader{line: number}
		if i := strings.IndexAny(line, "|;,\t"); i >= 0 {
			header.delimiter = line[i : i+1]
		}
		header.titles = header.split(line)
		// A script may have changed the case. Only GRES tells such a header from that of a spreadsheet.
		if upper := header.split(strings.ToUpper(line)); slices.Contains(upper, "GRES") {
			header.titles = upper
		}
		isSinfos := func(title string) bool { return sinfoKeys[title] != "" || title == "PARTITION" }
		if header.nameColumn() >= 0 && slices.ContainsFunc(header.titles, isSinfos) {
			return header, true
		}
	}
	return sinfoHeader{}, false
}

func (h sinfoHeader) split(line string) []string {
	if h.delimiter == "" {
		return strings.Fields(line)
	}
	cells := strings.Split(line, h.delimiter)
	for i := range cells {
		cells[i] = strings.Trim(strings.TrimSpace(cells[i]), `"`)
	}
	return cells
}

func (h sinfoHeader) nameColumn() int {
	if i := slices.Index(h.titles, "NODELIST"); i >= 0 {
		return i
	}
	return slices.Index(h.titles, "HOSTNAMES")
}

// readSinfo reads each node once, although sinfo lists a node for each partition that it is in.
func (r *reader) readSinfo(text string) {
	header, _ := findSinfoHeader(text)
	if !slices.Contains(header.titles, "GRES") {
		r.listing.Failf(source.Line(header.line),
			"This is the output of sinfo without the column GRES, so it does not list cards. %s", saveSinfo)
		return
	}
	seen := map[string]record{}
	number, listed := 0, 0
	for line := range strings.Lines(text) {
		number++
		at := source.Line(number)
		cells := header.split(line)
		if strings.TrimSpace(line) == "" || slices.EqualFunc(cells, header.titles, strings.EqualFold) {
			continue
		}
		if number < header.line {
			r.listing.Notef(at, "%s is above the header, and is left out.", spell.Quote(strings.TrimSpace(line)))
			continue
		}
		names := r.readSinfoRow(at, header, cells, seen)
		// A node may be in many partitions, but the work of expanding their host lists must stay bounded.
		const partitionsPerNode = 32
		listed += names
		if !r.listing.CheckInstanceLimit(at, listed/partitionsPerNode) || r.listing.Stopped() {
			return
		}
	}
	r.listing.Notef(source.Whole, "sinfo does not show the CPUs and memory that Slurm keeps for the system, "+
		"so they are not taken off. The output of scontrol show nodes does.")
}

// readSinfoRow adds the row's nodes that have not been seen, and returns how many nodes the row lists.
func (r *reader) readSinfoRow(at source.Place, header sinfoHeader, cells []string, seen map[string]record) int {
	if header.isEmptyPartition(cells) {
		return 0
	}
	rec, err := header.parseRow(at, cells)
	if err != nil {
		r.listing.Failf(at, "%v %s", err, saveSinfo)
		return 0
	}
	list := cells[header.nameColumn()]
	if list == "" || list == "n/a" { // The partition has no nodes.
		return 0
	}
	names := r.expand(at, list)
	if i := slices.Index(header.titles, "NODES"); i >= 0 && names != nil && cells[i] != strconv.Itoa(len(names)) {
		r.listing.Failf(at, "NODES is %s, but the row names %s. %s",
			spell.Quote(cells[i]), spell.Count(len(names), "node"), saveSinfo)
		return 0
	}
	var unseen []string
	for _, name := range names {
		earlier, isSeen := seen[name]
		if !isSeen {
			seen[name] = rec
			unseen = append(unseen, name)
		} else if !maps.Equal(earlier.values, rec.values) {
			r.listing.Failf(at, "%s is described otherwise in %s. %s", spell.Quote(name), earlier.at, saveSinfo)
			return 0
		}
	}
	r.addNodes(rec, unseen)
	return len(names)
}

// isEmptyPartition reports whether a row counts no nodes or no CPUs. Between padded columns, its empty list of nodes
// leaves no cell.
func (h sinfoHeader) isEmptyPartition(cells []string) bool {
	lacksList := h.delimiter == "" && len(cells) == len(h.titles)-1
	if lacksList {
		cells = slices.Insert(slices.Clone(cells), h.nameColumn(), "")
	}
	isZero := func(title string) bool {
		i := slices.Index(h.titles, title)
		return i >= 0 && i < len(cells) && cells[i] == "0"
	}
	return isZero("NODES") || (lacksList && isZero("CPUS"))
}

func (h sinfoHeader) parseRow(at source.Place, cells []string) (record, error) {
	endsInProse := h.titles[len(h.titles)-1] == "REASON"
	if len(cells) < len(h.titles) || (len(cells) > len(h.titles) && !endsInProse) {
		return record{}, fmt.Errorf("This row has %s, and the header has %d.",
			spell.Count(len(cells), "field"), len(h.titles))
	}
	rec := newRecord(at)
	for i, title := range h.titles {
		cell, key := cells[i], sinfoKeys[title]
		switch {
		case key != "" && key != "State" && strings.HasSuffix(cell, "+"):
			return record{}, fmt.Errorf("%s is %s, which stands for nodes that differ.", title, spell.Quote(cell))
		case title == "GRES" && len(cell) == defaultWidth && h.delimiter == "" && !strings.HasSuffix(cell, ")"):
			return record{}, fmt.Errorf("%s may be cut short, as sinfo cuts fields at %d characters.",
				spell.Quote(cell), defaultWidth)
		case title == "CPUS(A/I/O/T)":
			// The counts are for all the row's nodes together, so they are one node's only on a row of its own.
			if !strings.ContainsAny(cells[h.nameColumn()], "[,") {
				rec.set(key, cell[strings.LastIndexByte(cell, '/')+1:])
			}
		case title == "S:C:T":
			if parts := strings.Split(cell, ":"); len(parts) == 3 {
				rec.set("Sockets", parts[0])
				rec.set("CoresPerSocket", parts[1])
				rec.set("ThreadsPerCore", parts[2])
			}
		default:
			rec.set(key, cell)
		}
	}
	return rec, nil
}
