package client

import (
	"context"
	"net/http"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// CreateWebhook makes a webhook. If it was given no secret, the result has the one that it got.
// The reply to a repeated request lacks that, so a webhook whose first reply was lost is given another.
func (c *Client) CreateWebhook(ctx context.Context, webhook api.Webhook) (api.Webhook, error) {
	created, err := Create(ctx, c, webhook)
	if err != nil || webhook.Secret != nil || created.Secret != nil {
		return created, err
	}
	created.Secret = new(api.NewWebhookSecret())
	updated, err := Update(context.WithoutCancel(ctx), c, created)
	updated.Secret = created.Secret
	return updated, err
}

// ResumeWebhook ends the pause of the webhook with an id, and has its next event tried at once.
func (c *Client) ResumeWebhook(ctx context.Context, id string) (api.Webhook, error) {
	return call[api.Webhook](ctx, c, http.MethodPost, routeOf[api.Webhook](id)+api.ResumeSuffix, nil)
}

// TestWebhook has a test message posted to the webhook with an id.
func (c *Client) TestWebhook(ctx context.Context, id string) (api.WebhookTest, error) {
	return call[api.WebhookTest](ctx, c, http.MethodPost, routeOf[api.Webhook](id)+api.TestSuffix, nil)
}
