package client

import (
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
	if failure := Release[T](context.WithoutCancel(ctx), c, id, "Its client stopped waiting."); failure != nil && !api.HasCode(failure, api.NotFound) {
		// Unless it is detached, dibs drops the claim by itself within a minute.
		return object, errors.Join(err, failure)
	}
	return object, err
}

// Await returns a claim once it has left the queue; any other object it returns
// at once. Meanwhile it tells progress, if not nil, where the claim stands. If
// the wait runs out, the error is the claim's last refusal.
func Await[T api.Object](ctx context.Context, c *Client, object T, progress func(api.Standing)) (T, error) {
	var last api.Standing
	for claim := api.ClaimOf(&object); claim != nil && claim.Status == api.Pending; {
		if claim.Queue != nil && claim.Queue.Code != "" {
			if last = *claim.Queue; progress != nil {
				progress(last)
			}
		}
		asked := time.Now()
		current, err := call[T](ctx, c, http.MethodGet, routeOf[T](claim.ID)+"?wait="+pollFor(claim.Queue).String(), nil)
		switch {
		case ctx.Err() != nil:
			return object, gaveUp(last, "The wait was interrupted.", ctx.Err())
		case api.HasCode(err, api.NotFound) && last.SecondsLeft <= (time.Since(asked)+lastLook).Seconds():
			return object, gaveUp(last, ranOut(last.Code), err)
		case api.HasCode(err, api.NotFound):
			return object, gaveUp(last, "The claim is no longer in the queue; `dibs events` says why.", err)
		case err != nil:
			return object, err
		}
		object = current
	}
	return object, nil
}

// lastLook is how long before a wait runs out its reason is read once more.
const lastLook = 200 * time.Millisecond

func pollFor(standing *api.Standing) time.Duration {
	const longest = 10 * time.Second
	if standing == nil {
		return longest
	}
	if left := time.Duration(standing.SecondsLeft * float64(time.Second)); left > 2*lastLook {
		return min(left-lastLook, longest).Round(time.Millisecond)
	}
	return time.Second
}

// ranOut adds the next step that a busy waiter's reason goes without.
func ranOut(code api.Code) string {
	if code == api.Busy {
		return "The wait ran out. Ask again with a longer wait, or for less, or release what is held."
	}
	return "The wait ran out."
}

func gaveUp(last api.Standing, how string, cause error) error {
	if last.Code == "" {
		return cause
	}
	return api.Errorf(last.Code, last.Title, "%s\n\n%s", last.Reason, how)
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
	_, err := call[struct{}](ctx, c, http.MethodDelete, routeOf[T](id)+"?"+url.Values{"reason": {reason}}.Encode(), nil)
	return err
}

// Queue lists the pending claims.
func (c *Client) Queue(ctx context.Context) ([]api.Waiter, error) {
	queue, err := call[api.Queue](ctx, c, http.MethodGet, "/v1/queue", nil)
	return queue.Items, err
}
