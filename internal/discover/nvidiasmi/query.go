package nvidiasmi

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/table"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// These are the shapes of the values that --query-gpu prints.
var (
	productValue = regexp.MustCompile(`^((NVIDIA|Tesla|GeForce|Quadro|GRID|TITAN)\s|A100-(SXM|PCIE)|A[134]0$)`)
	uuidValue    = regexp.MustCompile(`^GPU-[0-9a-fA-F-]{8,}$`)
	otherValue   = regexp.MustCompile(
		`^(\d[\d.,:/ A-Fa-fx+]*(MiB|W|%|MHz)?|\[.*\]|N/A|Enabled|Disabled|Default|P\d+)$`)
)

// ownField matches header cells that only nvidia-smi writes.
var ownField = regexp.MustCompile(`(?i)^(memory\.(total|used|free)|mig\.mode|pci\.bus_id|utilization\.gpu)`)

// field is the meaning of a column.
type field string

const (
	unreadField field = ""
	indexField  field = "index"
	nameField   field = "name"
	uuidField   field = "uuid"
	memoryField field = "memory.total"
	migField    field = "mig.mode.current"
	hostField   field = "host" // which scripts add
)

var fieldsByKey = map[string]field{
	"index": indexField, "name": nameField, "gpuname": nameField, "uuid": uuidField, "gpuuuid": uuidField,
	"memorytotal": memoryField, "migmodecurrent": migField, "host": hostField, "hostname": hostField,
}

func fieldsOf(header []string) []field {
	fields := make([]field, len(header))
	for i, cell := range header {
		fields[i] = fieldsByKey[table.ParseTitle(cell).Key()]
	}
	return fields
}

func queryAdvice(goal string) source.Advice {
	return source.Advice{Goal: goal, Setting: source.QuerySetting}
}

// findQueryTable looks for a header with the field "name", or else for a row that looks like a card.
func findQueryTable(text string, query []string) (table.Table, bool) {
	t, found := table.Find(text, func(row table.Row) int {
		fields := fieldsOf(row.Cells)
		if !slices.Contains(fields, nameField) {
			return 0
		}
		return len(slices.DeleteFunc(fields, func(f field) bool { return f == unreadField }))
	})
	if found {
		return t, true
	}
	t, found = table.Find(text, func(row table.Row) int {
		if isCardRow(row, query) {
			return len(row.Cells)
		}
		return 0
	})
	t.Header = table.Row{}
	return t, found
}

// isCardRow reports whether a row has the query's number of fields, or one product among values of nvidia-smi's.
func isCardRow(row table.Row, query []string) bool {
	if query != nil && len(row.Cells) == len(query) {
		return true
	}
	products := 0
	for _, cell := range row.Cells {
		if productValue.MatchString(cell) && !strings.ContainsAny(cell, ",;\t|") {
			products++
		} else if cell != "" && !uuidValue.MatchString(cell) && !otherValue.MatchString(cell) {
			return false
		}
	}
	return products == 1
}

// namesProducts reports whether the column "name" has mostly product names in its top rows.
func namesProducts(t table.Table) bool {
	column := slices.IndexFunc(t.Header.Cells, func(cell string) bool { return table.ParseTitle(cell).Key() == "name" })
	products, others := 0, 0
	for row := range t.Rows() {
		if row.Number > t.Header.Number+table.MaxHeaderRow {
			break
		}
		cell := row.Cell(column)
		switch {
		case row.Number <= t.Header.Number, cell == t.Header.Cell(column), isFault(cell), table.IsRule(cell):
		case productValue.MatchString(cell):
			products++
		default:
			others++
		}
	}
	return products > others
}

// isFault reports whether a value is nvidia-smi's reason for having none, such as "[GPU is lost]".
func isFault(cell string) bool { return strings.HasPrefix(cell, "[") && strings.HasSuffix(cell, "]") }

// isRemark reports whether a row is something other than a card, such as a prompt or a warning.
func isRemark(row table.Row) bool {
	return row.IsCommand() || !slices.ContainsFunc(row.Cells, func(cell string) bool {
		return productValue.MatchString(cell) || otherValue.MatchString(cell) || uuidValue.MatchString(cell)
	})
}

