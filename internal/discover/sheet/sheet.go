// Package sheet reads a spreadsheet, saved as CSV, that has a row for each machine or for each kind of card in one.
//
// Headers decide what the columns mean. A column that looks like the machines' count of cards, cores or memory is read
// as one, or is a problem that names the column. Any other column becomes a text attribute.
package sheet

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/table"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Settings supply what a sheet does not say. The zero value is ready to use.
type Settings struct {
	// DecimalMark is "." or ",". If it is empty, the sheet's own sizes decide.
	DecimalMark string
	// Header returns what the user chose to read a header cell as, given the other cells of its row.
	// That is another header, "attribute" or "ignore".
	Header func(cell string, row []string) (replacement string, chosen bool)
	// Product returns the name under which a product is to be looked up.
	Product func(name string) string
}

var commentedName = regexp.MustCompile(`^#\pL[\w.-]*$`)

// sheet is a table whose columns are understood.
type sheet struct {
	report   *source.Report
	settings Settings
	table    table.Table
	columns  []column
	numbers  table.Numbers
	products source.Products

	// byRole has the column of each role that only one column may have.
	byRole map[role]int
	// namesCards says that some column has the models of cards.
	namesCards bool
	// ofComputers says that the rows are computers, and not other equipment.
	ofComputers bool
}

// Read returns the machines in the order of their first rows.
func Read(text string, settings Settings) *source.Listing {
	listing := &source.Listing{}
	t, found := settings.findTable(text)
	if !found {
		listing.Fail(source.Whole, noHeader())
		return listing
	}
	s := &sheet{report: &listing.Report, settings: settings, table: t, products: source.Products{}}
	s.numbers.DecimalMark = sync.OnceValue(s.decimalMark)
	s.resolveColumns()
	if listing.Failed() {
		return listing
	}
	for _, e := range s.readRows() {
		listing.Add(e.machine)
	}
	return listing
}

// decimalMark returns the mark that was set, or else the one on which all the sizes that show a mark agree.
func (s *sheet) decimalMark() string {
	if s.settings.DecimalMark != "" {
		return s.settings.DecimalMark
	}
	agreed := ""
	for row := range s.table.Rows() {
		for _, r := range []role{memory, disk, gpuMemory} {
			mark := table.ProvenMark(sizeRemark.ReplaceAllString(row.Cell(s.find(r)), ""))
			if mark == "" {
				continue
			}
			if agreed != "" && mark != agreed {
				return ""
			}
			agreed = mark
		}
	}
	return agreed
}

// entry is a machine, as far as its rows have been read.
type entry struct {
	machine source.Machine
	// cells has what the rows so far say of the machine itself, by column.
	cells map[int]string
	// countsZero says that the first row counts 0 cards, which is really an index if more rows follow.
	countsZero bool
}

func (s *sheet) readRows() []*entry {
	var entries []*entry
	byName := map[string]*entry{}
	totals := sync.OnceValue(s.checkTotals)
	hosts := 0
	for row := range s.table.Body(s.report) {
		if err := row.CheckWidth(len(s.columns)); err != nil {
			s.report.Fail(row.Place(), err)
			continue
		}
		name := row.Cell(s.find(instanceName))
		if name == "" && len(entries) == 0 && s.takeUnits(row) {
			s.report.Notef(row.Place(), "This row is read as the units of the columns.")
			continue
		}
		if s.skipTotals(row, totals) || !s.isMachine(row) {
			continue
		}
		if e := byName[name]; e != nil {
			s.readFurtherRow(e, row)
			continue
		}
		e := s.readFirstRow(row)
		hosts += max(len(e.machine.Names), 1)
		s.report.CheckInstanceLimit(row.Place(), hosts)
		byName[name] = e
		entries = append(entries, e)
	}
	return entries
}

