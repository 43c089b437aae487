package store

import (
	"context"
	"strconv"
	"time"
)

// Changes to the table of webhooks make no events.

// PauseCause says why nothing is sent to a webhook. It is empty for one that is not paused.
type PauseCause string

// The causes of a pause.
const (
	PausedAsGone     PauseCause = "gone"     // The receiver answered 410 Gone.
	PausedForRestore PauseCause = "restored" // The database was restored from a backup.
)

// Webhook is what is stored of a webhook beside its object.
type Webhook struct {
	ID          string
	URL, Secret string
	// Holder is the server that sends the webhook's events until HeldUntil, or empty.
	Holder    string
	HeldUntil time.Time
	// Generation grows with each edit and each change of holder. Progress is saved only under the current one.
	Generation int64
	Progress   WebhookProgress
}

// WebhookProgress is how far the delivery to a webhook has come.
type WebhookProgress struct {
	// Revision is that of the last event that needs no more work.
	Revision int64
	Paused   PauseCause

	Delivered   int64
	DeliveredAt time.Time

	// Attempts counts the failures to deliver the next event, and Rejections those that the event may have caused.
	Attempts, Rejections int64
	FailingSince         time.Time
	LastError            string
	RetryAt              time.Time

	Skipped         int64
	SkippedRevision int64
	SkippedAt       time.Time
}

const (
	progressColumns = "revision, paused, delivered, delivered_at, attempts, rejections, failing_since, " +
		"last_error, retry_at, skipped, skipped_revision, skipped_at"
	webhookColumns = "id, url, secret, holder, held_until, generation, " + progressColumns

	deleteWebhook = "DELETE FROM webhooks WHERE id = $1"
	// startAfresh has the holder read the webhook again, and try its next event at once.
	startAfresh = "generation = generation + 1, retry_at = NULL, rejections = 0"
)

func (p *WebhookProgress) fields() []any {
	return []any{
		&p.Revision, (*string)(&p.Paused), &p.Delivered, (*micros)(&p.DeliveredAt),
		&p.Attempts, &p.Rejections, (*micros)(&p.FailingSince), &p.LastError, (*micros)(&p.RetryAt),
		&p.Skipped, &p.SkippedRevision, (*micros)(&p.SkippedAt),
	}
}

func (w *Webhook) fields() []any {
	own := []any{&w.ID, &w.URL, &w.Secret, &w.Holder, (*micros)(&w.HeldUntil), &w.Generation}
	return append(own, w.Progress.fields()...)
}

// Webhooks reads every webhook, oldest first.
func (r Reader) Webhooks(ctx context.Context) ([]Webhook, error) {
	return collect(ctx, r, (*Webhook).fields, "SELECT "+webhookColumns+" FROM webhooks ORDER BY id")
}

// AddWebhook stores the URL and the secret of a webhook whose creation is the transaction's next event.
// The webhook gets the events that follow that one.
func (tx *Tx) AddWebhook(id, url, secret string) {
	const query = "INSERT INTO webhooks (id, url, secret, revision) VALUES ($1, $2, $3, $4)"
	tx.queue(id, statement{query, []any{id, url, secret, tx.head.Revision + 1}})
}

// EditWebhook changes the URL and the secret of a webhook, unless they are empty. A new URL ends a pause.
func (tx *Tx) EditWebhook(id, url, secret string) {
	const query = "UPDATE webhooks SET " + startAfresh + `,
		paused = CASE WHEN $2 = '' OR $2 = url THEN paused ELSE '' END,
		url = COALESCE(NULLIF($2, ''), url),
		secret = COALESCE(NULLIF($3, ''), secret)
		WHERE id = $1`
	tx.queue(id, statement{query, []any{id, url, secret}})
}

// ResumeWebhook ends a webhook's pause, and its wait for the next attempt.
func (tx *Tx) ResumeWebhook(id string) {
	tx.queue(id, statement{"UPDATE webhooks SET paused = '', " + startAfresh + " WHERE id = $1", []any{id}})
}

// firstFormatWithWebhooks is the migration that made the table of webhooks.
const firstFormatWithWebhooks = 2

// pauseRestoredWebhooks keeps a copy of a database from posting to the receivers of the original.
func (tx *Tx) pauseRestoredWebhooks(ctx context.Context, format int) error {
	if format < firstFormatWithWebhooks {
		return nil
	}
	const query = "UPDATE webhooks SET holder = '', held_until = NULL, paused = $1"
	return tx.send(ctx, statement{query, []any{string(PausedForRestore)}})
}

// HoldWebhooks renews a server's leases, and takes those that nobody holds. It returns all that the server then
// holds. A lease that ends far later than a new one would was written by a wrong clock, and counts as ended.
func (s *Store) HoldWebhooks(
	ctx context.Context, holder string, now time.Time, lease time.Duration,
) ([]Webhook, error) {
	const query = `UPDATE webhooks
		SET holder = $1, held_until = $2, generation = generation + CASE WHEN holder = $1 THEN 0 ELSE 1 END
		WHERE holder = $1 OR holder = '' OR held_until <= $3 OR held_until > $4 RETURNING ` + webhookColumns
	end := now.Add(lease)
	return s.updateWebhooks(ctx, query, holder, end.UnixMicro(), now.UnixMicro(), end.Add(lease).UnixMicro())
}

// ReleaseWebhooks ends a server's leases.
func (s *Store) ReleaseWebhooks(ctx context.Context, holder string) error {
	const query = "UPDATE webhooks SET holder = '', held_until = NULL WHERE holder = $1 RETURNING " + webhookColumns
	_, err := s.updateWebhooks(ctx, query, holder)
	return err
}

// SaveProgress records how far a webhook has come. It reports false instead if the generation is over.
func (s *Store) SaveProgress(ctx context.Context, id string, generation int64, p WebhookProgress) (bool, error) {
	args := p.fields()
	query := "UPDATE webhooks SET (" + progressColumns + ") = " + placeholders(len(args)) +
		" WHERE id = $" + strconv.Itoa(len(args)+1) + " AND generation = $" + strconv.Itoa(len(args)+2) +
		" RETURNING " + webhookColumns
	saved, err := s.updateWebhooks(ctx, query, append(args, id, generation)...)
	return len(saved) > 0, err
}

// updateWebhooks commits one statement that returns the rows which it changes.
func (s *Store) updateWebhooks(ctx context.Context, query string, args ...any) ([]Webhook, error) {
	tx, err := s.Begin(ctx)
	if err != nil {
		return nil, err
	}
	defer tx.Rollback()
	changed, err := collect(ctx, tx.Reader, (*Webhook).fields, query, args...)
	if err != nil {
		return nil, err
	}
	return changed, tx.commit(ctx)
}