func (r *reader) readQuery(out output, t table.Table, query []string) {
	if t.Header.Number == 0 {
		t.Header.Cells = query
	}
	fields := fieldsOf(t.Header.Cells)
	if len(fields) == 0 {
		fields = r.guessFields(out, t)
	} else if !slices.Contains(fields, nameField) {
		r.listing.Failf(source.Whole, "The query has no field name, without which the cards cannot be told. Add it.")
		return
	}
	// With neither of these, only an unbroken run of rows shows that cards belong to one machine.
	tellsMachinesApart := slices.Contains(fields, indexField) || slices.Contains(fields, hostField)

	var previous table.Row
	for row := range t.Body(&r.listing.Report) {
		if isRemark(row) {
			r.skipLine(row.Place(), strings.Join(row.Cells, " "))
			continue
		}
		if !r.checkMode(t, row) {
			return
		}
		r.readRow(t, row, fields, out.host(row))
		sameHost := previous.Number > 0 && out.host(previous) == out.host(row)
		if sameHost && !tellsMachinesApart && !out.adjacent(previous, row) {
			r.listing.Failf(row.Place(),
				"The listing breaks off above this card, and no index shows that it goes on. %s", severalMachines)
		}
		previous = row
	}

	for i, f := range fields {
		if f == unreadField {
			r.listing.Notef(t.ColumnPlace(i), "This field is left out.")
		}
	}
	if !slices.Contains(fields, migField) {
		r.listing.Notef(source.Whole,
			"The field mig.mode.current is not named here, so no card is marked as being in MIG mode.")
	}
}

// guessFields tells the name, the UUID and the index in output without a header by their values.
func (r *reader) guessFields(out output, t table.Table) []field {
	var fields []field
	first := 0
	for row := range t.Rows() {
		if fields == nil && isCardRow(row, nil) {
			fields = make([]field, len(row.Cells))
			fields[slices.IndexFunc(row.Cells, productValue.MatchString)] = nameField
			first = row.FirstFilled()
		}
		if i := slices.IndexFunc(row.Cells, uuidValue.MatchString); i >= 0 && i < len(fields) && fields[i] == "" {
			fields[i] = uuidField
			break
		}
	}
	if first < len(fields) && fields[first] == unreadField && countsFromZero(out, t, first) {
		fields[first] = indexField
		return fields
	}
	message := source.Messagef("With no header, no field is surely the index, so cards are counted from 0.")
	r.listing.Note(source.Whole, message.With(queryAdvice("To name the fields")))
	return fields
}

// countsFromZero reports whether a column of each machine's rows is 0, 1, 2 and so on. The count may start again,
// which is how the cards of another machine show.
func countsFromZero(out output, t table.Table, column int) bool {
	next := map[string]int{}
	for row := range t.Rows() {
		if isRemark(row) {
			continue
		}
		host := out.host(row)
		switch row.Cell(column) {
		case "0":
			next[host] = 1
		case strconv.Itoa(next[host]):
			next[host]++
		default:
			return false
		}
	}
	return true
}

// checkMode refuses "Enabled" in a field without a name, since it may be MIG mode or one of several others.
func (r *reader) checkMode(t table.Table, row table.Row) bool {
	column := slices.Index(row.Cells, "Enabled")
	if column < 0 || len(t.Header.Cells) > 0 {
		return true
	}
	message := source.Messagef(`With no header, "Enabled" could be MIG mode or another.`)
	r.listing.Fail(t.CellPlace(row, column), message.With(queryAdvice("To name the fields")).Err())
	return false
}

func (r *reader) readRow(t table.Table, row table.Row, fields []field, host string) {
	if len(row.Cells) < len(fields) {
		r.listing.Failf(row.Place(), "This row has %s, and the others %d. Save the output again.",
			spell.Count(len(row.Cells), "field"), len(fields))
		return
	}
	if err := row.CheckWidth(len(fields)); err != nil {
		r.listing.Fail(row.Place(), err)
		return
	}
	var card source.Cards
	for i, f := range fields {
		cell := row.Cell(i)
		if f == unreadField || table.IsMissing(cell) {
			continue
		}
		if err := setField(&card, f, cell); err != nil {
			r.listing.Fail(t.CellPlace(row, i), err)
			return
		}
		if f == hostField {
			host = cell
		}
	}
	r.addCard(row.Place(), host, card)
}

func setField(card *source.Cards, f field, cell string) (err error) {
	if isFault(cell) && f != memoryField {
		return fmt.Errorf("nvidia-smi reports %s. Save the listing again, or remove the row to go without the card.",
			spell.Quote(cell))
	}
	switch f {
	case nameField:
		card.Product = cell
	case uuidField:
		card.UUID = cell
	case indexField:
		card.Index = new(int64)
		*card.Index, err = table.Numbers{}.Count(cell)
	case memoryField:
		card.MemoryMiB = parseMemoryMiB(cell)
	case migField:
		card.MIG, err = table.ParseBool(cell)
	}
	return err
}
