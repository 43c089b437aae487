package discover

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// The shapes of the values of --query-gpu.
var (
	smiProduct = regexp.MustCompile(`^((NVIDIA|Tesla|GeForce|Quadro|GRID|TITAN)\s|A100-(SXM|PCIE))`)
	smiUUID    = regexp.MustCompile(`^GPU-[0-9a-fA-F-]{8,}$`)
	smiValue   = regexp.MustCompile(`^(\d[\d.,:/ A-Fa-fx+]*(MiB|W|%|MHz)?|\[.*\]|N/A|Enabled|Disabled|Default|P\d+)$`)
	smiField   = regexp.MustCompile(`(?i)^(memory|mig|pci|pcie|utilization|temperature|power|clocks|ecc|fan)\.|^gpu_name$`)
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
		return t, r.Format == NvidiaSMI || slices.ContainsFunc(t.header.cells, smiField.MatchString) || r.namesProducts(t)
	}
	t, found := findTable(text, func(w row) int {
		if r.Query != nil && len(w.cells) == len(r.Query) || isSMIRow(w) {
			return len(w.cells)
		}
		return 0
	})
	t.header = row{}
	return t, found
}

func (r *reader) namesProducts(t table) bool {
	if slices.ContainsFunc(t.header.cells, func(cell string) bool {
		return slices.Contains([]role{cpu, gpu, model, gpuModel}, parseHeader(cell).role())
	}) {
		return false
	}
	for w := range t.rows() {
		if w.number > t.header.number {
			return smiProduct.MatchString(w.cell(slices.Index(fieldsOf(t.header.cells), "name")))
		}
	}
	return false
}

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

func (r *reader) smiQuery(found *hostCards, t table) {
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
	for w := range r.body(t) {
		if isRemark(w, fields) {
			r.smiLine(found, w.place(), strings.Join(w.cells, " "))
			continue
		}
		if len(fields) == 0 {
			fields = r.fieldsByShape(t, w)
		}
		if len(w.cells) < len(fields) {
			r.failf(w.place(), "This row has %s, and the others %d. Save the output again.", spell.Count(len(w.cells), "field"), len(fields))
		} else if r.fitsHeader(w, len(fields)) && (named || r.modeIsClear(t, w)) {
			r.smiRow(found, t, w, fields)
		}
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
func isRemark(w row, fields []string) bool {
	if slices.ContainsFunc(w.cells, smiProduct.MatchString) {
		return false
	}
	return len(fields) == 0 || len(fields) > 1 && w.filled() == 1 && !smiValue.MatchString(w.cells[0])
}

// fieldsByShape tells the fields of output without a header by their values.
func (r *reader) fieldsByShape(t table, first row) []string {
	fields := make([]string, len(first.cells))
	fields[slices.IndexFunc(first.cells, smiProduct.MatchString)] = "name"
	for w := range t.rows() {
		if i := slices.IndexFunc(w.cells, smiUUID.MatchString); i >= 0 && i < len(fields) && fields[i] == "" {
			fields[i] = "uuid"
			break
		}
	}
	if i := slices.IndexFunc(first.cells, func(cell string) bool { return cell != "" }); countsFromZero(t, i) {
		fields[i] = "index"
	} else {
		r.notef(whole, "With no header, no field is surely the index, so cards are counted from 0. To name the fields, pass --query.")
	}
	return fields
}

// countsFromZero reports whether a column of the cards' rows is 0, 1, 2 and so on.
func countsFromZero(t table, column int) bool {
	next := 0
	for w := range t.rows() {
		if slices.ContainsFunc(w.cells, smiProduct.MatchString) {
			if w.cell(column) != strconv.Itoa(next) {
				return false
			}
			next++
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

func (r *reader) smiRow(found *hostCards, t table, w row, fields []string) {
	var c cards
	var host string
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
			size, _ := parseSize(cell, cmp.Or(parseHeader(t.header.cell(i)).unit, "mib"), memoryBase, noMark) // it only tells two sizes of a card apart
			c.memoryMiB = size >> 20
		case "mig.mode.current":
			c.mig, err = parseBool(cell)
		}
		if err != nil {
			r.failf(t.cellPlace(w, i), "%v", err)
			return
		}
	}
	r.addCard(found, w.place(), host, c)
}

func noMark() string { return "" }
