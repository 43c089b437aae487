package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Claim creates a claim and, if it has to queue, waits for it: see [Await]. If
// the wait is interrupted or fails, the claim is withdrawn, so that an error
// never leaves anything held.
func Claim[T api.Object](ctx context.Context, c *Client, object T, progress func(api.Standing)) (T, error) {
	created, err := Create(ctx, c, object)
	if err != nil {
		return created, err
	}
	granted, err := Await(ctx, c, created, progress)
	if err == nil {
		return granted, nil
	}
	id := api.MetaOf(&created).ID
	releaseErr := Release[T](context.WithoutCancel(ctx), c, id, "Its client stopped waiting.")
	if releaseErr != nil && !api.HasCode(releaseErr, api.NotFound) {
		// Unless the claim is detached, dibs drops it by itself within a minute.
		return object, errors.Join(err, releaseErr)
	}
	return object, err
}

// Await returns a claim once it has left the queue, and any other object at once. Meanwhile it
// tells progress, if that is not nil, where the claim stands. If the wait runs out, the error is
// the claim's last refusal, with its facts and hints.
func Await[T api.Object](ctx context.Context, c *Client, object T, progress func(api.Standing)) (T, error) {
	var last api.Standing
	for {
		claim := api.ClaimOf(&object)
		if claim == nil || claim.Status != api.Pending {
			return object, nil
		}
		if claim.Queue != nil && claim.Queue.Code != "" {
			last = *claim.Queue
			if progress != nil {
				progress(last)
			}
		}
		sentAt := time.Now()
		route := routeOf[T](claim.ID) + "?wait=" + pollLength(claim.Queue).String()
		current, err := call[T](ctx, c, http.MethodGet, route, nil)
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return object, waitError(ctx, last, time.Since(sentAt), err)
		}
		object = current
	}
}

// longestPoll is the longest that any server holds a poll open.
const longestPoll = 20 * time.Second

// lastPollMargin is how long before the end of a wait a poll returns, so that the final reason is read.
const lastPollMargin = 200 * time.Millisecond

// pollLength is how long the server may hold one poll open.
func pollLength(standing *api.Standing) time.Duration {
	if standing == nil {
		return longestPoll
	}
	left := time.Duration(standing.SecondsLeft * float64(time.Second))
	if left <= 2*lastPollMargin {
		return time.Second // this poll is the last, and ends when the wait does
	}
	return min(left-lastPollMargin, longestPoll).Round(time.Millisecond)
}

// waitError explains why a poll has ended a wait. The standing is the last one that was read before that poll.
func waitError(ctx context.Context, last api.Standing, pollTook time.Duration, err error) error {
	switch {
	case last.Code == "":
		return err
	case ctx.Err() != nil:
		return lastRefusal(last, "The wait was interrupted.")
	case !api.HasCode(err, api.NotFound):
		return err
	case last.SecondsLeft > (pollTook + lastPollMargin).Seconds():
		return lastRefusal(last, "The claim is no longer in the queue; `dibs events` says why.")
	}
	ranOut := lastRefusal(last, "The wait ran out.")
	if last.Code == api.Busy {
		return ranOut.WithHints(api.Hint{ID: api.HintWaitLonger})
	}
	return ranOut
}

// lastRefusal turns a waiter's standing into an error, and adds how the wait ended.
// It leaves out the hint to set a wait, since the claim had one.
func lastRefusal(last api.Standing, ending string) *api.Error {
	refusal := api.Errorf(last.Code, last.Title, "%s\n\n%s", last.Reason, ending)
	refusal.Facts = last.Facts
	for _, step := range last.Hints {
		if step.ID != api.HintWaitInQueue {
			refusal.Hints = append(refusal.Hints, step)
		}
	}
	return refusal
}

// DryRun gives the grant or the refusal that creating a claim would get now, and changes nothing.
func DryRun[T api.Object](ctx context.Context, c *Client, object T) (T, error) {
	granted, err := send(ctx, c, http.MethodPost, object.Kind().Route()+api.DryRunSuffix, object)
	if api.HasCode(err, api.NoRoute) {
		return granted, api.Errorf(api.NoRoute, "No dry run",
			"This server has no dry runs, and nothing was reserved. Upgrade it, or check the endpoint.")
	}
	return granted, err
}

// AwaitNotice returns a reservation once it has been pre-empted or has expired. If it is released, the error is
// [api.NotFound]. It goes on through any outage until the context ends.
func AwaitNotice(ctx context.Context, c *Client, id string) (api.Reservation, error) {
	return awaitNotice[api.Reservation](ctx, c, id)
}

// AwaitGroupNotice is [AwaitNotice] for a resource group.
func AwaitGroupNotice(ctx context.Context, c *Client, id string) (api.ResourceGroup, error) {
	return awaitNotice[api.ResourceGroup](ctx, c, id)
}

func awaitNotice[T api.Object](ctx context.Context, c *Client, id string) (T, error) {
	route := routeOf[T](id) + "?wait=" + longestPoll.String() + "&until=" + api.UntilPreempted
	for {
		// A server that is too old to pre-empt answers at once.
		nextPoll := time.After(time.Second)
		object, err := call[T](ctx, c, http.MethodGet, route, nil)
		claim := api.ClaimOf(&object)
		if claim.Status == api.Expired || !claim.PreemptedAt.IsZero() || err != nil && !isOutage(err) {
			return object, err
		}
		select {
		case <-ctx.Done():
			return object, ctx.Err()
		case <-nextPoll:
		}
	}
}

// isOutage reports whether an error may pass by itself: dibs did not answer, or could not use its database.
func isOutage(err error) bool {
	refusal, fromDibs := errors.AsType[*api.Error](err)
	return !fromDibs || refusal.Code.Status() >= http.StatusInternalServerError
}

// Renew makes a claim's lease last at least ttl from now or, if that is nil, its own ttl from now.
func Renew[T api.Object](ctx context.Context, c *Client, id string, ttl *string) (T, error) {
	return renew[T](ctx, c, id, api.Renewal{TTL: ttl})
}

// KeepAlive renews the lease of a running job by its own ttl, whoever has joined the queue after it.
func KeepAlive(ctx context.Context, c *Client, id string) (api.Reservation, error) {
	return renew[api.Reservation](ctx, c, id, api.Renewal{KeepAlive: true})
}

func renew[T api.Object](ctx context.Context, c *Client, id string, renewal api.Renewal) (T, error) {
	body, _ := json.Marshal(renewal) // a string and a bool always encode
	return call[T](ctx, c, http.MethodPost, routeOf[T](id)+"/renew", body)
}

// Release deletes a claim, with a reason for the event log.
func Release[T api.Object](ctx context.Context, c *Client, id, reason string) error {
	query := url.Values{"reason": {reason}}
	_, err := call[struct{}](ctx, c, http.MethodDelete, routeOf[T](id)+"?"+query.Encode(), nil)
	return err
}

// ReleaseExpired deletes the records of up to [api.MaxReleasedAtOnce] expired claims of one kind, all or none.
func (c *Client) ReleaseExpired(ctx context.Context, kind api.Kind, release api.ExpiredRelease) error {
	body, _ := json.Marshal(release) // Strings always encode.
	_, err := call[struct{}](ctx, c, http.MethodPost, kind.Route()+"/release-expired", body)
	return err
}

// Queue lists the pending claims.
func (c *Client) Queue(ctx context.Context) ([]api.Waiter, error) {
	queue, err := call[api.Queue](ctx, c, http.MethodGet, "/v1/queue", nil)
	return queue.Items, err
}
