package webhook

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/stored"
)

const (
	// eventsPerRead is how many events one query reads.
	eventsPerRead = 500
	// saveDeliveredAfter is how often progress is saved while events go out one after another. A server that is
	// killed leaves the events of at most that long to be sent again.
	saveDeliveredAfter = time.Second
	// saveFilteredAfter is how often progress is saved if it only passes events that the webhook does not get.
	saveFilteredAfter = 10 * time.Second
	// saveTimeout bounds a save, which goes on even if the server is stopping.
	saveTimeout = 15 * time.Second
)

// errSuperseded stops a sender whose webhook has been edited, deleted or taken by another server.
var errSuperseded = errors.New("the webhook has a newer generation")

// sender posts the events of one generation of one webhook. Only one goroutine uses it at a time.
type sender struct {
	db         *store.Store
	log        *slog.Logger
	target     Target
	filter     demand.EventFilter
	project    string
	generation int64

	progress store.WebhookProgress
	// saved is the progress that the database has had since savedAt.
	saved   store.WebhookProgress
	savedAt time.Time
}

func newSender(ctx context.Context, db *store.Store, row store.Webhook, log *slog.Logger) (*sender, error) {
	record, found, err := db.Get(ctx, row.ID)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, errSuperseded
	}
	object, err := stored.Decode[api.Webhook](record)
	if err != nil {
		return nil, fmt.Errorf("reading the webhook %q: %w", record.Name, err)
	}
	filter, _ := demand.ParseWebhook(object, nil) // An entry that this version does not know picks nothing.
	log = log.With("webhook", object.Name, "receiver", object.Receiver)
	if row.Progress.Paused != "" {
		log.Warn("webhook is paused until dibs webhook resume", "cause", row.Progress.Paused)
	}
	return &sender{
		db:         db,
		log:        log,
		target:     NewTarget(object, row, db.Identity()),
		filter:     filter,
		project:    record.Project,
		generation: row.Generation,
		progress:   row.Progress,
		saved:      row.Progress,
		savedAt:    time.Now(),
	}, nil
}

// agreesWith reports whether the database is as the sender has left it, given the last revision in the log. One that
// was restored to an earlier state is not, although it may have the same generation.
func (s *sender) agreesWith(row store.Webhook, lastRevision int64) bool {
	return row.Progress.Revision == s.saved.Revision && row.Progress.Paused == s.saved.Paused &&
		s.progress.Revision <= lastRevision
}

// hasWork reports whether there is anything to post or to save, given the last revision in the log.
func (s *sender) hasWork(lastRevision int64, now time.Time) bool {
	return s.mustSave() || (s.progress.Revision < lastRevision && isDue(s.progress, now))
}

// run posts events until it has caught up, an attempt fails or the context ends. Then it saves its progress.
func (s *sender) run(ctx context.Context) error {
	err := s.catchUp(ctx)
	if ctx.Err() != nil {
		err = nil
	}
	if errors.Is(err, errSuperseded) || !s.mustSave() {
		return err
	}
	return errors.Join(err, s.save(ctx))
}

func (s *sender) catchUp(ctx context.Context) error {
	now, err := realTime(ctx, s.db)
	if err != nil || !isDue(s.progress, now) {
		return err
	}
	for {
		rest := store.EventRange{After: s.progress.Revision, Before: math.MaxInt64, Limit: eventsPerRead}
		events, err := s.db.Events(ctx, rest)
		if err != nil {
			return err
		}
		for _, next := range events {
			if err := s.handle(ctx, next.Event); err != nil || s.progress.Revision < next.Event.Revision {
				return err
			}
		}
		if len(events) < eventsPerRead {
			return nil
		}
	}
}

// handle moves the progress on to an event, or else records the failure that keeps it from there.
func (s *sender) handle(ctx context.Context, event store.Event) error {
	before := event.Revision - 1
	if s.progress.Revision < before { // Revisions have no gaps, but for the events that have been pruned.
		if err := s.skipPruned(ctx, before); err != nil || s.progress.Revision < before {
			return err
		}
	}
	if !s.wants(event) {
		s.progress = afterPassing(s.progress, event.Revision)
		return nil
	}
	if err := s.deliver(ctx, event); err != nil || time.Since(s.savedAt) < saveDeliveredAfter {
		return err
	}
	return s.save(ctx)
}

func (s *sender) wants(event store.Event) bool {
	inProject := s.project == "" || s.project == event.Record.ProjectName()
	return inProject && s.filter.Picks(event.Record.Kind, event.Action)
}

