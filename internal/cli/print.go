package cli

import (
	"fmt"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
)

// print writes a command's result: the value under --json, and otherwise the table.
func (a *app) print(value any, table *output.Table) error {
	if a.json {
		return output.WriteJSON(a.Stdout, value)
	}
	return table.Write(a.Stdout)
}

// printLine writes one line of a result to standard output.
func (a *app) printLine(text string) error {
	_, err := fmt.Fprintln(a.Stdout, output.Printable(text))
	return err
}

// notef writes lines for people to standard error.
func (a *app) notef(format string, args ...any) {
	_ = output.WriteLines(a.Stderr, fmt.Sprintf(format, args...)) // there is nowhere left to report a failure
}
