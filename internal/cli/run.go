package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/supervise"
)

// The exit statuses of run itself, which lie where env and timeout keep theirs. All others are the command's.
const (
	statusNotGranted = 123
	statusLeaseLost  = 124
	statusRunFailed  = 125
	statusCannotRun  = 126
	statusNoCommand  = 127
)

const (
	defaultRunTTL  = "2m"
	shortestRunTTL = time.Second
	guardName      = "run-guard"
)

func (a *app) runCommand() *cobra.Command {
	f := requestFlags{claim: api.Claim{TTL: new(defaultRunTTL)}}
	cmd := &cobra.Command{
		Use: "run [flags] -- COMMAND [ARGUMENT...]", Short: "Run a command here on reserved cards and cores, and release them",
		Long: "Reserve on this host, run a command that sees only what was reserved, and release. The lease is renewed\n" +
			"while the command runs; if it is lost, or cannot be renewed in time, the command is stopped.\n\n" +
			"The exit status is the command's, or 123 if nothing was granted, 124 if the lease was lost, 125 if dibs\n" +
			"failed, 126 if the command cannot be run and 127 if it is not found.",
		Example: "  dibs run --gpu H100:2 --cpu 8 --wait 2h -- python train.py\n  dibs run --instance scope-1 -- ./measure.sh",
		RunE:    func(cmd *cobra.Command, args []string) error { return runStatus(cmd.Context(), a.run(cmd, &f, args)) },
	}
	f.addTo(cmd)
	optionalFlag(cmd, &f.selector.Instance, "instance", "string", "the instance to reserve on or, with no resources, to take whole (default this host)")
	optionalFlag(cmd, &f.claim.TTL, "ttl", "duration", "the lease that is kept renewed: how long a killed job still holds its hardware")
	cmd.Flags().SetInterspersed(false)
	cmd.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		return runStatus(cmd.Context(), refuseEmptySettings(cmd, args))
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return &exitError{statusRunFailed, usageError(cmd, "%v.", err)}
	})
	return cmd
}

// guardCommand is how run starts the process that outlives it: see [supervise.Guard].
func (a *app) guardCommand() *cobra.Command {
	return &cobra.Command{
		Use: guardName, Hidden: true, DisableFlagParsing: true,
		RunE: func(_ *cobra.Command, args []string) error { return supervise.Guard(args) },
	}
}

func runStatus(ctx context.Context, err error) error {
	switch exit, chosen := errors.AsType[*exitError](err); {
	case chosen:
		return exit
	case err == nil, errors.Is(err, context.Canceled):
		return err
	case ctx.Err() != nil:
		return &exitError{statusInterrupted, err}
	case isRefusal(err):
		return &exitError{statusNotGranted, err}
	default:
		return &exitError{statusRunFailed, err}
	}
}

func (a *app) run(cmd *cobra.Command, f *requestFlags, args []string) error {
	ctx := cmd.Context()
	r, ttl, err := checkRun(cmd, f, args)
	if err != nil {
		return err
	}
	dibs, err := a.connect()
	if err != nil {
		return err
	}
	instance, err := instanceToRunOn(ctx, dibs.Client, f.selector.Instance)
	if err != nil {
		return err
	}
	r.Requests[0].Selector = &api.Selector{Instance: &instance.Name}
	l := lease{ttl: ttl, asked: time.Now()}
	if l.claim, err = a.createReservation(ctx, r); err != nil {
		return err
	}
	// From here to the release, no signal may end this process.
	signals, stop := supervise.Signals()
	defer stop()
	err = a.runOn(ctx, dibs.Client, l, launch.Host{Classes: classesOf(instance), Whole: r.Requests[0].Resources == nil}, args, signals)
	if failure := l.release(context.WithoutCancel(ctx), dibs.Client); failure != nil {
		a.warn(fmt.Sprintf("The %s could not be released, and is held until its lease runs out. %s", l.claim, describe(failure)))
	}
	return err
}