// deliver makes one attempt at an event. If the receiver has rejected it for too long, the event is skipped, but
// only once the receiver has accepted a notice of that. So a receiver that rejects everything loses nothing.
func (s *sender) deliver(ctx context.Context, event store.Event) error {
	m, err := s.messageOf(ctx, event)
	if err != nil {
		return err
	}
	result, now, err := s.attempt(ctx, m)
	if err != nil {
		return err
	}
	if result.accepted() {
		s.noteDelivery(event.Revision, now)
		return nil
	}
	s.noteFailure(result, now)
	if !maySkip(s.progress, result, now) {
		return nil
	}
	why := fmt.Sprintf("the receiver rejected it %d times, last with the status %d",
		s.progress.Rejections, result.status)
	_, err = s.skip(ctx, event.Revision, why, now)
	return err
}

// skipPruned gives up on the events up to a revision, which the log no longer has.
func (s *sender) skipPruned(ctx context.Context, revision int64) error {
	now, err := realTime(ctx, s.db)
	if err != nil {
		return err
	}
	result, err := s.skip(ctx, revision, "the event log no longer goes back that far", now)
	if err == nil && !result.accepted() {
		s.noteFailure(result, now)
	}
	return err
}

// skip posts a notice that the events up to a revision are skipped, and skips them if the receiver accepts it.
func (s *sender) skip(ctx context.Context, revision int64, why string, now time.Time) (outcome, error) {
	first := s.progress.Revision + 1
	notice, err := s.target.skippedMessage(first, revision, why, now)
	if err != nil {
		return outcome{}, err
	}
	result, now, err := s.attempt(ctx, notice)
	if err == nil && result.accepted() {
		s.progress = afterSkip(s.progress, revision, now)
		s.log.Error("webhook skipped events", "first_revision", first, "revision", revision, "because", why)
	}
	return result, err
}

// attempt posts a message, and reads the clock after that. A post that the context cut off is an error, and no
// failure of the receiver.
func (s *sender) attempt(ctx context.Context, m message) (outcome, time.Time, error) {
	result := s.target.post(ctx, m)
	if !result.accepted() && ctx.Err() != nil {
		return result, time.Time{}, ctx.Err()
	}
	now, err := realTime(context.WithoutCancel(ctx), s.db)
	return result, now, err
}

func (s *sender) messageOf(ctx context.Context, event store.Event) (message, error) {
	bodies, err := s.db.Bodies(ctx, []int64{event.Record.BodyID})
	if err != nil {
		return message{}, err
	}
	event.Record.Body = bodies[event.Record.BodyID]
	shown, err := stored.ShowEvent(event)
	if err != nil {
		return message{}, err
	}
	return s.target.eventMessage(eventID(s.target.ID, event), shown)
}

func (s *sender) noteDelivery(revision int64, now time.Time) {
	if s.progress.Attempts > 0 {
		s.log.Info("webhook works again", "revision", revision, "failed_attempts", s.progress.Attempts)
	}
	s.log.Debug("webhook delivered", "revision", revision)
	s.progress = afterDelivery(s.progress, revision, now)
}

func (s *sender) noteFailure(failed outcome, now time.Time) {
	s.progress = afterFailure(s.progress, failed, now)
	log := s.log.With("revision", s.progress.Revision+1, "attempts", s.progress.Attempts, "error", failed.failure)
	if s.progress.Paused != "" {
		log.Error("webhook paused")
		return
	}
	log.Warn("webhook failed", "next_attempt_at", s.progress.RetryAt)
}

// mustSave reports whether the progress has changed. If only its revision has, it need not be saved so often.
func (s *sender) mustSave() bool {
	butForRevision := s.progress
	butForRevision.Revision = s.saved.Revision
	if butForRevision != s.saved {
		return true
	}
	return s.progress != s.saved && time.Since(s.savedAt) >= saveFilteredAfter
}

func (s *sender) save(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
	defer cancel()
	isCurrent, err := s.db.SaveProgress(ctx, s.target.ID, s.generation, s.progress)
	if err != nil {
		return err
	}
	if !isCurrent {
		return errSuperseded
	}
	s.saved = s.progress
	s.savedAt = time.Now()
	return nil
}

// realTime is the time on the database's clock, which all servers share. Unlike the ledger's, it never stands still.
func realTime(ctx context.Context, db *store.Store) (time.Time, error) {
	head, err := db.HeadNow(ctx)
	return head.RealTime(), err
}
