// Package janitor runs a command on each instance of a type that awaits cleaning, and reports the result to dibs.
//
// A janitor takes a short lease on an instance before it starts the command, and renews the lease while the command
// runs. dibs gives that lease to one janitor at a time. Package supervise ends the command before the lease can run
// out, even if the janitor is suspended or killed, so no two commands ever clean one instance at once.
//
// Only the command's own result makes an instance ready or marks it down. In every other case the instance
// still awaits cleaning, and the next janitor starts again.
package janitor

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// maxPollInterval is the longest that an idle janitor takes to notice work.
const maxPollInterval = 2 * time.Second

// Janitor cleans the instances of one type.
type Janitor struct {
	Dibs *client.Client
	// Type is the name of the resource type.
	Type string

	Command []string
	// Env is the environment that the command's own starts from.
	Env            []string
	Stdout, Stderr io.Writer

	// Parallel is how many instances are cleaned at once.
	Parallel int
	// Lease is how long an instance stays this janitor's after each renewal.
	Lease time.Duration
	// Timeout is how long the command may take for one instance. With 0, there is no limit.
	Timeout time.Duration

	// Log prints a line for the user, and Report is given each instance that has been made ready or marked down.
	// Both must be safe for concurrent use.
	Log    func(text string)
	Report func(api.ResourceInstance)
}

// CheckAllowed fails unless the client may clean, so that a wrong token shows before there is any work.
// It gives back an instance that does not exist, which changes nothing. dibs checks the role first.
func (j *Janitor) CheckAllowed(ctx context.Context) error {
	_, err := j.Dibs.Clean(ctx, uuid.NewString(), api.CleanRequest{Janitor: uuid.NewString(), TTL: giveBackTTL})
	if api.HasCode(err, api.NotFound) {
		return nil
	}
	return err
}

// RunOnce cleans what awaits cleaning now. It fails if an instance that it took up was not cleaned.
func (j *Janitor) RunOnce(ctx context.Context) error {
	waiting, err := j.waiting(ctx)
	if err != nil {
		return err
	}
	if len(waiting) == 0 {
		j.Log("No instance of the type " + spell.Quote(j.Type) + " waits for a janitor.")
	}
	workers := j.newPool(ctx)
	for _, instance := range waiting {
		workers.start(instance)
	}
	failed, err := workers.wait()
	switch {
	case err != nil:
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case failed > 0:
		return errors.New(spell.Count(failed, "instance") + " could not be cleaned.")
	default:
		return nil
	}
}

// Run cleans until ctx ends, which is no error. It outlasts any outage of dibs.
func (j *Janitor) Run(ctx context.Context) error {
	j.Log("Cleaning the instances of the type " + spell.Quote(j.Type) + " as their holders leave.")
	workers := j.newPool(ctx)
	inOutage := false
	for workers.awaitRoom() {
		waiting, err := j.waiting(workers.ctx)
		switch {
		case workers.ctx.Err() != nil:
		case err != nil && !client.IsOutage(err):
			workers.abort(err)
		case err != nil && !inOutage:
			j.Log("dibs does not answer, so no new work is begun. Still trying. " + output.Error(err))
		case err == nil && inOutage:
			j.Log("dibs answers again.")
		}
		inOutage = err != nil
		for _, instance := range waiting {
			workers.start(instance)
		}
		sleep(workers.ctx, min(j.renewalInterval(), maxPollInterval))
	}
	_, err := workers.wait()
	return err
}

// waiting lists the instances that await cleaning and that no janitor is at work on, the longest waiting first.
// While none awaits cleaning, this is one request that reads no record.
func (j *Janitor) waiting(ctx context.Context) ([]api.ResourceInstance, error) {
	query := api.Query{Status: string(api.Uncleaned), Filter: api.Filter{Type: j.Type}}
	instances, err := client.List[api.ResourceInstance](ctx, j.Dibs, query)
	if err != nil {
		return nil, err
	}
	// An instance may have been cleaned while the list was read.
	instances = slices.DeleteFunc(instances, func(i api.ResourceInstance) bool { return i.Cleaning == nil })
	if slices.ContainsFunc(instances, func(i api.ResourceInstance) bool { return i.Cleaning.Janitor != nil }) {
		// Only the database's clock says whether a janitor's lease has run out.
		status, err := j.Dibs.Status(ctx)
		if err != nil {
			return nil, err
		}
		instances = slices.DeleteFunc(instances, func(i api.ResourceInstance) bool {
			return i.Cleaning.Janitor.WorksAt(status.Now)
		})
	}
	slices.SortStableFunc(instances, func(a, b api.ResourceInstance) int {
		return a.Cleaning.Since.Compare(b.Cleaning.Since)
	})
	return instances, nil
}

// sleep returns after the given time, or when ctx ends.
func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}
