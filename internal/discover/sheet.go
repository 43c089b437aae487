package discover

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

var (
	totalWord = regexp.MustCompile(`(?i)(^|\s)((grand |sub-?)?totals?|totale|totaal|sum|summe|gesamt|合计|合計|总计)(:|\s|$)`)
	// kindWords follow a size, and tell the kind of memory or disk.
	kindWords = regexp.MustCompile(`(?i)(\s+\(?((lp|g)?ddr\d[\w-]*|hbm\w*|ecc|ram|l?r?dimms?|nvme|ssds?|hdds?|sata|sas)\)?)+$`)
	coreList  = regexp.MustCompile(`^\d+(-\d+|(, ?\d+){2}|, ?\d+-\d+)[\d, -]*$`)
	commented = regexp.MustCompile(`^#\pL[\w.-]*$`)
	coresWord = regexp.MustCompile(`(?i)\s*(cores?|v?cpus?)$`)
	hostRange = regexp.MustCompile(`^[\w.-]+\[\d+[-,][\d,-]+\][\w.,\[\]-]*$`)
)

// sheet reads a spreadsheet with a row for each machine, or for each kind of card in it.
type sheet struct {
	*reader
	table
	columns []column
	// positions has a column of each role.
	positions map[role]int
	// namesCards says that a column has the models of cards.
	namesCards bool
	// mark looks through the whole sheet, once and only if asked.
	mark func() string

	machines []*entry
	byName   map[string]*entry
}

// entry is a machine, as far as its rows have been read.
type entry struct {
	machine
	// cells has what the rows so far say of the machine itself.
	cells []string
	// zero says that its first row has 0 under "gpu", which is an index if more rows follow.
	zero bool
}

func (r *reader) sheet(text string) {
	t, found := r.sheetTable(text)
	if !found {
		r.failf(whole, "None of the first %d rows is a header. %s", rowsAboveHeader, needsHeader)
		return
	}
	s := &sheet{reader: r, table: t, positions: map[role]int{}, byName: map[string]*entry{}}
	s.mark = sync.OnceValue(s.decimalMark)
	if !s.readHeader() {
		return
	}
	before := len(r.problems)
	for w := range r.body(t) {
		if r.fitsHeader(w, len(s.columns)) && s.isMachine(w) {
			s.row(w)
		}
	}
	for i := 0; i < len(s.machines) && len(r.problems) == before; i++ {
		if m := s.machines[i].machine; !hostRange.MatchString(m.Name) {
			r.add(m, m.Name)
		} else if names := r.hosts(m.at, m.Name); names != nil {
			r.notef(m.at, "%s is read as a range of %s.", spell.Quote(m.Name), spell.Count(len(names), "host"))
			r.add(m, names...)
		}
	}
}

// find is the column with a role, or -1.
func (s *sheet) find(wanted role) int {
	if i, found := s.positions[wanted]; found {
		return i
	}
	return -1
}

// decimalMark is the one that --decimal gives, or on which all of the sheet's sizes that show one agree.
func (s *sheet) decimalMark() string {
	if s.Decimal != "" {
		return s.Decimal
	}
	agreed := ""
	for w := range s.rows() {
		for _, role := range []role{memory, disk, gpuMemory} {
			a, _ := parseAmount(kindWords.ReplaceAllString(w.cell(s.find(role)), ""))
			if mark := a.provenMark(); mark != "" && agreed != "" && mark != agreed {
				return ""
			} else if mark != "" {
				agreed = mark
			}
		}
	}
	return agreed
}

// isMachine tells machines from the headings, remarks and totals among them.
func (s *sheet) isMachine(w row) bool {
	nameColumn := s.find(instanceName)
	name, first := w.cell(nameColumn), w.cells[slices.IndexFunc(w.cells, func(cell string) bool { return cell != "" })]
	switch {
	case name == "" && len(s.machines) == 0 && s.takeUnits(w):
		s.notef(w.place(), "This row is read as the units of the columns.")
	case isTotals(w, cmp.Or(name, first)):
		s.notef(w.place(), "This is a row of totals, and is left out.")
	case commented.MatchString(name):
		s.notef(w.place(), commentNote)
	case w.filled() == 1 && s.header.filled() > 1 && strings.ContainsFunc(first, isPadding):
		s.notef(w.place(), "%s stands alone in its row, so it is taken for a remark and left out.", w.quoted())
	case isMissing(name):
		s.failf(s.cellPlace(w, nameColumn), "This row has no name. Give it one; if it continues the row above, repeat that name.")
	default:
		if w.filled() == 1 && s.header.filled() > 1 {
			s.notef(w.place(), "This row has only a name, so its instance has nothing else. If it is a heading, remove it.")
		}
		return true
	}
	return false
}

