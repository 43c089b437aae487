// Package webhook posts the event log to the receivers of webhooks, as the Standard Webhooks specification says.
//
// The event log is the queue, so a write does nothing for a webhook and never waits for one. Each webhook has a
// row in the database with the revision that it has come to, and with its failures and the time of its next attempt.
// That row is saved after an event has been accepted, so delivery is at least once. One event is posted at a time,
// so it is in order.
//
// A server holds a webhook by a lease in that row, and another takes over when the lease ends. Each webhook that has
// work gets a goroutine of its own, so a slow receiver delays no other.
//
// No log line or error has a secret, the path or the query of a URL, or anything that a receiver wrote.
package webhook

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

const (
	// pollInterval is how often a server looks for new events, and for webhooks that nobody holds.
	pollInterval = 500 * time.Millisecond
	// leaseLength is how long the webhooks of a killed server wait for another. A lease is renewed after
	// renewAfter, which leaves time for more tries.
	leaseLength, renewAfter = 10 * time.Second, 4 * time.Second
)

// Dispatcher is one server's part in sending webhooks. Only one goroutine may call its methods.
type Dispatcher struct {
	db  *store.Store
	log *slog.Logger
	// holder names this server in its leases.
	holder string
	// workers has one for each webhook that this server holds, by its id.
	workers map[string]*worker
	running sync.WaitGroup
	// hasWebhooks tells whether the database had any at the last step.
	hasWebhooks atomic.Bool
}

// worker runs a sender in the background whenever that has work.
type worker struct {
	sender *sender
	// busy is set while a goroutine uses the sender. cancel ends that goroutine.
	busy   atomic.Bool
	cancel context.CancelFunc
	// failing is set while the sender's runs end in errors, of which only the first is logged.
	failing bool
}

// NewDispatcher sends the webhooks of a store, which stays the caller's to close.
func NewDispatcher(db *store.Store, log *slog.Logger) *Dispatcher {
	return &Dispatcher{db: db, log: log, holder: rand.Text(), workers: map[string]*worker{}}
}

// Run sends webhooks until the context ends, and then leaves them to other servers.
//
// While there are any, it also calls recordDue, which must write the events that time alone has caused.
// On an idle server, nothing else would.
func (d *Dispatcher) Run(ctx context.Context, recordDue func(context.Context) error) {
	var clock sync.WaitGroup
	clock.Go(func() { // That may take long, and must not delay the renewal of a lease.
		d.repeat(ctx, "cannot record what is due", func(ctx context.Context) error {
			if !d.hasWebhooks.Load() {
				return nil
			}
			return recordDue(ctx)
		})
	})
	d.repeat(ctx, "cannot send webhooks", d.Step)
	clock.Wait()
	if err := d.Release(context.WithoutCancel(ctx)); err != nil {
		d.log.Warn("cannot hand over webhooks", "error", err)
	}
}

// repeat calls a function at each poll until the context ends. It logs only the first of a run of errors.
func (d *Dispatcher) repeat(ctx context.Context, failure string, call func(context.Context) error) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	failing := false
	for ctx.Err() == nil {
		err := call(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			d.log.Warn(failure, "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

// Step takes and renews leases, and starts to post whatever is due. It does not wait for any receiver.
func (d *Dispatcher) Step(ctx context.Context) error {
	rows, err := d.db.Webhooks(ctx)
	if err != nil {
		return err
	}
	d.hasWebhooks.Store(len(rows) > 0)
	if len(rows) == 0 {
		d.stopAllBut(nil)
		return nil
	}
	head, err := d.db.HeadNow(ctx)
	if err != nil {
		return err
	}
	held, err := d.hold(ctx, rows, head.RealTime())
	if err != nil {
		return err
	}
	d.stopAllBut(held)
	var failures []error
	for _, row := range held {
		failures = append(failures, d.startIfDue(ctx, row, head))
	}
	return errors.Join(failures...)
}

// hold returns the webhooks that this server holds. It writes only if there is a lease to take or to renew.
func (d *Dispatcher) hold(ctx context.Context, rows []store.Webhook, now time.Time) ([]store.Webhook, error) {
	var held []store.Webhook
	for _, row := range rows {
		isOwn := row.Holder == d.holder
		if !IsHeld(row, now) || (isOwn && row.HeldUntil.Sub(now) <= leaseLength-renewAfter) {
			return d.db.HoldWebhooks(ctx, d.holder, now, leaseLength)
		}
		if isOwn {
			held = append(held, row)
		}
	}
	return held, nil
}

// stopAllBut stops the workers of all but these generations of these webhooks, and forgets those that have stopped.
func (d *Dispatcher) stopAllBut(held []store.Webhook) {
	for id, w := range d.workers {
		isCurrent := func(row store.Webhook) bool { return row.ID == id && row.Generation == w.sender.generation }
		switch {
		case slices.ContainsFunc(held, isCurrent):
		case w.busy.Load():
			w.cancel()
		default:
			delete(d.workers, id)
		}
	}
}

// startIfDue runs a webhook's sender in the background, unless it is running or has nothing to do.
func (d *Dispatcher) startIfDue(ctx context.Context, row store.Webhook, head store.Head) error {
	w := d.workers[row.ID]
	if w == nil {
		s, err := newSender(ctx, d.db, row, d.log)
		if errors.Is(err, errSuperseded) {
			return nil
		}
		if err != nil {
			return err
		}
		w = &worker{sender: s}
		d.workers[row.ID] = w
	}
	if w.busy.Load() || w.sender.generation != row.Generation {
		return nil
	}
	if !w.sender.agreesWith(row, head.Revision) {
		// The row may also be older than the sender's last save, so the next step reads it again for a new sender.
		delete(d.workers, row.ID)
		return nil
	}
	if w.sender.hasWork(head.Revision, head.RealTime()) {
		d.start(ctx, w)
	}
	return nil
}

// start runs a worker's sender once, in the background.
func (d *Dispatcher) start(ctx context.Context, w *worker) {
	ctx, cancel := context.WithCancel(ctx)
	w.cancel = cancel
	w.busy.Store(true)
	d.running.Go(func() {
		defer w.busy.Store(false)
		defer cancel()
		err := w.sender.run(ctx)
		failed := err != nil && !errors.Is(err, errSuperseded)
		if failed && !w.failing {
			w.sender.log.Warn("cannot read or save the progress of a webhook", "error", err)
		}
		w.failing = failed
	})
}

// Wait waits for the posts that [Dispatcher.Step] has started.
func (d *Dispatcher) Wait() { d.running.Wait() }

// Release stops posting and ends this server's leases, so that another need not wait for them to run out.
func (d *Dispatcher) Release(ctx context.Context) error {
	d.stopAllBut(nil)
	d.Wait()
	clear(d.workers)
	if !d.hasWebhooks.Load() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, saveTimeout)
	defer cancel()
	return d.db.ReleaseWebhooks(ctx, d.holder)
}
