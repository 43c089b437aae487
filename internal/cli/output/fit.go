package output

import (
	"io"
	"strings"
)

// indent comes before each line that continues a row.
const indent = "    "

// WriteWithin prints a table with a header, whose last column is prose, in lines no wider than a terminal.
// It cuts nothing off. If the table is too wide, the prose is wrapped below each row. If the other columns are still
// too wide, each row is written as a run of "HEADING cell" pairs.
func (t *Table) WriteWithin(w io.Writer, columns int) error {
	last := len(t.header) - 1
	if t.widthOf(last+1) <= columns {
		return t.Write(w)
	}
	var text strings.Builder
	keepsColumns := t.widthOf(last) <= columns
	if keepsColumns {
		t.writeRow(&text, t.header[:last])
	}
	for i, row := range t.rows {
		if i > 0 {
			text.WriteByte('\n')
		}
		if keepsColumns {
			t.writeRow(&text, row[:last])
		} else {
			text.WriteString(wrap(t.labelledCells(row[:last]), strings.Repeat(" ", columnGap), "", columns))
		}
		if row[last] != emptyCell {
			text.WriteString(wrap(strings.Fields(row[last]), " ", indent, columns))
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// WriteWrapped is [Table.Write] for a table whose last column is prose, which a row may lack. Prose that would run
// past the edge of a terminal is wrapped below its row. With 0 columns, as for a pipe, nothing is wrapped.
func (t *Table) WriteWrapped(w io.Writer, columns int) error {
	last := len(t.widths) - 1
	room := columns - t.widthOf(last) - columnGap
	var text strings.Builder
	if t.header != nil {
		t.writeRow(&text, t.header)
	}
	for _, row := range t.rows {
		if columns == 0 || len(row) <= last || displayWidth(row[last]) <= room {
			t.writeRow(&text, row)
			continue
		}
		t.writeRow(&text, row[:last])
		text.WriteString(wrap(strings.Fields(row[last]), " ", indent, columns))
	}
	t.header, t.rows = nil, nil
	_, err := io.WriteString(w, text.String())
	return err
}

// widthOf is how wide the first so many columns are together.
func (t *Table) widthOf(count int) int {
	total := columnGap * (count - 1)
	for _, width := range t.widths[:count] {
		total += width
	}
	return total
}

// labelledCells puts its heading before each cell that is not empty.
func (t *Table) labelledCells(row []string) []string {
	var cells []string
	for i, cell := range row {
		if cell != emptyCell {
			cells = append(cells, t.header[i]+" "+cell)
		}
	}
	return cells
}

// wrap fills lines of some width with words, each line after a margin. Only a word that is wider than a line is split.
func wrap(words []string, separator, margin string, columns int) string {
	room := columns - len(margin)
	var text strings.Builder
	line := ""
	for _, word := range words {
		if line != "" && displayWidth(line+separator+word) <= room {
			line += separator + word
			continue
		}
		for _, piece := range splitToWidth(word, room) {
			if line != "" {
				text.WriteString(margin + line + "\n")
			}
			line = piece
		}
	}
	return text.String() + margin + line + "\n"
}

// splitToWidth cuts a word into pieces that are no wider than the room, but have at least one character.
func splitToWidth(word string, room int) []string {
	var pieces []string
	start, used := 0, 0
	for at, r := range word {
		width := displayWidth(string(r))
		if used > 0 && used+width > room {
			pieces = append(pieces, word[start:at])
			start, used = at, 0
		}
		used += width
	}
	return append(pieces, word[start:])
}