// isTotals reports whether a row's label is "Total", or has that word and only numbers beside it.
func isTotals(w row, label string) bool {
	word := totalWord.FindString(label)
	return word != "" && (word == label || !slices.ContainsFunc(w.cells, func(cell string) bool {
		return cell != label && !isMissing(cell) && !hasDigits(cell[:1])
	}))
}

// takeUnits reads a second line of the header, which has units of size and no numbers.
func (s *sheet) takeUnits(w row) bool {
	if w.hasDigits() {
		return false
	}
	found := false
	for i, c := range s.columns {
		unit := strings.ToLower(strings.Trim(w.cell(i), "[]() "))
		if _, isUnit := unitBytes(unit, memoryBase); isUnit && (c.unit == "" || c.unit == unit) {
			s.columns[i].unit, found = unit, true
		}
	}
	return found
}

func (s *sheet) row(w row) {
	name := w.cell(s.find(instanceName))
	e := s.byName[name]
	if e == nil {
		if !s.fewEnough(w.place(), len(s.machines)+1) {
			return
		}
		e = &entry{machine: machine{ResourceInstance: api.ResourceInstance{Name: name}, at: w.place()}, zero: w.cell(s.find(gpu)) == "0"}
		s.byName[name], s.machines = e, append(s.machines, e)
		s.progress(len(s.instances) + len(s.machines))
	}
	repeated := e.at != w.place()
	added, ok := s.cards(w)
	for i, cell := range w.cells[:min(len(w.cells), len(s.columns))] {
		switch role := s.columns[i].role; {
		case isMissing(cell), slices.Contains(cardRoles, role), (role == cpu || role == memory || role == disk) && isNone(cell):
		default:
			s.cell(e, w, i)
		}
	}
	if repeated && e.zero && len(added) > 0 {
		s.failf(s.cellPlace(w, s.find(instanceName)), "%s is also in %s, which counts 0 cards. If %s has the cards' indices, pass %s.",
			spell.Quote(name), e.at, s.columnPlace(s.find(gpu)), s.flag(s.find(gpu), gpuIndex))
	} else if ok && repeated && !addsCards(e.cards, added) {
		s.failf(s.cellPlace(w, s.find(instanceName)), "%s is also in %s, and this row could be a duplicate. Remove it, or give the total in one row.", spell.Quote(name), e.at)
	}
	e.cards = append(e.cards, added...)
	s.halted = s.halted || !s.fewEnoughCards(w.place(), e.cards)
}

// addsCards reports whether a further row of a machine is surely about other cards.
func addsCards(known, added []cards) bool {
	return len(added) > 0 && !slices.ContainsFunc(added, func(c cards) bool {
		return c.index == nil && c.uuid == "" && slices.ContainsFunc(known, func(k cards) bool {
			return spell.Alike(k.product, c.product) && k.mig == c.mig && k.shares == c.shares
		})
	})
}

// cell reads a cell about the machine itself.
func (s *sheet) cell(e *entry, w row, i int) {
	for len(e.cells) <= i {
		e.cells = append(e.cells, "")
	}
	switch cell := w.cells[i]; {
	case s.columns[i].role == ignored && !s.columns[i].chosen:
		s.notef(s.columnPlace(i), "This column has no header, and is left out.")
	case s.columns[i].role == ignored, e.cells[i] == cell:
	case e.cells[i] != "":
		s.failf(s.cellPlace(w, i), "%s has %s here and %s in an earlier row. Make them agree, or rename one machine.",
			spell.Quote(e.Name), spell.Quote(cell), spell.Quote(e.cells[i]))
	default:
		e.cells[i] = cell
		if err := s.set(&e.ResourceInstance, i, cell); err != nil {
			s.failf(s.cellPlace(w, i), "%v", err)
		}
	}
}

