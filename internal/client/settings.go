package client

import (
	"context"
	"net/http"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Settings reads the settings in force. If none are stored, those are the defaults, and have no id.
//
// A caller that manages settings of its own uses [Create], [Get], [Update] and [Delete] instead. Those leave
// alone any settings that somebody else has stored.
func (c *Client) Settings(ctx context.Context) (api.Settings, error) {
	return call[api.Settings](ctx, c, http.MethodGet, api.SettingsRoute, nil)
}

// PutSettings stores settings in place of any others. If the version is not 0, it must be that of the stored ones.
func (c *Client) PutSettings(ctx context.Context, settings api.Settings) (api.Settings, error) {
	return send(ctx, c, http.MethodPut, api.SettingsRoute, settings)
}

// ResetClock brings the ledger's clock back to the real one, if it is ahead.
func (c *Client) ResetClock(ctx context.Context) (api.ClockReset, error) {
	return call[api.ClockReset](ctx, c, http.MethodPost, api.ClockResetRoute, nil)
}
