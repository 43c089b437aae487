package discover

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// The shapes of the values of --query-gpu.
var (
	smiProduct = regexp.MustCompile(`^((NVIDIA|Tesla|GeForce|Quadro|GRID|TITAN)\s|A100-(SXM|PCIE)|A[134]0$)`)
	smiUUID    = regexp.MustCompile(`^GPU-[0-9a-fA-F-]{8,}$`)
	smiValue   = regexp.MustCompile(`^(\d[\d.,:/ A-Fa-fx+]*(MiB|W|%|MHz)?|\[.*\]|N/A|Enabled|Disabled|Default|P\d+)$`)
	smiField   = regexp.MustCompile(`(?i)^(memory\.(total|used|free)|mig\.mode|pci\.bus_id|utilization\.gpu)`)
)

// smiFields maps the fields that are read, folded, to their own names.
var smiFields = map[string]string{
	"index": "index", "name": "name", "gpuname": "name", "uuid": "uuid", "gpuuuid": "uuid",
	"memorytotal": "memory.total", "migmodecurrent": "mig.mode.current", "host": "host", "hostname": "host",
}

func fieldsOf(header []string) []string {
	fields := make([]string, len(header))
	for i, cell := range header {
		fields[i] = smiFields[parseHeader(cell).key]
	}
	return fields
}

// smiTable finds the CSV of --query-gpu, as distinct from a spreadsheet with a column "name".
func (r *reader) smiTable(text string) (table, bool) {
	t, headed := findTable(text, func(w row) int {
		if fields := fieldsOf(w.cells); slices.Contains(fields, "name") {
			return row{cells: fields}.filled()
		}
		return 0
	})
	if headed {
		return t, r.Format == NvidiaSMI || !headsSheet(t.header) && (slices.ContainsFunc(t.header.cells, smiField.MatchString) || namesProducts(t))
	}
	t, found := findTable(text, func(w row) int {
		if r.Query != nil && len(w.cells) == len(r.Query) || isSMIRow(w) {
			return len(w.cells)
		}
		return 0
	})
	if !found {
		return t, false
	}
	for w := range t.rows() {
		if w.number >= t.header.number {
			break
		}
		found = found && (len(w.cells) == 1 || !headsSheet(w))
	}
	t.header = row{}
	return t, found
}

// headsSheet reports whether a row has a header that nvidia-smi never writes.
func headsSheet(w row) bool {
	return !w.isCommand() && slices.ContainsFunc(w.cells, func(cell string) bool {
		return slices.Contains([]role{typeName, cpu, memory, disk, gpu, gpuCount, model}, parseHeader(cell).role())
	})
}

// namesProducts reports whether the column "name" has mostly cards in its top rows.
func namesProducts(t table) bool {
	column := slices.IndexFunc(t.header.cells, func(cell string) bool { return parseHeader(cell).key == "name" })
	lead := 0
	for w := range t.rows() {
		switch cell := w.cell(column); {
		case w.number > t.header.number+rowsAboveHeader:
			return lead > 0
		case w.number <= t.header.number, cell == "", cell == t.header.cell(column), isFault(cell), isRule(cell):
		case smiProduct.MatchString(cell):
			lead++
		default:
			lead--
		}
	}
	return lead > 0
}

// isFault reports whether a value is nvidia-smi's reason for having none, such as "[GPU is lost]".
func isFault(cell string) bool { return strings.HasPrefix(cell, "[") && strings.HasSuffix(cell, "]") }

func isSMIRow(w row) bool {
	products := 0
	for _, cell := range w.cells {
		if smiProduct.MatchString(cell) && !strings.ContainsAny(cell, ",;\t|") {
			products++
		} else if cell != "" && !smiUUID.MatchString(cell) && !smiValue.MatchString(cell) {
			return false
		}
	}
	return products == 1
}

