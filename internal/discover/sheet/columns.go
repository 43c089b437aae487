package sheet

import (
	"regexp"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/table"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

var processorName = regexp.MustCompile(
	`(?i)\b(intel|xeon|amd|epyc|opteron|ryzen|threadripper|grace|graviton\d?|ampere|apple|i[3579]-\d+\w*)\b|\d ?ghz`)

// resolveColumns gives each column its role, from its header, its cells and the other columns.
func (s *sheet) resolveColumns() {
	for _, cell := range s.table.Header.Cells {
		s.columns = append(s.columns, s.settings.column(cell, s.table.Header))
	}
	if !s.checkWidth() || !s.guessNames() {
		return
	}
	s.keepProcessorNamesAsText()
	s.resolveCardSizes()
	s.guessHardware()
	s.resolveCardColumns()
	s.checkUnreadColumns()
	s.indexRoles()
	s.ofComputers = s.listsComputers()
}

// checkWidth bounds the number of columns, since deciding what one means may take a pass over the sheet.
func (s *sheet) checkWidth() bool {
	attributes := len(s.having(attribute))
	if attributes > api.MaxAttributes {
		s.report.Failf(s.table.Header.Place(), "%d columns would be attributes, and the limit is %d. Remove some.",
			attributes, api.MaxAttributes)
	}
	return attributes <= api.MaxAttributes
}

func (s *sheet) keepProcessorNamesAsText() {
	for _, i := range s.firstTwo(cpu) {
		if !s.columns[i].chosen && !s.anyCell(i, isCores) && s.anyCell(i, processorName.MatchString) {
			s.columns[i].role = attribute
		}
	}
}

// resolveCardSizes finds a column such as "GPU (GB)", whose numbers are sizes and not counts.
func (s *sheet) resolveCardSizes() {
	for _, i := range s.firstTwo(gpu) {
		if s.columns[i].unit == "" || !s.allCells(i, isSize) {
			continue
		}
		if s.has(gpuMemory) {
			s.columns[i].role = attribute
		} else {
			s.guess(i, gpuMemory)
		}
	}
}

// resolveCardColumns decides the headers that may be about cards. What is not surely hardware stays text.
func (s *sheet) resolveCardColumns() {
	s.namesCards = s.has(gpuModel, modelCount)
	gpuColumns := s.firstTwo(gpu)
	for _, i := range gpuColumns {
		if s.anyCell(i, isProduct) {
			s.namesCards = true
		} else if len(gpuColumns) > 1 && !s.has(gpuCount) { // as with "GPU" and "# GPUs"
			s.columns[i].role = gpuCount
		}
	}

	hasClass := s.confirms(gpuClass, func(cell string) bool { return parseClass(cell) != "" })
	modelIsOfCards := false
	if !s.namesCards {
		hasCount := s.has(gpu, gpuCount, count)
		modelIsOfCards = s.has(gpuIndex, gpuUUID) || (hasCount && (hasClass || s.confirms(model, s.isCard)))
	}
	if modelIsOfCards {
		for _, i := range s.firstTwo(model) {
			message := source.Messagef("This is read as the model of cards.")
			s.report.Note(s.table.ColumnPlace(i), message.With(s.advice("If it is the machine's", i, attribute)))
		}
		s.changeRole(model, gpuModel)
		s.namesCards = s.has(gpuModel)
	}
	if !s.has(gpuCount) && s.has(gpu, gpuModel) {
		s.changeRole(count, gpuCount)
	}
	s.changeRole(model, attribute)
	s.changeRole(count, attribute)

	hasCards := s.has(gpu, gpuModel, gpuCount)
	if !hasCards || !hasClass {
		s.changeRole(gpuClass, attribute)
	}
	if !hasCards {
		s.changeRole(shares, attribute)
	}
}

// indexRoles fills byRole, and reports two columns that have the same meaning.
func (s *sheet) indexRoles() {
	s.byRole = map[role]int{}
	byMeaning := map[string]int{}
	var attributes []string
	for i, c := range s.columns {
		meaning := string(c.role)
		switch c.role {
		case ignored:
			continue
		case attribute, modelCount:
			meaning += " " + c.attribute
		}
		if earlier, taken := byMeaning[meaning]; taken {
			message := source.Messagef("This and %s both give the %s. Rename one.",
				s.table.ColumnPlace(earlier), meaning)
			keep := source.Advice{Goal: "To keep one as text", Setting: source.ColumnSetting, Value: string(attribute)}
			s.report.Fail(s.table.CellPlace(s.table.Header, i), message.With(keep).Err())
		}
		byMeaning[meaning] = i
		s.byRole[c.role] = i
		if c.role == attribute {
			attributes = append(attributes, c.attribute)
		} else if c.guessed {
			message := source.Messagef("This column is read as the %s.", c.role)
			s.report.Note(s.table.ColumnPlace(i), message.With(s.advice("To keep it as text", i, attribute)))
		}
	}
	if attributes != nil {
		message := source.Messagef("These columns are kept as attributes: %s.", spell.And(spell.QuoteAll(attributes)))
		change := source.Advice{Goal: "To give one another meaning", Setting: source.ColumnSetting, Value: "MEANING"}
		s.report.Note(source.Whole, message.With(change))
	}
}

// find returns the column with a role, or -1. It works once the columns are resolved.
func (s *sheet) find(wanted role) int {
	if i, found := s.byRole[wanted]; found {
		return i
	}
	return -1
}

func (s *sheet) has(roles ...role) bool {
	return slices.ContainsFunc(s.columns, func(c column) bool { return slices.Contains(roles, c.role) })
}

func (s *sheet) having(wanted role) []int {
	var found []int
	for i, c := range s.columns {
		if c.role == wanted {
			found = append(found, i)
		}
	}
	return found
}

// firstTwo is enough columns of a role to look at, since a third is sure to be reported as a duplicate.
func (s *sheet) firstTwo(wanted role) []int {
	found := s.having(wanted)
	return found[:min(len(found), 2)]
}

func (s *sheet) changeRole(from, to role) {
	for _, i := range s.having(from) {
		s.columns[i].role = to
	}
}

// confirms reports whether a column has a role because the user chose it, or has a cell that suits the role.
func (s *sheet) confirms(wanted role, suits func(cell string) bool) bool {
	return slices.ContainsFunc(s.firstTwo(wanted), func(i int) bool {
		return s.columns[i].chosen || s.anyCell(i, suits)
	})
}

// anyCell reports whether some value of a column passes a test.
func (s *sheet) anyCell(column int, test func(cell string) bool) bool {
	header := s.table.Header
	for row := range s.table.Rows() {
		if row.Number > header.Number+source.MaxInstances {
			break
		}
		cell := row.Cell(column)
		isValue := row.Number > header.Number && !isNone(cell) && !table.IsRule(cell) && cell != header.Cell(column)
		if isValue && test(cell) {
			return true
		}
	}
	return false
}

// allCells reports whether a column has values, and all of them pass a test.
func (s *sheet) allCells(column int, test func(cell string) bool) bool {
	return !s.anyCell(column, func(cell string) bool { return !test(cell) }) && s.anyCell(column, test)
}

// isCard reports whether text names an accelerator, in the catalog or not.
func (s *sheet) isCard(text string) bool {
	if s.settings.Product != nil {
		text = s.settings.Product(text)
	}
	return len(text) <= api.MaxNameBytes && s.products.Identify(text, 0).Class != ""
}
