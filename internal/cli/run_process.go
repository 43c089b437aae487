package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/jobenv"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/lease"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/target"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/supervise"
)

const guardName = "run-guard"

// guardCommand is the hidden command with which run starts its guard process: see [supervise.Guard].
func (a *app) guardCommand() *cobra.Command {
	return &cobra.Command{
		Use:                guardName,
		Hidden:             true,
		DisableFlagParsing: true,
		RunE:               func(_ *cobra.Command, args []string) error { return supervise.Guard(args) },
	}
}

// runWithoutRenewing runs a job on a grant of an active claim, for no longer than the claim's lease lasts.
func (a *app) runWithoutRenewing(
	ctx context.Context, j job, c claims.Claim, grant target.Grant, signals <-chan os.Signal,
) error {
	env, err := jobenv.Build(ctx, os.Environ(), c, grant)
	if err != nil {
		return err
	}
	follower, err := lease.NewFollower(ctx, j.dibs, c, grant.Allocation)
	if err != nil {
		return err
	}
	if a.Terminal && !a.json && !c.ExpiresAt.IsZero() {
		a.warn(fmt.Sprintf("The lease of the %s ends at %s.", c, output.Time(c.ExpiresAt)))
	}
	return execute(ctx, a.processFor(j, grant, env), follower, signals)
}

// processFor describes a job's process, apart from its deadline, and prints the warnings about its environment.
func (a *app) processFor(j job, grant target.Grant, env jobenv.Environment) supervise.Command {
	for _, warning := range env.Warnings {
		a.warn(warning)
	}
	return supervise.Command{
		Args:      j.command,
		Env:       env.Variables,
		Stdin:     a.Stdin,
		Stdout:    a.Stdout,
		Stderr:    a.Stderr,
		Cores:     grant.Allocation.Cores,
		Warn:      a.warn,
		GuardArgs: []string{guardName},
	}
}

// execute runs a process under a lease, and returns how it ended as an [exitError].
func execute(ctx context.Context, command supervise.Command, tracker lease.Tracker, signals <-chan os.Signal) error {
	outcome, state, err := lease.Run(ctx, command, tracker, signals)
	switch {
	case err != nil:
		return err
	case outcome.NotStarted != "":
		return &exitError{statusCannotRun, errors.New(outcome.NotStarted)}
	case outcome.Overdue:
		return &exitError{statusLeaseLost, state.StopReason}
	default:
		return &exitError{status: outcome.Status}
	}
}

// warn starts its line with "dibs:", since the command writes to the same standard error.
func (a *app) warn(text string) { a.notef("dibs: %s", text) }
