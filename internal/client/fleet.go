package client

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Fleet reads the inventory, the projects and the claims, as a plan check needs them. It never creates
// a database. A database that does not exist yet reads as an empty fleet with no identity.
func (c *Client) Fleet(ctx context.Context) (api.Fleet, error) {
	fleet, err := call[api.Fleet](ctx, c, http.MethodGet, api.FleetRoute, nil)
	if failure, ok := errors.AsType[*api.Error](err); ok && failure.NoDatabase && c.database == "" {
		return api.Fleet{Now: time.Now(), Projects: []api.Project{{Name: api.DefaultProject}}}, nil
	}
	return fleet, err
}

// Status sums up the fleet, and who holds it.
func (c *Client) Status(ctx context.Context) (api.Status, error) {
	return call[api.Status](ctx, c, http.MethodGet, api.StatusRoute, nil)
}

// StatusOf is [Client.Status] for only the instances that a filter matches.
func (c *Client) StatusOf(ctx context.Context, filter api.Filter) (api.Status, error) {
	if filter.MatchesAll() {
		return c.Status(ctx)
	}
	return call[api.Status](ctx, c, http.MethodGet, api.StatusRoute+"?"+encodeQuery(api.Query{Filter: filter}), nil)
}

// Caller says who dibs takes the client for.
func (c *Client) Caller(ctx context.Context) (api.Caller, error) {
	return call[api.Caller](ctx, c, http.MethodGet, api.CallerRoute, nil)
}
