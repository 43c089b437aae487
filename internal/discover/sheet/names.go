package sheet

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/hostlist"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/table"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

var (
	hostName     = regexp.MustCompile(`^[A-Za-z][\w.-]*$`)
	numberedHost = regexp.MustCompile(`^([A-Za-z][\w.-]*?)\d+(\.[A-Za-z][\w.-]*)?$`)

	// bracketRange is Slurm's form, "gpu[01-04]". The others are rewritten to it.
	bracketRange = regexp.MustCompile(`^[\w.-]+\[\d+[-,][\d,-]+\][\w.,\[\]-]*$`)
	// spelledRange is "gpu01-gpu04", "gpu01 to gpu04", "gpu01..04" or "gpu{01..04}".
	spelledRange = regexp.MustCompile(
		`^([A-Za-z][\w.-]*?)\{?(\d+)\s*(-|–|~|\.\.\.?|\sto\s)\s*([A-Za-z][\w.-]*?)?(\d+)\}?$`)
)

// names returns the hosts of a row. Its cell may be one name, a range, or a list of names and ranges.
// A column that counts machines must agree with it.
func (s *sheet) names(row table.Row) []string {
	column := s.find(instanceName)
	cell := row.Cell(column)
	at := s.table.CellPlace(row, column)
	stated, err := s.numbers.Count(row.Cell(s.find(machineCount)))
	isCounted := err == nil

	items := splitList(cell, stated > 1)
	if !s.ofComputers && !bracketRange.MatchString(cell) {
		s.noteOneName(row, len(items), stated)
		return []string{cell}
	}
	var names []string
	for _, item := range items {
		pattern, isCertain := asRange(item)
		switch {
		case pattern != "" && (isCertain || stated > int64(len(items))):
			names = append(names, hostlist.Expand(s.report, at, pattern)...)
		case pattern != "" && len(items) > 1 && !isCounted:
			s.report.Failf(at, "%s is a list, in which %s could be one host or a range. "+
				"Write a range as %s, or give each host a row.",
				spell.Quote(cell), spell.Quote(item), spell.Quote(pattern))
			return nil
		default:
			names = append(names, item)
		}
		if !s.report.CheckInstanceLimit(at, len(names)) {
			return nil
		}
	}

	if isCounted && len(names) > 0 && stated != int64(len(names)) {
		err := fmt.Errorf(`This counts %s, and %s names %d. Name each machine, as in "gpu[01-04]".`,
			spell.Count(stated, "machine"), spell.Quote(cell), len(names))
		s.report.Fail(s.table.CellPlace(row, s.find(machineCount)), s.orKeepAsText(err, s.find(machineCount)))
	}
	if len(names) > 1 {
		s.report.Notef(row.Place(), "%s is read as a range of %s.", spell.Quote(cell), spell.Count(len(names), "host"))
		s.checkPerMachine(row)
	}
	return names
}

// noteOneName says so if a piece of equipment has a name that would be several hosts' in a sheet of computers, as
// "DSO1000-DSO2000" would, or a count of machines beside it, as a switch may.
func (s *sheet) noteOneName(row table.Row, listed int, counted int64) {
	cell := row.Cell(s.find(instanceName))
	const advice = `For several instances, write a range as in "rig[01-04]", or give each a row.`
	if pattern, isCertain := asRange(cell); listed > 1 || (pattern != "" && isCertain) {
		s.report.Notef(row.Place(), "%s is read as one name. %s", spell.Quote(cell), advice)
	} else if counted > 1 {
		s.report.Notef(row.Place(), "This row counts %d machines, and is one instance. %s", counted, advice)
	}
}

// checkPerMachine refuses a column such as "Total GPUs" in a row of several machines, where it may be their sum.
func (s *sheet) checkPerMachine(row table.Row) {
	for _, r := range []role{gpuCount, cpu, memory} {
		i := s.find(r)
		if i >= 0 && s.columns[i].guessed && strings.Contains(s.columns[i].key, "total") && !isNone(row.Cell(i)) {
			err := fmt.Errorf("%s could be for each of this row's machines, or for all of them. Give it for each.",
				spell.Quote(row.Cell(i)))
			s.report.Fail(s.table.CellPlace(row, i), s.withAdvice(err, "If it is for each", i, r))
		}
	}
}

// splitList returns the items of a cell that lists hosts, or else the cell itself. A name may have a comma or a
// space, as in "Scope 2, bench 4", so a cell is a list only if all its items look like hosts.
func splitList(cell string, isSeveral bool) []string {
	separators := strings.NewReplacer(";", ",", "\n", ",", " and ", ",")
	items := hostlist.SplitOutside(separators.Replace(cell), '[', ']')
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	// A semicolon or a count of machines shows a list even of names without numbers.
	isSurelyList := isSeveral || strings.Contains(cell, ";")
	// Unlike words in capitals, as in "Z8, G4", are a product's name.
	mayBeHosts := cell == strings.ToLower(cell) || shareStem(items)
	isHost := func(item string) bool {
		pattern, _ := asRange(item)
		return pattern != "" || (mayBeHosts && numberedHost.MatchString(item)) ||
			(isSurelyList && hostName.MatchString(item))
	}
	if len(items) > 1 && !slices.ContainsFunc(items, func(item string) bool { return !isHost(item) }) {
		return items
	}
	words := strings.FieldsFunc(cell, func(c rune) bool { return c == ' ' || c == '/' })
	if len(words) > 1 && shareStem(words) {
		return words
	}
	return []string{cell}
}

// shareStem reports whether all the words are one stem with a number, such as "gpu01" and "gpu02".
func shareStem(words []string) bool {
	if len(words) == 0 {
		return false
	}
	first := numberedHost.FindStringSubmatch(words[0])
	return first != nil && !slices.ContainsFunc(words, func(word string) bool {
		match := numberedHost.FindStringSubmatch(word)
		return match == nil || match[1] != first[1]
	})
}

// asRange returns an item in Slurm's form, or "" if it is no range. A range such as "gpu11-12" is not certain,
// since hosts are also named like that, for their rack and their place in it.
func asRange(item string) (pattern string, isCertain bool) {
	if bracketRange.MatchString(item) {
		return item, true
	}
	match := spelledRange.FindStringSubmatch(item)
	if match == nil {
		return "", false
	}
	stem, first, separator, secondStem, last := match[1], match[2], match[3], match[4], match[5]
	if (secondStem != "" && secondStem != stem) || spell.CompareNames(first, last) >= 0 {
		return "", false
	}
	return stem + "[" + first + "-" + last + "]", secondStem != "" || separator != "-"
}
