package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// The exit statuses that all commands share. A mistake in usage is a failure
// like any other, which leaves 2 and up for a command's own meanings.
const (
	statusFailed      = 1
	statusInterrupted = 130
)

// exitError ends a command with a status of its own. Its cause, if any, is printed.
type exitError struct {
	status int
	cause  error
}

func (e *exitError) Error() string { return fmt.Sprintf("exit status %d", e.status) }
func (e *exitError) Unwrap() error { return e.cause }

func usageError(cmd *cobra.Command, format string, args ...any) error {
	return api.Errorf(api.Invalid, "Wrong usage", "%s See `%s --help`.", fmt.Sprintf(format, args...), cmd.CommandPath())
}

// report prints a command's error, if it has one, and returns its exit status.
func (a *app) report(err error) int {
	status := statusFailed
	if exit, chosen := errors.AsType[*exitError](err); chosen {
		status, err = exit.status, exit.cause
	} else if err == nil {
		return 0
	} else if errors.Is(err, context.Canceled) {
		status, err = statusInterrupted, errors.New("Interrupted.")
	}
	if err != nil {
		a.printError(err)
	}
	return status
}

func (a *app) printError(err error) {
	problem, coded := errors.AsType[*api.Error](err)
	switch {
	case a.json && coded:
		_ = writeJSON(a.Stderr, problem) // there is nowhere left to report a failure
	case a.json:
		_ = writeJSON(a.Stderr, map[string]string{"title": "Error", "detail": err.Error()})
	case coded:
		a.notef("Error: %s (%s)\n%s", problem.Title, problem.Code, problem.Detail)
	default:
		a.notef("Error: %v", err)
	}
}
