package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Row is one row of a table. Its number is the one that a spreadsheet shows, and its cells are trimmed.
type Row struct {
	Number int
	Cells  []string

	// fault says why the row cannot be read.
	fault string
}

// Place names the row.
func (r Row) Place() source.Place { return source.Place("row " + strconv.Itoa(r.Number)) }

// Cell returns "" for a column that the row lacks, and for a negative one.
func (r Row) Cell(column int) string {
	if column < 0 || column >= len(r.Cells) {
		return ""
	}
	return r.Cells[column]
}

// Filled counts the cells that are not empty.
func (r Row) Filled() int {
	count := 0
	for _, cell := range r.Cells {
		if cell != "" {
			count++
		}
	}
	return count
}

// FirstFilled returns the column of the first cell that is not empty, or -1.
func (r Row) FirstFilled() int {
	return slices.IndexFunc(r.Cells, func(cell string) bool { return cell != "" })
}

// Quoted returns the row's text, for a message.
func (r Row) Quoted() string {
	filled := slices.DeleteFunc(slices.Clone(r.Cells), func(cell string) bool { return cell == "" })
	return spell.Quote(strings.Join(filled, ", "))
}

// CheckWidth returns an error if the row has anything to the right of the table's last column.
func (r Row) CheckWidth(columns int) error {
	if len(r.Cells) <= columns || (Row{Cells: r.Cells[columns:]}).Filled() == 0 {
		return nil
	}
	return fmt.Errorf("This row has %s, and the header has %d. "+
		"Put quotes around any cell that holds the delimiter, such as a number with a comma.",
		spell.Count(len(r.Cells), "cell"), columns)
}

// IsCommand reports whether the row is a saved command line.
func (r Row) IsCommand() bool { return slices.ContainsFunc(r.Cells, IsCommand) }

// HasDigits reports whether any cell has a digit.
func (r Row) HasDigits() bool { return slices.ContainsFunc(r.Cells, HasDigits) }

func (r Row) isRule() bool {
	return !slices.ContainsFunc(r.Cells, func(cell string) bool { return !IsRule(cell) })
}

// IsCommand reports whether text is part of an nvidia-smi command line, whose list of fields looks like a header.
func IsCommand(text string) bool { return strings.Contains(text, "--query-gpu") }

// HasDigits reports whether text has a digit.
func HasDigits(text string) bool { return strings.ContainsAny(text, "0123456789") }

// IsRule reports whether text is empty, or is a line drawn with dashes.
func IsRule(text string) bool { return strings.Trim(text, "-=:") == "" }

// IsPadding reports whether a character is a space of any width.
func IsPadding(c rune) bool { return unicode.IsSpace(c) || c == '\u200b' }

// IsMissing reports whether a cell says that it has no value.
func IsMissing(cell string) bool {
	switch strings.ToLower(cell) {
	case "", "-", "–", "—", "n/a", "#n/a", "[n/a]", "[not supported]":
		return true
	}
	return false
}

// ParseBool reads a cell that says yes or no.
func ParseBool(cell string) (bool, error) {
	switch strings.ToLower(cell) {
	case "true", "yes", "y", "x", "1", "on", "enabled":
		return true, nil
	case "false", "no", "n", "0", "off", "disabled":
		return false, nil
	}
	return false, fmt.Errorf("%s is neither yes nor no. Write one of those.", spell.Quote(cell))
}

// Title is the text of a header cell, without its case, spaces and punctuation.
type Title struct {
	// Words are all its words, and Name are those that come before any unit.
	Words, Name []string
	// Unit is a unit of size in lower case, "milli", or empty.
	Unit string
}

// Key returns the words of the name run together, such as "memorytotal" for "memory.total [MiB]".
func (t Title) Key() string { return strings.Join(t.Name, "") }

// ParseTitle splits a header cell into its words and its unit.
func ParseTitle(cell string) Title {
	words := strings.FieldsFunc(strings.ToLower(cell), func(c rune) bool {
		return !unicode.In(c, unicode.L, unicode.N, unicode.M)
	})
	name := words
	if last := len(name) - 1; last > 1 && name[last] == "b" { // Some exports cut GiB at its capitals: "gi_b".
		name = append(slices.Clone(name[:last-1]), name[last-1]+"b")
	}
	last := len(name) - 1
	if last < 1 || (!IsUnit(name[last]) && name[last] != "milli") {
		return Title{Words: words, Name: name}
	}
	unit := name[last]
	if last > 1 && name[last-1] == "in" {
		last--
	}
	return Title{Words: words, Name: name[:last], Unit: unit}
}
