package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
)

// The exit statuses that all commands share. A mistake in usage is a failure
// like any other, which leaves 2 and up for a command's own meanings.
const (
	statusFailed      = 1
	statusInterrupted = 130
)

// The exit statuses of the commands that work on claims.
const (
	statusRefused = 2
	statusGone    = 3
)

// exitError ends a command with a status of its own. Its cause, if any, is printed.
type exitError struct {
	status int
	cause  error
}

func (e *exitError) Error() string { return fmt.Sprintf("exit status %d", e.status) }
func (e *exitError) Unwrap() error { return e.cause }

func usageError(cmd *cobra.Command, format string, args ...any) error {
	mistake := fmt.Sprintf(format, args...)
	return api.Errorf(api.Invalid, "Wrong usage", "%s See `%s --help`.", mistake, cmd.CommandPath())
}

// runFunc is the body of a command.
type runFunc = func(cmd *cobra.Command, args []string) error

// withClaimStatuses gives the errors of a command that works on claims their exit statuses.
func withClaimStatuses(run runFunc) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		err := run(cmd, args)
		switch {
		case claims.IsRefusal(err) && cmd.Context().Err() != nil:
			// An interrupted wait reports why the claim was still waiting.
			return &exitError{statusInterrupted, err}
		case claims.IsRefusal(err):
			return &exitError{statusRefused, err}
		case api.HasCode(err, api.NotFound):
			return &exitError{statusGone, err}
		default:
			return err
		}
	}
}

// checkUnexpired refuses a claim whose lease is over.
func checkUnexpired(c claims.Claim) error {
	if c.Status != api.Expired {
		return nil
	}
	return &exitError{statusGone, c.ExpiredError()}
}

// report prints a command's error, if it has one, and returns the exit status.
func (a *app) report(cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		if exit.cause != nil {
			a.printError(cmd, exit.cause)
		}
		return exit.status
	}
	if errors.Is(err, context.Canceled) {
		a.printError(cmd, errors.New("Interrupted."))
		return statusInterrupted
	}
	a.printError(cmd, err)
	return statusFailed
}

// printError writes an error to standard error. If that fails, there is nowhere left to report it.
func (a *app) printError(cmd *cobra.Command, err error) {
	failure, hasCode := errors.AsType[*api.Error](err)
	switch {
	case a.json && hasCode:
		worded := hint.CommandLine.ErrorWithText(failure)
		worded.Detail = detailFor(cmd, failure)
		_ = output.WriteJSON(a.Stderr, worded)
	case a.json:
		_ = output.WriteJSON(a.Stderr, map[string]string{"title": "Error", "detail": err.Error()})
	case hasCode:
		a.notef("Error: %s (%s)\n%s", failure.Title, failure.Code, detailFor(cmd, failure))
	default:
		a.notef("Error: %v", err)
	}
}

// detailFor explains an error, with its hints, in the words of the command line. It names a field's flag
// only if the command has that flag: the name of a token, for example, is an argument.
func detailFor(cmd *cobra.Command, failure *api.Error) string {
	named := *failure
	named.Problems = slices.Clone(failure.Problems)
	for i, problem := range named.Problems {
		flag, isFlag := strings.CutPrefix(hint.CommandLine.Field(problem.Field), "--")
		if isFlag && cmd.Flag(flag) == nil {
			named.Problems[i].Field = api.Root
		}
	}
	return hint.CommandLine.Detail(&named)
}
