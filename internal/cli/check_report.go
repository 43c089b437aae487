package cli

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// mostExplained is how many changes a report for people explains. Its JSON has them all.
const mostExplained = 20

func (a *app) printReport(report forecast.Report, markdown bool) error {
	if a.json {
		return writeJSON(a.Stdout, report)
	}
	var text strings.Builder
	if markdown {
		writeMarkdown(&text, report)
	} else if err := writePlain(&text, report); err != nil {
		return err
	}
	_, err := io.WriteString(a.Stdout, text.String())
	return err
}

func writePlain(text *strings.Builder, report forecast.Report) error {
	if len(report.Balances) > 0 {
		if err := balanceTable(report).write(text); err != nil {
			return err
		}
		text.WriteString("\n")
	}
	for _, lines := range explanations(report) {
		text.WriteString(strings.Join(lines, "\n  ") + "\n\n")
	}
	for _, line := range append([]string{headline(report)}, report.Notes...) {
		text.WriteString(printable(line) + "\n")
	}
	return nil
}

// writeMarkdown puts all that may hold a user's text in indented code blocks, which
// nothing can close: there it is no markup, and mentions and links nobody.
func writeMarkdown(text *strings.Builder, report forecast.Report) {
	fmt.Fprintf(text, "### dibs check\n\n**%s**\n", headline(report))
	code := func(lines []string) { fmt.Fprintf(text, "\n    %s\n", strings.Join(lines, "\n    ")) }
	if len(report.Balances) > 0 {
		text.WriteString("\n| Resource | Free | Freed | Asked | Left |\n|---|--:|--:|--:|--:|\n")
		for _, row := range balanceTable(report).rows {
			fmt.Fprintf(text, "| %s | %s |\n", codeCell(row[0]), strings.Join(row[1:], " | "))
		}
	}
	for _, lines := range explanations(report) {
		code(lines)
	}
	for _, note := range report.Notes {
		code([]string{printable(note)})
	}
}

// codeCell is text as a code span in a table. What could end either is spelled as an escape.
func codeCell(text string) string {
	return "`" + strings.NewReplacer("`", `\x60`, "|", `\x7c`).Replace(text) + "`"
}

func headline(report forecast.Report) string {
	tried := "in the " + spell.Count(report.Orders, "order") + " of apply that were tried"
	if report.AllOrders {
		tried = "in any order of apply"
	}
	switch {
	case len(report.Changes) == 0:
		return "The plan changes nothing in dibs."
	case report.Verdict == forecast.Fits:
		return "The plan fits the fleet as it is now, " + tried + ". Nothing is held until then."
	case report.Verdict == forecast.DoesNotFit:
		return "The plan does not fit, " + tried + "."
	default:
		return "Undecided: the plan may or may not fit."
	}
}

func balanceTable(report forecast.Report) *table {
	t := newTable("RESOURCE", "FREE", "FREED", "ASKED", "LEFT")
	for _, b := range report.Balances {
		name, spelled := b.Resource, spell.Number
		switch {
		case b.Device:
		case name == forecast.CPUMillis:
			name, spelled = "cores", func(millis float64) string { return spell.Number(millis / 1000) }
		case name == forecast.MemoryBytes, name == forecast.DiskBytes:
			name, spelled = strings.TrimSuffix(name, "_bytes"), signedBytes
		}
		cells := []string{name, "", spelled(b.Freed), spelled(b.Asked), ""}
		if b.Free != nil {
			cells[1], cells[4] = spelled(*b.Free), spelled(*b.Left)
		}
		t.add(cells...)
	}
	return t
}

func signedBytes(n float64) string {
	if n < 0 {
		return "-" + signedBytes(-n)
	}
	return spell.Bytes(int64(min(n, math.Nextafter(math.MaxInt64, 0))))
}

// explanations has a heading and its lines for each change that may not pass, the refused first.
func explanations(report forecast.Report) [][]string {
	doubtful := slices.DeleteFunc(slices.Clone(report.Changes), func(o forecast.Outcome) bool { return o.Verdict == forecast.Fits })
	order := []forecast.Verdict{forecast.DoesNotFit, forecast.Undecided, forecast.Skipped}
	slices.SortStableFunc(doubtful, func(a, b forecast.Outcome) int {
		return slices.Index(order, a.Verdict) - slices.Index(order, b.Verdict)
	})
	var all [][]string
	for _, o := range doubtful[:min(len(doubtful), mostExplained)] {
		all = append(all, explanation(o))
	}
	if more := len(doubtful) - mostExplained; more > 0 {
		all = append(all, []string{"And " + spell.Int(more) + " more, which --json lists."})
	}
	return all
}

func explanation(o forecast.Outcome) []string {
	refusal := cmp.Or(o.Refusal, &api.Error{})
	heading := fmt.Sprintf("%s (%s) ", o.Address, o.Action)
	switch {
	case o.Verdict == forecast.Skipped:
		heading += "would not be reached."
	case o.Refusal == nil:
		heading += "was not tried."
	case o.Verdict == forecast.Undecided:
		heading += fmt.Sprintf("may be refused: %s (%s)", refusal.Title, refusal.Code)
	default:
		heading += fmt.Sprintf("would be refused: %s (%s)", refusal.Title, refusal.Code)
	}
	lines := []string{printable(heading)}
	for _, line := range append(strings.FieldsFunc(refusal.Detail, func(r rune) bool { return r == '\n' }), o.Notes...) {
		lines = append(lines, printable(line))
	}
	return lines
}
