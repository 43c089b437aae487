package discover

import (
	"regexp"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

var processor = regexp.MustCompile(`(?i)\b(intel|xeon|amd|epyc|opteron|ryzen|threadripper|grace|graviton\d?|ampere|apple|i[3579]-\d+\w*)\b|\d ?ghz`)

// settleColumns decides the headers that have several meanings, by their cells and
// by the other columns. What is not surely hardware stays text.
func (s *sheet) settleColumns() {
	for _, i := range s.having(cpu) {
		if !s.columns[i].chosen && !s.anyCell(i, isCores) && s.anyCell(i, processor.MatchString) {
			s.columns[i].role = attribute
		}
	}
	s.namesCards = s.has(gpuModel)
	gpus := s.having(gpu)
	for _, i := range gpus {
		if s.anyCell(i, isProduct) {
			s.namesCards = true
		} else if len(gpus) > 1 && !s.has(gpuCount) { // as in "GPU" and "# GPUs"
			s.columns[i].role = gpuCount
		}
	}
	classed := s.bearsOut(gpuClass, func(cell string) bool { return classNamed(cell) != "" })
	modelled := !s.namesCards && (s.has(gpuIndex, gpuUUID) || s.has(gpu, gpuCount, count) && (classed || s.bearsOut(model, s.isCard)))
	for _, i := range s.having(model) {
		if modelled {
			s.notef(s.columnPlace(i), "This is read as the model of cards. If it is the machine's, pass %s.", s.flag(i, attribute))
		}
	}
	s.settle(model, gpuModel, modelled)
	s.namesCards = s.namesCards || s.has(gpuModel)
	s.settle(count, gpuCount, !s.has(gpuCount) && s.has(gpu, gpuModel))
	s.settle(gpuClass, gpuClass, classed && s.has(gpu, gpuModel, gpuCount))
	s.settle(shares, shares, s.has(gpu, gpuModel, gpuCount))
}

// settle gives the columns of a role another if they are about cards, and else keeps them as text.
func (s *sheet) settle(from, to role, aboutCards bool) {
	if !aboutCards {
		to = attribute
	}
	for i := range s.columns {
		if s.columns[i].role == from {
			s.columns[i].role = to
		}
	}
}

func (s *sheet) has(roles ...role) bool {
	return slices.ContainsFunc(s.columns, func(c column) bool { return slices.Contains(roles, c.role) })
}

// having is the columns with a role. It stops at two, since each may cost a pass over the sheet.
func (s *sheet) having(wanted role) []int {
	var found []int
	for i, c := range s.columns {
		if c.role == wanted && len(found) < 2 {
			found = append(found, i)
		}
	}
	return found
}

// bearsOut reports whether a column has a role by --column, or a cell that suits it.
func (s *sheet) bearsOut(wanted role, suits func(cell string) bool) bool {
	return slices.ContainsFunc(s.having(wanted), func(i int) bool { return s.columns[i].chosen || s.anyCell(i, suits) })
}

// anyCell reports whether any value of a column passes a test.
func (s *sheet) anyCell(column int, test func(cell string) bool) bool {
	for w := range s.rows() {
		if w.number > s.header.number+MaxInstances {
			break
		}
		if cell := w.cell(column); w.number > s.header.number && !isNone(cell) && !isRule(cell) && cell != s.header.cell(column) && test(cell) {
			return true
		}
	}
	return false
}

// isCard reports whether text names an accelerator, in the catalog or not.
func (r *reader) isCard(text string) bool {
	name, _ := r.replaced("model", r.Models, text)
	return len(name) <= api.MaxNameBytes && r.product(name, 0).Class != ""
}

func isCores(cell string) bool {
	_, err := parseCount(coresWord.ReplaceAllString(cell, ""), noMark)
	return err == nil || coreList.MatchString(cell)
}
