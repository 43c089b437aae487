package client

import (
	"context"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// CreateToken makes a token and returns it with its secret. The reply to a repeated request
// lacks the secret, so a token whose first reply was lost is revoked and made again.
func (c *Client) CreateToken(ctx context.Context, token api.Token) (api.Token, error) {
	const attempts = 3
	for range attempts {
		created, err := Create(ctx, c, token)
		if err != nil || created.Secret != "" {
			return created, err
		}
		if err := Delete[api.Token](context.WithoutCancel(ctx), c, created.ID); err != nil {
			return api.Token{}, err
		}
	}
	return api.Token{}, api.Errorf(api.Unavailable, "Token lost on its way",
		"The reply with the secret was lost %d times, and no token is left. Try again.", attempts)
}