// checkRun finds all that it can before anything is reserved or waited for.
func checkRun(cmd *cobra.Command, f *requestFlags, args []string) (r api.Reservation, ttl time.Duration, err error) {
	if len(args) == 0 {
		return r, 0, usageError(cmd, "Give the command to run, after --.")
	}
	r, err = f.reservation(cmd, "Say what to reserve, before the command: --gpu, --cpu, --memory or --disk, or --instance alone for all of one.")
	if err != nil {
		return r, 0, err
	}
	asked, err := validateReservation(r)
	if err != nil {
		return r, 0, err
	}
	if asked.TTL < shortestRunTTL {
		return r, 0, usageError(cmd, "--ttl is below the limit of %v, which leaves no time to renew.", shortestRunTTL)
	}
	switch _, err = exec.LookPath(args[0]); {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		err = &exitError{statusNoCommand, err}
	case err != nil:
		err = &exitError{statusCannotRun, err}
	}
	return r, asked.TTL, err
}

func (a *app) runOn(ctx context.Context, dibs *client.Client, l lease, host launch.Host, args []string, signals <-chan os.Signal) error {
	if time.Now().After(l.renewAt()) { // it has queued, so how much is left is not known
		l = l.refreshed(ctx, dibs)
	}
	command, err := a.confined(l.claim, host, args)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	if command.Deadline = l.deadline(); l.err != nil && !time.Now().Before(command.Deadline.Terminate) {
		return &exitError{statusLeaseLost, l.err}
	}
	job, err := supervise.Start(command)
	if err != nil {
		return err
	}
	return a.attend(context.WithoutCancel(ctx), dibs, l, job, signals)
}

// confined is the command, kept to the one allocation of a claim.
func (a *app) confined(c claims.Claim, host launch.Host, args []string) (supervise.Command, error) {
	allocation := c.Parts()[0].Allocation
	process, problems := launch.OnHost(allocation, host)
	if len(problems) > 0 {
		return supervise.Command{}, api.Errorf(api.Invalid, problems[0].Summary, "%s", hint.CommandLine.Problem(problems[0]))
	}
	for _, warning := range process.Warnings {
		a.warn(warning)
	}
	encoded, err := json.Marshal(allocation)
	env := append(os.Environ(), "DIBS_ALLOCATION="+string(encoded), "DIBS_RESERVATION_ID="+c.ID)
	for _, variable := range process.Env {
		env = append(env, variable.String())
	}
	return supervise.Command{
		Args: args, Env: env, Stdin: a.Stdin, Stdout: a.Stdout, Stderr: a.Stderr,
		Cores: allocation.Cores, Warn: a.warn, GuardArgs: []string{guardName},
	}, err
}

// attend passes signals and the lease's end on to a command until it has ended.
func (a *app) attend(ctx context.Context, dibs *client.Client, l lease, job *supervise.Job, signals <-chan os.Signal) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	news, ended := make(chan lease), make(chan error)
	go l.keep(ctx, dibs, news)
	var outcome supervise.Outcome
	go func() {
		var err error
		outcome, err = job.Wait()
		ended <- err
	}()
	for {
		select {
		case s := <-signals:
			job.Forward(s)
		case latest := <-news:
			job.SetDeadline(latest.deadline())
			if latest.err != nil && l.err == nil && !latest.lost {
				a.warn(fmt.Sprintf("The lease was not renewed. Unless a later try succeeds, the command is stopped at %s. %s", output.Time(latest.deadline().Terminate), describe(latest.err)))
			}
			l = latest
		case err := <-ended:
			return cmp.Or(err, exitOf(outcome, l))
		}
	}
}

func exitOf(outcome supervise.Outcome, l lease) error {
	switch {
	case outcome.NotStarted != "":
		return &exitError{statusCannotRun, errors.New(outcome.NotStarted)}
	case outcome.Overdue && l.lost:
		return &exitError{statusLeaseLost, l.err}
	case outcome.Overdue:
		why := cmp.Or(l.err, errors.New("No renewal was answered in time. A longer --ttl outlasts a longer pause or outage."))
		return &exitError{statusLeaseLost, errors.New("The command was stopped before its lease ran out.\n" + describe(why))}
	default:
		return &exitError{status: outcome.Status}
	}
}

// warn names dibs, since the command writes to the same standard error.
func (a *app) warn(text string) { a.notef("dibs: %s", text) }
