package server

import (
	"context"
	"net/http"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
)

// WhichSettings is the query of a request about the settings.
type WhichSettings struct {
	ID string `query:"id" doc:"Answer not_found unless the stored settings have this id."`
}

type (
	putSettingsRequest struct {
		WhichSettings
		Keyed
		Body api.Settings
	}
	deleteSettingsRequest struct {
		WhichSettings
		Keyed
	}
)

// addSettings registers the routes of the settings. POST, and the id in the query, let a client such as Terraform
// manage the settings that it has made and leave alone those of anybody else.
func (h *handler) addSettings() {
	settings := h.service.Settings
	add(h, get(api.SettingsRoute, "Get settings"),
		func(ctx context.Context, call service.Call, in *WhichSettings) (*reply[api.Settings], error) {
			if in.ID != "" {
				return replyWith(settings.Get(ctx, call, in.ID))
			}
			return replyWith(settings.Current(ctx, call))
		})
	add(h, operation(http.MethodPost, api.SettingsRoute, "Create settings", http.StatusCreated),
		func(ctx context.Context, call service.Call, in *createRequest[api.Settings]) (*reply[api.Settings], error) {
			return replyWith(settings.Create(ctx, in.withKey(call), in.Body))
		})
	add(h, operation(http.MethodPut, api.SettingsRoute, "Replace settings", http.StatusOK),
		func(ctx context.Context, call service.Call, in *putSettingsRequest) (*reply[api.Settings], error) {
			if in.ID != "" {
				return replyWith(settings.Update(ctx, in.withKey(call), in.ID, in.Body))
			}
			return replyWith(settings.Replace(ctx, in.withKey(call), in.Body))
		})
	add(h, operation(http.MethodDelete, api.SettingsRoute, "Restore default settings", http.StatusNoContent),
		func(ctx context.Context, call service.Call, in *deleteSettingsRequest) (*struct{}, error) {
			if in.ID != "" {
				return &struct{}{}, settings.Delete(ctx, in.withKey(call), in.ID)
			}
			return &struct{}{}, settings.RestoreDefaults(ctx, in.withKey(call))
		})
}