func (r *reader) smiQuery(found *hostCards, l listing, t table) {
	fields := fieldsOf(t.header.cells)
	if t.header.number == 0 && r.Query != nil {
		r.use("query", "")
		fields, t.header.cells = fieldsOf(r.Query), r.Query
		if !slices.Contains(fields, "name") {
			r.failf(whole, "--query has no field name, without which the cards cannot be told. Query it too.")
			return
		}
	}
	named := len(fields) > 0
	if !named {
		fields = r.fieldsByShape(l, t)
	}
	var last row // of a card
	for w := range r.body(t) {
		if isRemark(w) {
			r.smiRemark(w.place(), strings.Join(w.cells, " "))
			continue
		}
		if len(w.cells) < len(fields) {
			r.failf(w.place(), "This row has %s, and the others %d. Save the output again.", spell.Count(len(w.cells), "field"), len(fields))
		} else if r.fitsHeader(w, len(fields)) && (named || r.modeIsClear(t, w)) {
			r.smiRow(found, l.host(w), t, w, fields)
		}
		if last.number > 0 && l.host(last) == l.host(w) && !l.unbroken(last, w) && !slices.Contains(fields, "index") && !slices.Contains(fields, "host") {
			r.failf(w.place(), "The listing breaks off above this card, and no index shows that it goes on. %s", severalMachines)
		}
		last = w
	}
	for i, field := range fields {
		if field == "" {
			r.notef(t.columnPlace(i), "This field is left out.")
		}
	}
	if !slices.Contains(fields, "mig.mode.current") {
		r.notef(whole, "The field mig.mode.current is not named here, so no card is marked as being in MIG mode.")
	}
}

// isRemark reports whether a row is something else than a card, such as a prompt or a warning.
func isRemark(w row) bool {
	return w.isCommand() || !slices.ContainsFunc(w.cells, func(cell string) bool {
		return smiProduct.MatchString(cell) || smiValue.MatchString(cell) || smiUUID.MatchString(cell)
	})
}

// fieldsByShape tells the fields of output without a header by their values.
func (r *reader) fieldsByShape(l listing, t table) []string {
	var fields []string
	first := 0
	for w := range t.rows() {
		if fields == nil && isSMIRow(w) {
			fields, first = make([]string, len(w.cells)), slices.IndexFunc(w.cells, func(cell string) bool { return cell != "" })
			fields[slices.IndexFunc(w.cells, smiProduct.MatchString)] = "name"
		}
		if i := slices.IndexFunc(w.cells, smiUUID.MatchString); i >= 0 && i < len(fields) && fields[i] == "" {
			fields[i] = "uuid"
			break
		}
	}
	if first < len(fields) && fields[first] == "" && countsFromZero(l, t, first) {
		fields[first] = "index"
	} else {
		r.notef(whole, "With no header, no field is surely the index, so cards are counted from 0. To name the fields, pass --query.")
	}
	return fields
}

// countsFromZero reports whether a column of each machine's rows is 0, 1, 2 and so on.
// It may start again, which is how another machine's cards show.
func countsFromZero(l listing, t table, column int) bool {
	next := map[string]int{}
	for w := range t.rows() {
		switch cell, host := w.cell(column), l.host(w); {
		case isRemark(w):
		case cell == "0":
			next[host] = 1
		case cell == strconv.Itoa(next[host]):
			next[host]++
		default:
			return false
		}
	}
	return true
}

// modeIsClear refuses an unnamed "Enabled", which may be that of MIG or of several other modes.
func (r *reader) modeIsClear(t table, w row) bool {
	i := slices.Index(w.cells, "Enabled")
	if i >= 0 {
		r.failf(t.cellPlace(w, i), `With no header, "Enabled" could be MIG mode or another. Pass --query with the fields that --query-gpu was given.`)
		r.halted = true
	}
	return i < 0
}

func (r *reader) smiRow(found *hostCards, host string, t table, w row, fields []string) {
	var c cards
	for i, field := range fields {
		cell := w.cell(i)
		if isMissing(cell) {
			continue
		}
		var err error
		switch field {
		case "host":
			host = cell
		case "name":
			c.product = cell
		case "uuid":
			c.uuid = cell
		case "index":
			c.index = new(int64)
			*c.index, err = parseCount(cell, noMark)
		case "memory.total":
			size, _, _ := parseSize(cell, "mib", memoryBase, noMark) // it only tells two sizes of a card apart
			c.memoryMiB = size >> 20
		case "mig.mode.current":
			c.mig, err = parseBool(cell)
		}
		if isFault(cell) && field != "" && field != "memory.total" {
			err = fmt.Errorf("nvidia-smi reports %s. Save the listing again, or remove the row to go without the card.", spell.Quote(cell))
		}
		if err != nil {
			r.failf(t.cellPlace(w, i), "%v", err)
			return
		}
	}
	r.addCard(found, w.place(), host, c)
}

func noMark() string { return "" }
