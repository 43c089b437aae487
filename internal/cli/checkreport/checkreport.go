// Package checkreport writes the result of dibs check as plain text, Markdown or JSON.
//
// A refusal in a report is about a resource of a plan, and is mended by editing HCL. So unlike all
// else that the dibs command prints, it is worded for Terraform's users and names no flags.
package checkreport

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// maxExplained is how many changes a report explains. The JSON output has them all.
const maxExplained = 20

// WriteJSON writes a report for programs.
func WriteJSON(w io.Writer, report forecast.Report) error {
	report.Changes = slices.Clone(report.Changes)
	for i, outcome := range report.Changes {
		report.Changes[i].Refusal = worded(outcome.Refusal)
		report.Changes[i].Queues = worded(outcome.Queues)
	}
	return output.WriteJSON(w, report)
}

// worded is a copy of a refusal with its hints in Terraform's words, or nil for nil.
func worded(refusal *api.Error) *api.Error {
	if refusal == nil {
		return nil
	}
	withText := hint.Terraform.ErrorWithText(refusal)
	withText.Detail = hint.Terraform.Detail(refusal)
	return withText
}

// WritePlain writes a report for a terminal.
func WritePlain(w io.Writer, report forecast.Report) error {
	var text strings.Builder
	if len(report.Balances) > 0 {
		if err := balanceTable(report).Write(&text); err != nil {
			return err
		}
		text.WriteString("\n")
	}
	for _, lines := range explanations(report) {
		text.WriteString(strings.Join(lines, "\n  ") + "\n\n")
	}
	text.WriteString(headline(report) + "\n")
	for _, note := range report.Notes {
		text.WriteString(output.Printable(note) + "\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// WriteMarkdown writes a report as a comment for a pull request. Whatever may hold a user's text goes
// into an indented code block. No text can close such a block, so none becomes markup, a mention or a link.
func WriteMarkdown(w io.Writer, report forecast.Report) error {
	var text strings.Builder
	fmt.Fprintf(&text, "### dibs check\n\n**%s**\n", headline(report))
	if len(report.Balances) > 0 {
		text.WriteString("\n| Resource | Free | Freed | Asked | Left |\n|---|--:|--:|--:|--:|\n")
		for _, row := range balanceTable(report).Rows() {
			fmt.Fprintf(&text, "| %s | %s |\n", codeSpan(row[0]), strings.Join(row[1:], " | "))
		}
	}
	for _, lines := range explanations(report) {
		text.WriteString(codeBlock(lines...))
	}
	for _, note := range report.Notes {
		text.WriteString(codeBlock(output.Printable(note)))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func codeBlock(lines ...string) string { return "\n    " + strings.Join(lines, "\n    ") + "\n" }

// codeSpan formats text as code in a cell of a table. It escapes the characters that would end the span or the cell.
func codeSpan(text string) string {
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
	case report.Verdict == forecast.Fits && slices.ContainsFunc(report.Changes, queues):
		return "The plan fits, " + tried + ", if its claims that wait in the queue are served in time."
	case report.Verdict == forecast.Fits:
		return "The plan fits the fleet as it is now, " + tried + ". Nothing is held until then."
	case report.Verdict == forecast.DoesNotFit:
		return "The plan does not fit, " + tried + "."
	default:
		return "Undecided: the plan may or may not fit."
	}
}

func queues(outcome forecast.Outcome) bool { return outcome.Queues != nil }

func balanceTable(report forecast.Report) *output.Table {
	table := output.NewTable("RESOURCE", "FREE", "FREED", "ASKED", "LEFT")
	for _, balance := range report.Balances {
		name, format := unitOf(balance)
		var free, left string
		if balance.Free != nil {
			free = format(*balance.Free)
			left = format(*balance.Left)
		}
		table.Add(name, free, format(balance.Freed), format(balance.Asked), left)
	}
	return table
}

// unitOf returns the name of a balance's row, and the function that formats its amounts.
func unitOf(balance forecast.Balance) (name string, format func(float64) string) {
	if balance.Device {
		return balance.Resource, spell.Number
	}
	switch balance.Resource {
	case forecast.CPUMillis:
		return "cores", func(millis float64) string { return spell.Number(millis / 1000) }
	case forecast.MemoryBytes:
		return "memory", signedBytes
	case forecast.DiskBytes:
		return "disk", signedBytes
	default:
		return balance.Resource, spell.Number
	}
}

func signedBytes(n float64) string {
	if n < 0 {
		return "-" + signedBytes(-n)
	}
	largestInt64 := math.Nextafter(math.MaxInt64, 0) // as a float64, MaxInt64 itself rounds up and would overflow
	return spell.Bytes(int64(min(n, largestInt64)))
}

// explanations returns a heading and its lines for each change that may not pass, or that has notes.
// Refused changes come first.
func explanations(report forecast.Report) [][]string {
	var doubtful []forecast.Outcome
	for _, verdict := range []forecast.Verdict{forecast.DoesNotFit, forecast.Undecided, forecast.Skipped} {
		for _, outcome := range report.Changes {
			if outcome.Verdict == verdict {
				doubtful = append(doubtful, outcome)
			}
		}
	}
	for _, outcome := range report.Changes {
		if outcome.Verdict == forecast.Fits && len(outcome.Notes) > 0 {
			doubtful = append(doubtful, outcome)
		}
	}
	var all [][]string
	for _, outcome := range doubtful[:min(len(doubtful), maxExplained)] {
		all = append(all, explanation(outcome))
	}
	if more := len(doubtful) - maxExplained; more > 0 {
		all = append(all, []string{"And " + spell.Int(more) + " more, which --json lists."})
	}
	return all
}

func explanation(outcome forecast.Outcome) []string {
	lines := []string{fmt.Sprintf("%s (%s) %s", outcome.Address, outcome.Action, verdictText(outcome))}
	if refusal := cmp.Or(outcome.Refusal, outcome.Queues); refusal != nil {
		isLineBreak := func(r rune) bool { return r == '\n' }
		lines = append(lines, strings.FieldsFunc(hint.Terraform.Detail(refusal), isLineBreak)...)
	}
	lines = append(lines, outcome.Notes...)
	for i, line := range lines {
		lines[i] = output.Printable(line)
	}
	return lines
}

func verdictText(outcome forecast.Outcome) string {
	refusal := outcome.Refusal
	switch {
	case queues(outcome):
		return fmt.Sprintf("would wait in the queue: %s (%s)", outcome.Queues.Title, outcome.Queues.Code)
	case outcome.Verdict == forecast.Fits && outcome.Preempts != nil:
		return "fits by pre-empting other claims."
	case outcome.Verdict == forecast.Fits:
		return "fits."
	case outcome.Verdict == forecast.Skipped:
		return "would not be reached."
	case refusal == nil:
		return "was not tried."
	case outcome.Verdict == forecast.Undecided:
		return fmt.Sprintf("may be refused: %s (%s)", refusal.Title, refusal.Code)
	default:
		return fmt.Sprintf("would be refused: %s (%s)", refusal.Title, refusal.Code)
	}
}