func (s *sheet) set(instance *api.ResourceInstance, i int, cell string) error {
	var size int64
	var err error
	switch c := s.columns[i]; c.role {
	case typeName:
		instance.Type, err = cell, s.notACard(i, cell)
	case cpu:
		err = s.setCPU(instance, i, cell)
	case memory:
		size, err = s.size(i, cell, memoryBase)
		instance.Memory = sizeQuantity(size)
	case disk:
		size, err = s.size(i, cell, diskBase)
		instance.Disk = sizeQuantity(size)
	case drain:
		var drained bool
		drained, err = parseBool(cell)
		instance.Drain = given(drained)
	case attribute:
		setAttribute(instance, c.attribute, cell)
		if len(cell) > api.MaxValueBytes {
			err = fmt.Errorf("This cell is past the limit of 4 KiB. Shorten it, or pass %s.", s.flag(i, ignored))
		} else if role(c.attribute) == model {
			err = s.notACard(i, cell)
		}
	}
	return err
}

// flag is the --column that gives a column a role.
func (s *sheet) flag(i int, as role) string {
	return "--column " + spell.Quote(s.header.cell(i)+"="+string(as))
}

// notACard doubts a column "type" or "model" that has the only mention of a card.
func (s *sheet) notACard(i int, cell string) error {
	if s.columns[i].chosen || s.namesCards || len(cell) > api.MaxNameBytes {
		return nil
	}
	if known, ok := catalog.Lookup(s.product(cell, 0).Models[0]); !ok || known.Class == api.AppleSilicon {
		return nil
	}
	return fmt.Errorf("%s could describe the machine or its cards. Pass %s for the cards, or %s.", spell.Quote(cell), s.flag(i, gpuModel), s.flag(i, s.columns[i].role))
}

func (s *sheet) setCPU(instance *api.ResourceInstance, i int, cell string) error {
	if coreList.MatchString(cell) {
		instance.Cores = &cell
	} else if cores, err := parseCount(coresWord.ReplaceAllString(cell, ""), s.mark); err != nil {
		return fmt.Errorf("%w Write the number of cores, or keep the column as text with %s.", err, s.flag(i, attribute))
	} else if s.columns[i].unit != "milli" {
		instance.CPU = countQuantity(cores)
	} else if instance.CPU = countQuantity(cores / 1000); cores%1000 != 0 {
		s.notef(s.columnPlace(i), wholeCoresNote)
	}
	if _, problems := demand.ParseInstance(api.ResourceInstance{Name: "-", Type: "-", CPU: instance.CPU, Cores: instance.Cores}, nil); problems != nil {
		return errors.New(problems[0].Detail)
	}
	return nil
}

func (s *sheet) size(i int, cell string, base int64) (int64, error) {
	c := s.columns[i]
	if words := kindWords.FindString(cell); words != "" {
		cell = strings.TrimSuffix(cell, words)
		s.notef(s.columnPlace(i), "Words after a size, such as DDR5 or SSD, are left out.")
	}
	size, byBase, err := parseSize(cell, c.unit, base, s.mark)
	switch {
	case errors.Is(err, errNoUnit):
		return 0, fmt.Errorf(`%s has no unit. Write one, such as GB, in the cell or the header, or pass %s.`, spell.Quote(cell), s.flag(i, c.role+" GB"))
	case err != nil:
		return 0, fmt.Errorf("%w To keep the column as text, pass %s.", err, s.flag(i, attribute))
	case byBase && c.role != gpuMemory:
		s.notef(s.columnPlace(i), "For %s, MB, GB and TB are read as powers of %d, which is how it is sold.", c.role, base)
	}
	return size, nil
}

func parseBool(cell string) (bool, error) {
	switch strings.ToLower(cell) {
	case "true", "yes", "y", "x", "1", "on", "enabled":
		return true, nil
	case "false", "no", "n", "0", "off", "disabled":
		return false, nil
	}
	return false, fmt.Errorf("%s is neither yes nor no. Write one of those.", spell.Quote(cell))
}
