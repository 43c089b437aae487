package service

import (
	"context"
	"runtime/debug"
	"sync"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// mostPerCommit bounds how many waiting writes share one commit, and so how
// long other processes wait for the lock.
const mostPerCommit = 128

// commitTimeout gives up on a database that has gone silent. It is longer than
// the wait for the database's lock.
const commitTimeout = time.Minute

// txn is what a write decides on: the database under its lock, and the replica
// caught up with it.
type txn struct {
	view
	db     store.Reader
	writer *store.Tx
}

// write is one request to change something.
type write struct {
	call Call
	// fingerprint tells a repeat of this request from another with the same key.
	fingerprint string
	// decide says what to change, and changes nothing itself. An event with no action is no change.
	decide func(context.Context, txn) (store.Event, error)
	// abandoned reports whether the caller has stopped waiting.
	abandoned func() error

	event store.Event
	err   error
	done  chan struct{}
}

// writeQueue lets writes that arrive during a commit share the next one. There
// is no background writer: whichever caller gets the turn commits for the rest.
type writeQueue struct {
	turn    chan struct{}
	mu      sync.Mutex
	waiting []*write
}

func newWriteQueue() writeQueue { return writeQueue{turn: make(chan struct{}, 1)} }

func (q *writeQueue) push(w *write) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, w)
}

func (q *writeQueue) take() []*write {
	q.mu.Lock()
	defer q.mu.Unlock()
	batch := q.waiting[:min(len(q.waiting), mostPerCommit)]
	q.waiting = append([]*write(nil), q.waiting[len(batch):]...)
	return batch
}

// submit carries out a write, and returns its event once that is durable.
func (s *Service) submit(ctx context.Context, w write) (store.Event, error) {
	w.abandoned, w.done = ctx.Err, make(chan struct{})
	s.writes.push(&w)
	for !w.settled() {
		select {
		case <-w.done:
		case s.writes.turn <- struct{}{}:
			if !w.settled() {
				s.commitWaiting(ctx)
			}
			<-s.writes.turn
		}
	}
	return w.event, w.err
}

func (w *write) settled() bool {
	select {
	case <-w.done:
		return true
	default:
		return false
	}
}

// commitWaiting settles the writes that are waiting once it has the lock.
func (s *Service) commitWaiting(ctx context.Context) {
	// The commit is for others too, so it outlives this caller's patience.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	tx, err := s.begin(ctx)
	batch := s.writes.take()
	if err == nil {
		err = s.commit(ctx, tx, batch)
	}
	for _, w := range batch {
		if err != nil { // even a refusal may rest on a change that is now lost
			w.err = err
		}
		close(w.done)
	}
}

// begin loads the fleet before it takes the lock, so that others need not wait for that.
func (s *Service) begin(ctx context.Context) (tx *store.Tx, err error) {
	defer func() { err = withFault(err, recover()) }()
	s.mu.Lock()
	loaded := s.replica.fleet != nil
	s.mu.Unlock()
	if !loaded {
		if err := s.peek(ctx, func(view) error { return nil }); err != nil {
			return nil, err
		}
	}
	return s.store.Begin(ctx)
}

func (s *Service) commit(ctx context.Context, tx *store.Tx, batch []*write) (err error) {
	defer tx.Rollback()
	s.mu.Lock()
	defer s.unlock()
	defer func() {
		if err = withFault(err, recover()); err != nil {
			s.replica = replica{}
		}
	}()
	if err := s.catchUp(ctx, tx.Reader, tx.Current()); err != nil {
		return err
	}
	deciding := txn{view: view{&s.replica, tx.Current().Clock}, db: tx.Reader, writer: tx}
	if err := deciding.keepAppointments(ctx); err != nil {
		return err
	}
	if err := deciding.decideAll(ctx, batch); err != nil {
		return err
	}
	s.replica.stamp = tx.Current().Stamp
	return tx.Commit(ctx)
}

// withFault turns a panic into an error, which would otherwise strand every waiting write.
func withFault(err error, fault any) error {
	if fault == nil {
		return err
	}
	return api.Errorf(api.Internal, "Fault in dibs", "Nothing was changed. Please report this: %v\n%s", fault, debug.Stack())
}

// decideAll settles each write in turn. Its own error dooms them all.
func (tx txn) decideAll(ctx context.Context, batch []*write) error {
	earlier, err := tx.db.EventsByKey(ctx, keysOf(batch))
	if err != nil {
		return err
	}
	for _, w := range batch {
		if first, repeated := earlier[w.call.IdempotencyKey]; repeated {
			w.event, w.err = first, tx.checkRepeat(ctx, w, first)
			continue
		}
		if w.err = w.abandoned(); w.err != nil {
			continue
		}
		w.event, w.err = w.decide(ctx, tx)
		if err := tx.writer.Err(); err != nil {
			return err
		} else if w.err != nil {
			continue
		}
		if err := tx.carryOut(ctx, w); err != nil {
			return err
		}
		if w.call.IdempotencyKey != "" {
			earlier[w.call.IdempotencyKey] = w.event
		}
	}
	return nil
}

func (tx txn) carryOut(ctx context.Context, w *write) (err error) {
	w.event.Actor, w.event.IdempotencyKey, w.event.Fingerprint = w.call.Actor, w.call.IdempotencyKey, w.fingerprint
	if w.event.Action != "" {
		w.event, err = tx.record(w.event)
	}
	if err != nil || !makesRoom(w.event) {
		return err
	}
	return tx.serveQueue(ctx)
}

func keysOf(batch []*write) []string {
	var keys []string
	for _, w := range batch {
		if w.call.IdempotencyKey != "" {
			keys = append(keys, w.call.IdempotencyKey)
		}
	}
	return keys
}

// checkRepeat says why a write may not be answered with the event that has its key.
func (tx txn) checkRepeat(ctx context.Context, w *write, first store.Event) error {
	if first.Fingerprint != w.fingerprint || first.Actor != w.call.Actor {
		return api.Errorf(api.Conflict, "Idempotency key reused", "Another request has used this %s. Send a new random key with each write.", api.HeaderIdempotencyKey)
	}
	if first.Action != store.Created || !first.Kind.IsClaim() {
		return nil
	}
	// The first answer would be taken for a grant of hardware that may be another's by now.
	claim, found, err := tx.db.Get(ctx, first.Kind, first.ID)
	if err != nil || found && !claim.Expired() {
		return err
	}
	return api.Errorf(api.Conflict, "Claim has ended", "This %s made the %s (id %s), which has ended since and holds nothing. To ask again, send a new key.",
		api.HeaderIdempotencyKey, describe(first.Record), first.ID)
}
