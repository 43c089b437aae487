package janitor

import (
	"context"
	"sync"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/job"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/jobenv"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/lease"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/supervise"
)

// leaseReply is the answer to a request for a lease. The lease began no sooner than sentAt, on this machine's clock.
type leaseReply struct {
	instance api.ResourceInstance
	err      error
	sentAt   time.Time
}

// requestLease takes up the work, or renews its lease.
func (a attempt) requestLease(ctx context.Context) leaseReply {
	sentAt := time.Now()
	request := api.CleanRequest{Janitor: a.id, TTL: a.janitor.Lease.String()}
	instance, err := a.janitor.Dibs.Clean(ctx, a.instance.ID, request)
	return leaseReply{instance: instance, err: err, sentAt: sentAt}
}

// renewalInterval leaves time for another try after a renewal that fails.
func (j *Janitor) renewalInterval() time.Duration { return j.Lease / 3 }

// renew renews the lease again and again, and sends each answer, until the lease is lost or ctx ends.
func (a attempt) renew(ctx context.Context, leasedAt time.Time, replies chan<- leaseReply) {
	next := leasedAt.Add(a.janitor.renewalInterval())
	for {
		sleep(ctx, time.Until(next))
		reply := a.requestLease(ctx)
		select {
		case <-ctx.Done():
			return
		case replies <- reply:
		}
		switch {
		case isLost(reply.err):
			return
		case reply.err != nil:
			next = time.Now().Add(a.janitor.Lease / 20)
		default:
			next = reply.sentAt.Add(a.janitor.renewalInterval())
		}
	}
}

// commandEnd is how the command of an attempt ended.
type commandEnd struct {
	outcome supervise.Outcome
	// timedOut says that the command was stopped at the janitor's timeout.
	timedOut bool
	// renewalErr is why the latest renewal failed.
	renewalErr error
}

// runCommand runs the command to its end, and keeps the lease renewed meanwhile. It stops the command
// at the timeout, before the lease runs out, when the work is lost, and when ctx ends.
func (a attempt) runCommand(ctx context.Context, leasedAt time.Time) (commandEnd, error) {
	var timeoutAt time.Time
	if a.janitor.Timeout > 0 {
		timeoutAt = time.Now().Add(a.janitor.Timeout)
	}
	deadline := a.deadline(leasedAt, timeoutAt)
	process, err := a.start(deadline)
	if err != nil {
		return commandEnd{}, err
	}

	// No renewal may be under way on return. If it came after the report, it would take up the work anew.
	var renewing sync.WaitGroup
	defer renewing.Wait()
	renewalCtx, stopRenewing := context.WithCancel(ctx)
	defer stopRenewing()
	renewals := make(chan leaseReply)
	renewing.Go(func() { a.renew(renewalCtx, leasedAt, renewals) })

	ended := process.WaitInBackground()
	var renewalErr error
	interrupted := ctx.Done()
	for {
		select {
		case end := <-ended:
			timedOut := end.Outcome.Overdue && deadline.Terminate.Equal(timeoutAt)
			return commandEnd{outcome: end.Outcome, timedOut: timedOut, renewalErr: renewalErr}, end.Err
		case <-interrupted:
			interrupted = nil
			deadline = deadline.NoLaterThan(time.Now())
		case renewal := <-renewals:
			now := time.Now()
			switch {
			case isLost(renewal.err):
				// Another janitor's command may be running already, so this one gets no grace.
				deadline = supervise.Deadline{Terminate: now, Kill: now}
			case renewal.err == nil && now.Before(deadline.Terminate):
				deadline = a.deadline(renewal.sentAt, timeoutAt)
			case renewal.err != nil && renewalErr == nil:
				a.logf("could not have its lease renewed. Unless a later try succeeds, the command stops at %s. %s",
					output.Time(deadline.Terminate), output.Error(renewal.err))
			}
			renewalErr = renewal.err
		}
		process.SetDeadline(deadline)
	}
}

// deadline ends the command before a lease runs out or, if that is sooner, at its timeout, which may be zero for none.
func (a attempt) deadline(leasedAt, timeoutAt time.Time) supervise.Deadline {
	deadline := lease.DeadlineBefore(leasedAt.Add(a.janitor.Lease), a.janitor.Lease)
	if timeoutAt.IsZero() {
		return deadline
	}
	return deadline.NoLaterThan(timeoutAt)
}

// start starts the command, with no standard input.
func (a attempt) start(deadline supervise.Deadline) (*supervise.Job, error) {
	j := a.janitor
	env, err := jobenv.ForCleaning(j.Env, a.instance)
	if err != nil {
		return nil, err
	}
	for _, warning := range env.Warnings {
		j.Log("For " + spell.Quote(a.instance.Name) + ", " + warning)
	}
	return supervise.Start(supervise.Command{
		Args:      j.Command,
		Env:       env.Variables,
		Stdout:    j.Stdout,
		Stderr:    j.Stderr,
		Warn:      j.Log,
		GuardArgs: []string{job.GuardName},
		Deadline:  deadline,
	})
}