// takeUnits reads a second line of the header, which has units of size and no numbers.
func (s *sheet) takeUnits(row table.Row) bool {
	if row.HasDigits() {
		return false
	}
	found := false
	for i, c := range s.columns {
		unit := strings.ToLower(strings.Trim(row.Cell(i), "[]() "))
		if table.IsUnit(unit) && (c.unit == "" || c.unit == unit) {
			s.columns[i].unit = unit
			found = true
		}
	}
	return found
}

// isMachine tells machines from the comments and remarks among them, and reports those.
func (s *sheet) isMachine(row table.Row) bool {
	nameColumn := s.find(instanceName)
	name := row.Cell(nameColumn)
	standsAlone := row.Filled() == 1 && s.table.Header.Filled() > 1
	switch {
	case commentedName.MatchString(name):
		s.report.Notef(row.Place(), table.CommentNote)
		return false
	case standsAlone && strings.ContainsFunc(row.Cell(row.FirstFilled()), table.IsPadding):
		s.report.Notef(row.Place(), "%s stands alone in its row, so it is taken for a remark and left out.",
			row.Quoted())
		return false
	case table.IsMissing(name):
		s.report.Failf(s.table.CellPlace(row, nameColumn),
			"This row has no name. Give it one; if it continues the row above, repeat that name.")
		return false
	case standsAlone:
		s.report.Notef(row.Place(),
			"This row has only a name, so its instance has nothing else. If it is a heading, remove it.")
	}
	return true
}

func (s *sheet) readFirstRow(row table.Row) *entry {
	e := &entry{
		machine:    source.Machine{At: row.Place(), Names: s.names(row)},
		cells:      map[int]string{},
		countsZero: row.Cell(s.countOrIndexColumn()) == "0",
	}
	e.machine.Cards, _ = s.cards(row)
	s.readMachineCells(e, row)
	s.report.CheckCardLimit(row.Place(), e.machine.Cards)
	return e
}

// readFurtherRow reads a row that repeats a name, which must add cards that are surely other ones.
func (s *sheet) readFurtherRow(e *entry, row table.Row) {
	at := s.table.CellPlace(row, s.find(instanceName))
	name := spell.Quote(row.Cell(s.find(instanceName)))
	added, ok := s.cards(row)
	s.readMachineCells(e, row)
	if e.countsZero && len(added) > 0 {
		column := s.countOrIndexColumn()
		goal := fmt.Sprintf("If %s has the cards' indices", s.table.ColumnPlace(column))
		message := source.Messagef("%s is also in %s, which counts 0 cards.", name, e.machine.At)
		s.report.Fail(at, message.With(s.advice(goal, column, gpuIndex)).Err())
	} else if ok && !areOtherCards(e.machine.Cards, added) {
		s.report.Failf(at, "%s is also in %s, and this row could be a duplicate. "+
			"Remove it, or give the total in one row.", name, e.machine.At)
	}
	e.machine.Cards = append(e.machine.Cards, added...)
	s.report.CheckCardLimit(row.Place(), e.machine.Cards)
}

// countOrIndexColumn returns a column such as "GPU #", whose numbers may be indices, or -1.
func (s *sheet) countOrIndexColumn() int {
	if i := s.find(gpuCount); i >= 0 && s.columns[i].guessed {
		return i
	}
	return s.find(gpu)
}

func areOtherCards(known, added []source.Cards) bool {
	for _, a := range added {
		isSameKind := func(k source.Cards) bool {
			return spell.Alike(k.Product, a.Product) && k.MIG == a.MIG && k.Shares == a.Shares
		}
		if a.Index == nil && a.UUID == "" && slices.ContainsFunc(known, isSameKind) {
			return false
		}
	}
	return len(added) > 0
}

