package client

import (
	"context"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// MarkDown takes the instance with an id, or some of its cards, out of service.
func (c *Client) MarkDown(ctx context.Context, id string, request api.DownRequest) (api.ResourceInstance, error) {
	return post[api.ResourceInstance](ctx, c, id, api.DownSuffix, request)
}

// MarkUp puts the instance with an id, or some of its cards, back in service.
func (c *Client) MarkUp(ctx context.Context, id string, request api.UpRequest) (api.ResourceInstance, error) {
	return post[api.ResourceInstance](ctx, c, id, api.UpSuffix, request)
}

// Clean takes up the cleaning of the instance with an id, goes on with it, or gives it back.
// The error is [api.Conflict] if the instance is not this janitor's to clean.
func (c *Client) Clean(ctx context.Context, id string, request api.CleanRequest) (api.ResourceInstance, error) {
	return post[api.ResourceInstance](ctx, c, id, api.CleanSuffix, request)
}

// MarkReady reports that the instance with an id has been cleaned.
func (c *Client) MarkReady(ctx context.Context, id string, request api.ReadyRequest) (api.ResourceInstance, error) {
	return post[api.ResourceInstance](ctx, c, id, api.ReadySuffix, request)
}
