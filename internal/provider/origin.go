package provider

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

const originDescription = "Recorded on each claim that the provider creates, so that `dibs leftovers` can find " +
	"those that a killed apply has left out of the state. Give each state its own. " +
	"By default `DIBS_ORIGIN`, else the host name, the folder and the workspace. " +
	"See [replacing and recovering claims](guides/recovery.md)."

// validateOrigin checks the origin in a provider block. validateNotEmpty reports an empty one.
func validateOrigin(config tfschema.Object) api.Problems {
	origin := tfschema.Get[string](config, "origin")
	if origin == "" {
		return nil
	}
	return demand.CheckOrigin(api.Root.Field("origin"), origin)
}

// origin is what the provider records on its claims.
func (p *Provider) origin(settings connect.Settings) (string, error) {
	origin := settings.Or(p.Getenv).Origin
	if origin == "" {
		return connect.DefaultOrigin(p.Getenv)
	}
	return origin, demand.CheckOrigin(api.Root.Field("origin"), origin).Err()
}