// readMachineCells reads the cells that are about the machine itself. Each row of a machine must agree on them.
func (s *sheet) readMachineCells(e *entry, row table.Row) {
	for i, cell := range row.Cells[:min(len(row.Cells), len(s.columns))] {
		c := s.columns[i]
		isAmount := c.role == cpu || c.role == memory || c.role == disk
		switch {
		case table.IsMissing(cell), c.role.isAboutCards(), isAmount && isNone(cell), e.cells[i] == cell:
		case c.role == ignored:
			if !c.chosen {
				s.report.Notef(s.table.ColumnPlace(i), "This column has no header, and is left out.")
			}
		case e.cells[i] != "":
			s.report.Failf(s.table.CellPlace(row, i),
				"%s has %s here and %s in an earlier row. Make them agree, or rename one machine.",
				spell.Quote(row.Cell(s.find(instanceName))), spell.Quote(cell), spell.Quote(e.cells[i]))
		default:
			e.cells[i] = cell
			if err := s.setField(&e.machine, row, i); err != nil {
				s.report.Fail(s.table.CellPlace(row, i), err)
			}
		}
	}
}

func (s *sheet) setField(m *source.Machine, row table.Row, i int) (err error) {
	cell := row.Cells[i]
	switch c := s.columns[i]; c.role {
	case typeName:
		m.Type = cell
		err = s.checkNotACard(i, cell)
	case cpu:
		err = s.setCPU(m, i, cell)
	case memory:
		m.MemoryBytes, err = s.memoryBytes(i, cell)
	case disk:
		m.DiskBytes, err = s.size(i, cell, table.DiskBase)
	case drain:
		m.Drain, err = table.ParseBool(cell)
	case sockets, machineCount:
		m.SetAttribute(c.attribute, cell)
	case coresPerSocket:
		m.SetAttribute(c.attribute, cell)
		err = s.multiplySockets(m, row)
	case attribute:
		m.SetAttribute(c.attribute, cell)
		err = s.checkAttribute(i, cell)
	}
	return err
}

func (s *sheet) checkAttribute(i int, cell string) error {
	if len(cell) > api.MaxValueBytes {
		return s.withAdvice(errors.New("This cell is past the limit of 4 KiB. Shorten it."),
			"To drop the column", i, ignored)
	}
	if s.columns[i].attribute == string(model) {
		return s.checkNotACard(i, cell)
	}
	return nil
}

// checkNotACard doubts a column "type" or "model" that has the sheet's only mention of a card.
func (s *sheet) checkNotACard(i int, cell string) error {
	if s.columns[i].chosen || s.namesCards || len(cell) > api.MaxNameBytes {
		return nil
	}
	known, inCatalog := catalog.Lookup(s.products.Identify(cell, 0).Models[0])
	if !inCatalog || known.Class == api.AppleSilicon {
		return nil
	}
	// Equipment shares the short names of less common cards, so those are doubted only beside a count of cards.
	if known.BeyondFlyte && !s.has(gpu, gpuCount) {
		return nil
	}
	return source.Messagef("%s could describe the machine or its cards.", spell.Quote(cell)).
		With(s.advice("For the cards", i, gpuModel), s.advice("For the machine", i, s.columns[i].role)).Err()
}

// isNone reports whether a cell about hardware says that there is none. In other cells, "NA" and "no" are text.
func isNone(cell string) bool {
	switch strings.ToLower(cell) {
	case "none", "no", "na", "nan", "null", "no gpu", "no gpus", "cpu only", "cpu-only":
		return true
	}
	return table.IsMissing(cell)
}

// advice says that giving a column another role would reach a goal.
func (s *sheet) advice(goal string, column int, as role) source.Advice {
	return source.Advice{Goal: goal, Setting: source.ColumnSetting, Key: s.table.Header.Cell(column), Value: string(as)}
}

func (s *sheet) withAdvice(err error, goal string, column int, as role) error {
	return source.MessageOf(err).With(s.advice(goal, column, as)).Err()
}

// orKeepAsText adds the advice that suits any cell that cannot be read as hardware.
func (s *sheet) orKeepAsText(err error, column int) error {
	return s.withAdvice(err, "To keep the column as text", column, attribute)
}
