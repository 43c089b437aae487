package webhook

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

const (
	// The pause between attempts doubles from firstPause to longestPause.
	firstPause, longestPause = time.Second, 10 * time.Minute
	// warnOfSkipFor is how long a webhook has a warning after it has skipped an event.
	warnOfSkipFor = 7 * 24 * time.Hour
)

// isDue reports whether the next event may be tried. A wait that is longer than any can be was set by a wrong clock.
func isDue(p store.WebhookProgress, now time.Time) bool {
	wait := p.RetryAt.Sub(now)
	return p.Paused == "" && (wait <= 0 || wait > 2*api.MaxWebhookRetryAfter)
}

// afterPassing is the progress once the events up to a revision need no more work.
func afterPassing(p store.WebhookProgress, revision int64) store.WebhookProgress {
	p.Revision = revision
	p.Attempts, p.Rejections = 0, 0
	p.FailingSince, p.RetryAt = time.Time{}, time.Time{}
	p.LastError = ""
	return p
}

func afterDelivery(p store.WebhookProgress, revision int64, now time.Time) store.WebhookProgress {
	p.Delivered++
	p.DeliveredAt = now
	return afterPassing(p, revision)
}

// afterSkip is the progress once the events up to a revision have been given up on.
func afterSkip(p store.WebhookProgress, revision int64, now time.Time) store.WebhookProgress {
	p.Skipped += revision - p.Revision
	p.SkippedRevision = revision
	p.SkippedAt = now
	return afterPassing(p, revision)
}

func afterFailure(p store.WebhookProgress, failed outcome, now time.Time) store.WebhookProgress {
	p.Attempts++
	if failed.rejected() {
		p.Rejections++
	}
	p.FailingSince = cmp.Or(p.FailingSince, now)
	p.LastError = failed.failure
	p.RetryAt = now.Add(max(backoff(p.Attempts), failed.retryAfter))
	if failed.status == http.StatusGone {
		p.Paused = store.PausedAsGone
		p.RetryAt = time.Time{}
	}
	return p
}

// maySkip reports whether the next event has been rejected so often and for so long that the fault is taken to lie
// with that event. The progress has counted the last attempt.
func maySkip(p store.WebhookProgress, last outcome, now time.Time) bool {
	patience := api.MaxWebhookRejectionTime
	if last.status == http.StatusInternalServerError {
		patience = api.MaxWebhookErrorTime
	}
	return last.rejected() && p.Rejections >= api.MaxWebhookRejections && now.Sub(p.FailingSince) >= patience
}

// backoff is the pause after a number of failures. Up to a tenth is added at random, so that webhooks which failed
// together do not retry together.
func backoff(failures int64) time.Duration {
	const mostDoublings = 16 // That is past longestPause, and far from an overflow.
	pause := min(firstPause<<min(failures-1, mostDoublings), longestPause)
	return pause + rand.N(pause/10) //nolint:gosec // jitter
}

// IsHeld reports whether a server has a lease on a webhook.
func IsHeld(row store.Webhook, now time.Time) bool {
	left := row.HeldUntil.Sub(now)
	return left > 0 && left <= 2*leaseLength
}

// DeliveryOf says how a webhook stands. isServed tells whether any server is sending the database's webhooks.
func DeliveryOf(p store.WebhookProgress, isServed bool, now time.Time) api.Delivery {
	delivery := api.Delivery{
		Status:    api.DeliveryOK,
		Delivered: p.Delivered, LastDeliveredAt: p.DeliveredAt,
		FailingSince: p.FailingSince, Attempts: p.Attempts, LastError: p.LastError, NextAttemptAt: p.RetryAt,
		Skipped: p.Skipped, LastSkippedRevision: p.SkippedRevision, LastSkippedAt: p.SkippedAt,
	}
	switch {
	case p.Paused == store.PausedForRestore:
		delivery.Status = api.DeliveryPaused
		delivery.Warning = "It is paused, because this database was restored from a backup. " +
			"If this copy has replaced the original, run `dibs webhook resume` on it."
	case p.Paused != "":
		delivery.Status = api.DeliveryPaused
		delivery.Warning = "It is paused, because the receiver answered 410 Gone. " +
			"Give it another URL, or run `dibs webhook resume` on it."
	case !isServed:
		delivery.Status = api.DeliveryUnserved
		delivery.Warning = "No server has taken it up, and only a server posts events. " +
			"They are kept, and go out within seconds once `dibs serve` runs on this database."
	case p.Attempts > 0:
		delivery.Status = api.DeliveryFailing
		delivery.Warning = fmt.Sprintf("It has been failing since %s, for %s. %s Its events are kept. "+
			"Mend the receiver or the URL, and run `dibs webhook resume` on it to try again at once.",
			spell.Time(p.FailingSince), spell.Count(p.Attempts, "attempt"), p.LastError)
	case p.Skipped > 0 && now.Sub(p.SkippedAt) < warnOfSkipFor:
		delivery.Warning = fmt.Sprintf("It has skipped %s, the last at %s and with the revision %d. "+
			"The server's log says why.",
			spell.Count(p.Skipped, "event"), spell.Time(p.SkippedAt), p.SkippedRevision)
	}
	return delivery
}
