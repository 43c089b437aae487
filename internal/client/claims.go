package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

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
	id := api.MetaOf(&granted).ID
	releaseErr := Release[T](context.WithoutCancel(ctx), c, id, "Its client stopped waiting.")
	if releaseErr != nil && !api.HasCode(releaseErr, api.NotFound) {
		return object, notWithdrawn(err, releaseErr)
	}
	return object, err
}

// notWithdrawn adds to the error of a wait that its claim may still be in the queue.
func notWithdrawn(waitErr, releaseErr error) error {
	note := fmt.Sprintf("The claim could not be withdrawn. Unless it is detached, dibs drops it within a minute. "+
		"The error was: %v", releaseErr)
	if refusal, fromDibs := errors.AsType[*api.Error](waitErr); fromDibs {
		refusal.Detail += "\n\n" + note
		return refusal
	}
	return fmt.Errorf("%w\n\n%s", waitErr, note)
}

const dryRunQuery = "?" + api.DryRunParameter + "=true"

// DryRun gives the grant or the refusal that creating a claim would get now, and changes nothing.
func DryRun[T api.Object](ctx context.Context, c *Client, object T) (T, error) {
	return send(ctx, c, http.MethodPost, object.Kind().Route()+dryRunQuery, object)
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
	return post[T](ctx, c, id, "/renew", renewal)
}

// Repair moves the degraded parts of a claim to other hardware, all or none. A healthy claim stays as it is.
func Repair[T api.Object](ctx context.Context, c *Client, id string, repair api.Repair) (T, error) {
	return post[T](ctx, c, id, api.RepairSuffix, repair)
}

// HandOver gives a granted or waiting claim another owner.
func HandOver[T api.Object](ctx context.Context, c *Client, id string, handOver api.HandOver) (T, error) {
	return post[T](ctx, c, id, api.HandOverSuffix, handOver)
}

// Release deletes a claim, with a reason for the event log.
func Release[T api.Object](ctx context.Context, c *Client, id, reason string) error {
	query := url.Values{"reason": {reason}}
	_, err := call[struct{}](ctx, c, http.MethodDelete, routeOf[T](id)+"?"+query.Encode(), nil)
	return err
}

// ForceRelease is [Release], and has the event log say that the release was forced.
func ForceRelease[T api.Object](ctx context.Context, c *Client, id, reason string) error {
	query := url.Values{"reason": {reason}, "force": {"true"}}
	_, err := call[struct{}](ctx, c, http.MethodDelete, routeOf[T](id)+"?"+query.Encode(), nil)
	if api.HasCode(err, api.Invalid) { // An older server refuses the parameter.
		return Release[T](ctx, c, id, reason)
	}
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
