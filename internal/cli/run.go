package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/jobenv"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/lease"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/target"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/supervise"
)

// The exit statuses of run itself. They lie where env(1) and timeout(1) keep theirs, and all others are the command's.
const (
	statusNotGranted = 123
	statusLeaseLost  = 124
	statusRunFailed  = 125
	statusCannotRun  = 126
	statusNoCommand  = 127
)

const (
	defaultRunTTL = "2m"
	minRunTTL     = time.Second
)

type runFlags struct {
	requestFlags
	// in and part name a claim that the user holds, and one of its parts.
	in   *string
	part *string
}

func (a *app) runCommand() *cobra.Command {
	var f runFlags
	f.claim.TTL = new(defaultRunTTL)
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARGUMENT...]",
		Short: "Run a command here, on reserved cards, cores or equipment",
		Long: `Reserve cards and cores of this host, or a piece of equipment, run a command that sees only those, and
release them. The lease is renewed while the command runs; if it is lost, the command is stopped.

With --in, run in a claim that you already hold, once it has begun, and leave it held. Its lease is not
renewed, and the command is stopped before it ends.

The exit status is the command's, or 123 if nothing was granted, 124 if the lease was lost or ended, 125 if
dibs failed, 126 if the command cannot be run and 127 if it is not found.`,
		Example: `  dibs run --gpu H100:2 --cpu 8 --wait 2h -- python train.py
  dibs run --type board --attribute rev=c --wait 30m -- ./flash-and-test.sh
  dibs run --in tuesday-slot -- ./measure.sh`,
		PersistentPreRunE: withRunStatuses(refuseEmptySettings),
		RunE: withRunStatuses(func(cmd *cobra.Command, command []string) error {
			if len(command) == 0 {
				return usageError(cmd, "Give the command to run, after --.")
			}
			if f.in != nil {
				return a.runInClaim(cmd, f, command)
			}
			return a.runInNewReservation(cmd, f, command)
		}),
	}
	f.addTo(cmd)
	optionalFlag(cmd, &f.selector.Instance, "instance", "string",
		"the instance to reserve on or, with no resources, to take whole (default this host)")
	optionalFlag(cmd, &f.claim.TTL, "ttl", "duration",
		"the lease that is kept renewed: how long a killed job still holds its hardware; or a booking's length")
	optionalFlag(cmd, &f.in, "in", "claim",
		"run in this reservation or resource group, by name or id, and leave it held")
	optionalFlag(cmd, &f.part, "part", "name",
		"with --in: use only the request with this name, or the bundle with this index")
	cmd.Flag("wait").Usage = "how long to queue if there is no room (default not at all), " +
		"or to wait for the claim of --in to begin (default until it does)"
	cmd.Flags().SetInterspersed(false)
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return &exitError{statusRunFailed, usageError(cmd, "%v.", err)}
	})
	return cmd
}

// withRunStatuses gives the errors of run their exit statuses.
func withRunStatuses(run runFunc) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		err := run(cmd, args)
		_, hasStatus := errors.AsType[*exitError](err)
		switch {
		case err == nil, hasStatus, errors.Is(err, context.Canceled):
			return err
		case cmd.Context().Err() != nil:
			return &exitError{statusInterrupted, err}
		case isRefusal(err):
			return &exitError{statusNotGranted, err}
		default:
			return &exitError{statusRunFailed, err}
		}
	}
}

// job is a command, and what is known about its place before anything is reserved.
type job struct {
	command []string
	dibs    *client.Client
	host    target.Host
}

// prepareJob finds the program and this host, so that a mistake in either shows before any wait.
func (a *app) prepareJob(ctx context.Context, f runFlags, command []string) (job, error) {
	_, err := exec.LookPath(command[0])
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return job{}, &exitError{statusNoCommand, err}
	}
	if err != nil {
		return job{}, &exitError{statusCannotRun, err}
	}
	connection, err := a.connect()
	if err != nil {
		return job{}, err
	}
	host, err := target.FindHost(ctx, connection.Client, f.selector.Instance)
	return job{command: command, dibs: connection.Client, host: host}, err
}

// runRequest is a valid reservation of one part, and the lease that it asks for.
type runRequest struct {
	reservation api.Reservation
	lease       demand.Lease
}

// readRequest checks all that can be checked without a database.
func (f runFlags) readRequest(cmd *cobra.Command) (runRequest, error) {
	reservation, err := f.reservation(cmd, "Say what to reserve, before the command: --gpu, --device, --cpu, "+
		"--memory or --disk; --type or --instance alone for a whole instance; or --in for a claim that you hold.")
	if err != nil {
		return runRequest{}, err
	}
	asked, err := validateReservation(reservation)
	if err != nil {
		return runRequest{}, err
	}
	if asked.TTL < minRunTTL {
		return runRequest{}, usageError(cmd,
			"--ttl is below the limit of %v, which leaves no time to renew.", minRunTTL)
	}
	selector := ptr.Deref(reservation.Requests[0].Selector, api.Selector{})
	if len(reservation.Requests) > 1 || ptr.Deref(selector.Quantity, 1) > 1 {
		return runRequest{}, usageError(cmd, "The blueprint has several parts, and a command runs on one. "+
			"Reserve them with dibs reserve --blueprint, and then use dibs run --in.")
	}
	return runRequest{reservation: reservation, lease: asked}, nil
}

