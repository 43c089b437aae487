package janitor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/job"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/supervise"
)

const (
	// giveBackTTL is the length of lease with which a janitor gives the work back.
	giveBackTTL = "0s"
	// giveBackLimit is how long a janitor tries to reach dibs for that. The lease runs out by itself otherwise.
	giveBackLimit = 3 * time.Second
	// signalDelay is how long a janitor waits for an interrupt after its command has ended. Ctrl-C and a service
	// manager signal both at once, and the end of a command that was interrupted says nothing about the instance.
	signalDelay = 200 * time.Millisecond
)

// result is what became of one instance.
type result int

const (
	skipped    result = iota // It was no longer there to be cleaned.
	cleaned                  // The command succeeded, and dibs has recorded that.
	notCleaned               // It was marked down, or still awaits cleaning.
)

// attempt is one try at cleaning one instance.
type attempt struct {
	janitor  *Janitor
	instance api.ResourceInstance
	// id is how dibs tells this attempt from all others.
	id string
}

// clean takes up one instance, runs the command, and reports the result. An error means that the janitor cannot go on.
func (j *Janitor) clean(ctx context.Context, instance api.ResourceInstance) (result, error) {
	a := attempt{janitor: j, instance: instance, id: uuid.NewString()}
	taken := a.requestLease(ctx)
	switch {
	case isLost(taken.err):
		return skipped, nil
	case taken.err != nil:
		return notCleaned, a.callFailed(ctx, "could not be taken up", taken.err)
	}
	a.instance = taken.instance // its attributes may have changed since the list was read

	j.Log("Cleaning " + spell.Quote(a.instance.Name) + ".")
	end, err := a.runCommand(ctx, taken.sentAt)
	sleep(ctx, signalDelay)
	switch {
	case interrupted(ctx):
		a.giveBack(ctx, "The janitor is stopping.")
		return notCleaned, nil
	case err != nil:
		a.giveBack(ctx, "The command could not be run.")
		return notCleaned, err
	case end.outcome.NotStarted != "":
		a.giveBack(ctx, "The command could not be started.")
		return notCleaned, &job.ExitError{Status: job.StatusCannotRun, Cause: errors.New(end.outcome.NotStarted)}
	case isLost(end.renewalErr):
		a.logf("is no longer this janitor's, so the command was stopped. %s", output.Error(end.renewalErr))
		return notCleaned, nil
	case end.timedOut:
		return a.markDown(ctx, "was stopped after its timeout of "+spell.Duration(j.Timeout))
	case end.outcome.Overdue:
		a.giveBack(ctx, "The lease was not renewed in time, so the command was stopped.")
		return notCleaned, nil
	case end.outcome.Status != 0:
		return a.markDown(ctx, describeFailure(end.outcome))
	default:
		return a.markReady(ctx)
	}
}

// isLost reports whether dibs has said that the instance is not this janitor's to clean.
func isLost(err error) bool { return api.HasCode(err, api.Conflict, api.NotFound) }

func describeFailure(outcome supervise.Outcome) string {
	if outcome.Signal != "" {
		return "was ended by " + outcome.Signal
	}
	return fmt.Sprintf("exited with status %d", outcome.Status)
}

func (a attempt) markReady(ctx context.Context) (result, error) {
	instance, err := a.persist(ctx, func() (api.ResourceInstance, error) {
		return a.janitor.Dibs.MarkReady(ctx, a.instance.ID, api.ReadyRequest{Janitor: a.id})
	})
	switch {
	case err != nil:
		return notCleaned, a.callFailed(ctx, "was cleaned, but could not be reported ready", err)
	case instance.Cleaning != nil:
		a.logf("was cleaned, but another holder has left it since, so it awaits cleaning again.")
	default:
		a.logf("is ready.")
		a.janitor.Report(instance)
	}
	return cleaned, nil
}

// markDown records what the command did. The reason leaves out the command line, since every user can read it.
func (a attempt) markDown(ctx context.Context, what string) (result, error) {
	request := api.DownRequest{Janitor: a.id, Reason: "Cleaning failed: the janitor's command " + what + "."}
	instance, err := a.persist(ctx, func() (api.ResourceInstance, error) {
		return a.janitor.Dibs.MarkDown(ctx, a.instance.ID, request)
	})
	if err != nil {
		return notCleaned, a.callFailed(ctx, "could not be marked down after its command "+what, err)
	}
	a.logf("is marked down, because the command %s. After `dibs up`, it is cleaned again.", what)
	a.janitor.Report(instance)
	return notCleaned, nil
}

// persist repeats a report through an outage, for as long as a lease lasts. dibs accepts
// a report after the lease has run out, unless another janitor has taken over.
func (a attempt) persist(
	ctx context.Context, report func() (api.ResourceInstance, error),
) (api.ResourceInstance, error) {
	patience := func(err error) time.Duration {
		if client.IsOutage(err) {
			return a.janitor.Lease
		}
		return 0
	}
	var instance api.ResourceInstance
	err := client.Persist(ctx, patience, func() (err error) {
		instance, err = report()
		return err
	})
	return instance, err
}

// callFailed logs the failure of a call. It returns the error only if that would also meet every
// other instance, as a revoked token does.
func (a attempt) callFailed(ctx context.Context, what string, err error) error {
	a.logf("%s. %s", what, output.Error(err))
	if interrupted(ctx) || isLost(err) || client.IsOutage(err) {
		return nil
	}
	return err
}

// interrupted reports whether the janitor has been told to stop.
func interrupted(ctx context.Context) bool {
	return ctx.Err() != nil
}

// giveBack lets the next janitor take up the instance at once. It does so even if ctx has ended.
func (a attempt) giveBack(ctx context.Context, why string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), giveBackLimit)
	defer cancel()
	_, err := a.janitor.Dibs.Clean(ctx, a.instance.ID, api.CleanRequest{Janitor: a.id, TTL: giveBackTTL})
	if err != nil {
		why += " The work could not be given back, so it is taken up again when its lease has run out."
	}
	a.logf("still awaits cleaning. %s", why)
}

// logf prints the rest of a sentence that starts with the instance.
func (a attempt) logf(format string, args ...any) {
	a.janitor.Log("The instance " + spell.Quote(a.instance.Name) + " " + fmt.Sprintf(format, args...))
}
