package cli

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/janitor"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/job"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const (
	defaultJanitorLease = "1m"
	// minJanitorTime is the shortest --lease and --timeout. Less leaves no time to renew, or to start a command.
	minJanitorTime = time.Second
)

type janitorFlags struct {
	resourceType string
	once         bool
	parallel     int
	lease        *string
	timeout      *string
}

func (a *app) janitorCommand() *cobra.Command {
	f := janitorFlags{lease: new(defaultJanitorLease)}
	cmd := &cobra.Command{
		Use:   "janitor --type TYPE [flags] -- COMMAND [ARGUMENT...]",
		Short: "Clean instances between one holder and the next",
		Long: `Run a command for each instance of a type that awaits cleaning, the longest waiting first.
If the command exits with 0, the instance is ready. Any other end marks it down. The janitor runs until it is
interrupted, and needs an administrator's rights.

The command gets DIBS_INSTANCE, DIBS_INSTANCE_TYPE, a DIBS_ATTRIBUTE_NAME for each attribute, and all attributes as
JSON in DIBS_ATTRIBUTES. It gets no standard input, and no DIBS_TOKEN, DIBS_ADMIN_TOKEN or DIBS_DATABASE.

Several janitors never clean one instance at once. If a janitor is interrupted or killed, or cannot renew its lease,
its command is stopped and the instance still awaits cleaning. So the command must be safe to run again.

With --json, each instance that is made ready or marked down is printed, and the command writes to standard error.`,
		Example: `  dibs janitor --type board -- ./reflash.sh
  dibs janitor --type board --parallel 4 --timeout 10m -- sh -c 'reflash --port "$DIBS_ATTRIBUTE_PORT"'
  dibs janitor --type board --once -- ./reflash.sh`,
		RunE: func(cmd *cobra.Command, command []string) error {
			err := a.runJanitor(cmd, f, command)
			if exit, hasStatus := errors.AsType[*job.ExitError](err); hasStatus {
				return &exitError{exit.Status, exit.Cause}
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.resourceType, "type", "", "the resource type, which must have needs_cleaning")
	flags.BoolVar(&f.once, "once", false,
		"clean what awaits cleaning now, and exit; the status is 1 if any was not cleaned")
	flags.IntVar(&f.parallel, "parallel", 1, "how many instances to clean at once")
	optionalFlag(cmd, &f.timeout, "timeout", "duration",
		"stop the command after this long, and mark the instance down (default no limit)")
	optionalFlag(cmd, &f.lease, "lease", "duration",
		"the lease that is kept renewed: how long the instance of a killed janitor waits for another")
	flags.SetInterspersed(false)
	return cmd
}

func (a *app) runJanitor(cmd *cobra.Command, f janitorFlags, command []string) error {
	ctx := cmd.Context()
	j, err := f.janitor(cmd, command)
	if err != nil {
		return err
	}
	if err := job.CheckProgram(command[0]); err != nil {
		return err
	}
	connection, err := a.connect()
	if err != nil {
		return err
	}
	j.Dibs = connection.Client
	j.Type, err = a.findTypeToClean(ctx, f.resourceType)
	if err != nil {
		return err
	}
	if err := j.CheckAllowed(ctx); err != nil {
		return err
	}
	a.connectOutput(j)
	if f.once {
		return j.RunOnce(ctx)
	}
	return j.Run(ctx)
}

// janitor checks all that can be checked without a database.
func (f janitorFlags) janitor(cmd *cobra.Command, command []string) (*janitor.Janitor, error) {
	switch {
	case len(command) == 0:
		return nil, usageError(cmd, "Give the command that cleans an instance, after --.")
	case f.resourceType == "":
		return nil, usageError(cmd, "Give --type before the command, to say which instances it cleans.")
	case f.parallel < 1:
		return nil, usageError(cmd, "--parallel must be at least 1.")
	}
	lease, err := janitorTime(cmd, "lease", f.lease)
	if err != nil {
		return nil, err
	}
	if lease > api.MaxJanitorLease {
		return nil, usageError(cmd, "--lease is above the limit of %s. It is renewed, so the command may take longer.",
			spell.Duration(api.MaxJanitorLease))
	}
	timeout, err := janitorTime(cmd, "timeout", f.timeout)
	if err != nil {
		return nil, err
	}
	return &janitor.Janitor{
		Command: command, Env: os.Environ(), Parallel: f.parallel, Lease: lease, Timeout: timeout,
	}, nil
}

// janitorTime reads the value of a flag that takes a duration. It is 0 if the flag has no value.
func janitorTime(cmd *cobra.Command, flag string, text *string) (time.Duration, error) {
	if text == nil {
		return 0, nil
	}
	length, problems := demand.Duration(api.Root.Field(flag), *text)
	if err := problems.Err(); err != nil {
		return 0, err
	}
	if length < minJanitorTime {
		return 0, usageError(cmd, "--%s is below the limit of %v.", flag, minJanitorTime)
	}
	return length, nil
}

// findTypeToClean returns the name of a resource type that needs cleaning.
func (a *app) findTypeToClean(ctx context.Context, nameOrID string) (string, error) {
	found, err := findOrSuggest(ctx, a.connection.Client, nameOrID, func(t api.ResourceType) string { return t.Name })
	if err != nil {
		return "", err
	}
	if !ptr.Deref(found.NeedsCleaning, false) {
		return "", api.Errorf(api.Invalid, "Type needs no cleaning",
			"No instance of the resource type %s ever awaits cleaning. Set needs_cleaning = true on the type.",
			spell.Quote(found.Name))
	}
	return found.Name, nil
}

// connectOutput says where a janitor and its commands write. With --json, standard output is kept for the instances.
func (a *app) connectOutput(j *janitor.Janitor) {
	j.Stdout, j.Stderr = a.Stdout, a.Stderr
	if a.json {
		j.Stdout = a.Stderr
	}
	var printing sync.Mutex
	j.Log = func(text string) {
		printing.Lock()
		defer printing.Unlock()
		a.notef("dibs: %s", text) // the command writes to the same standard error
	}
	j.Report = func(instance api.ResourceInstance) {
		printing.Lock()
		defer printing.Unlock()
		if a.json {
			_ = output.WriteJSON(a.Stdout, instance) // the cleaning goes on although nobody reads this
		}
	}
}