func (a *app) runInNewReservation(cmd *cobra.Command, f runFlags, command []string) error {
	ctx := cmd.Context()
	if f.part != nil {
		return usageError(cmd, "--part needs --in.")
	}
	request, err := f.readRequest(cmd)
	if err != nil {
		return err
	}
	j, err := a.prepareJob(ctx, f, command)
	if err != nil {
		return err
	}
	selectors, err := j.host.Selectors(ctx, request.reservation.Requests[0])
	if err != nil {
		return err
	}
	return a.reserveRunRelease(ctx, j, request, selectors)
}

// reserveRunRelease runs a job in a reservation of its own, on an instance that one of the selectors matches.
func (a *app) reserveRunRelease(ctx context.Context, j job, request runRequest, selectors []api.Selector) error {
	requestedAt := time.Now()
	granted, err := a.reserveOneOf(ctx, request.reservation, selectors)
	if err != nil {
		return err
	}
	// From here to the release, no signal may end this process.
	signals, stop := supervise.Signals()
	defer stop()
	defer a.releaseAfterRun(context.WithoutCancel(ctx), j.dibs, granted, request.lease.TTL)

	if !request.lease.StartsAt.IsZero() {
		return a.runInOwnBooking(ctx, j, granted, signals)
	}
	grant, err := j.host.GrantOf(ctx, granted, nil)
	if err != nil {
		return err
	}
	env, err := jobenv.Build(ctx, os.Environ(), granted, grant)
	if err != nil {
		return err
	}
	renewer := lease.NewRenewer(ctx, j.dibs, granted, request.lease.TTL, requestedAt)
	return execute(ctx, a.processFor(j, grant, env), renewer, signals)
}

// reserveOneOf makes the reservation with the first selector that has room. If none has, the reservation
// queues, if it may, with the selector that has room soonest.
func (a *app) reserveOneOf(
	ctx context.Context, reservation api.Reservation, selectors []api.Selector,
) (claims.Claim, error) {
	reserve := func(selector api.Selector, wait *string) (claims.Claim, error) {
		attempt := reservation
		attempt.Wait = wait
		attempt.Requests = slices.Clone(reservation.Requests)
		attempt.Requests[0].Selector = &selector
		return a.createReservation(ctx, attempt)
	}
	if len(selectors) == 1 {
		return reserve(selectors[0], reservation.Wait)
	}
	var best api.Selector
	var bestRefusal *api.Error
	for _, selector := range selectors {
		granted, err := reserve(selector, nil)
		if !isRefusal(err) {
			return granted, err
		}
		if refusal := api.ErrorOf(err); bestRefusal == nil || hasRoomSooner(refusal, bestRefusal) {
			best, bestRefusal = selector, refusal
		}
	}
	if reservation.Wait == nil {
		return claims.Claim{}, bestRefusal
	}
	return reserve(best, reservation.Wait)
}

// hasRoomSooner compares two refusals. Busy hardware will have room before any other, and a known time beats none.
func hasRoomSooner(a, b *api.Error) bool {
	if a.Code != b.Code {
		return a.Code == api.Busy
	}
	fromA, fromB := a.Facts.FitsFrom, b.Facts.FitsFrom
	return !fromA.IsZero() && (fromB.IsZero() || fromA.Before(fromB))
}

// runInOwnBooking waits for a booking that --starts-at has made, and runs the job in it.
// The booking ends at its own time, so it is not renewed.
func (a *app) runInOwnBooking(ctx context.Context, j job, booking claims.Claim, signals <-chan os.Signal) error {
	waitCtx, stopWaiting := supervise.CancelOnSignal(ctx, signals)
	begun, err := a.awaitBooking(waitCtx, j.dibs, booking)
	stopWaiting()
	if err != nil {
		return err
	}
	grant, err := j.host.GrantOf(ctx, begun, nil)
	if err != nil {
		return err
	}
	return a.runWithoutRenewing(ctx, j, begun, grant, signals)
}

// releaseAfterRun tries for no longer than the lease would take to run out by itself. It warns if it fails.
func (a *app) releaseAfterRun(ctx context.Context, dibs *client.Client, c claims.Claim, ttl time.Duration) {
	// A write cannot be cancelled once it is sent, so it runs in a goroutine that can be abandoned.
	released := make(chan error, 1)
	go func() { released <- c.Release(ctx, dibs, "Its command ended.") }()
	var err error
	select {
	case err = <-released:
	case <-time.After(ttl):
		err = errors.New("No answer came.")
	}
	if err != nil {
		a.warn(fmt.Sprintf("The %s could not be released, and is held until its lease runs out. %s",
			c, output.Error(err)))
	}
}
