package resources

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Settings is the resource dibs_settings.
func Settings() resource.Resource {
	return &managed[api.Settings]{
		schema:   settingsSchema,
		validate: validatorOf(demand.ParseSettings),
		find:     findSettings,
	}
}

func settingsSchema() schema.Schema {
	halfLife := stringWithDefault(api.DefaultUsageHalfLife,
		"Under `fair`, the time after which a project's past use counts half. Default `7d`.")
	halfLife.PlanModifiers = []planmodifier.String{keepEquivalent[time.Duration]{parseDuration}}

	return schema.Schema{
		MarkdownDescription: "The settings of a whole database, which has at most one such resource. " +
			"Destroying it restores the defaults. Through a server, changing it needs an administrator's token.",
		Attributes: attributes{
			"queue_order": stringWithDefault(api.DefaultQueueOrder,
				"Who goes first among waiters of equal priority. With `arrival` (default), whoever asked first. "+
					"With `fair`, the project that has had least for its `weight`. "+
					"See [priorities](../guides/priorities.md#share-fairly-between-teams)."),
			"usage_half_life": halfLife,
		},
	}
}

// findSettings finds the stored settings by their id or by the name that all settings have.
func findSettings(ctx context.Context, dibs *client.Client, idOrName, _ string) (api.Settings, error) {
	const title = "No such settings"
	settings, err := dibs.Settings(ctx)
	switch {
	case err != nil:
		return settings, err
	case settings.ID == "":
		return settings, api.Errorf(api.NotFound, title,
			"This database has no stored settings, so it uses the defaults. Apply the resource without importing it.")
	case idOrName != settings.ID && idOrName != api.SettingsName:
		return settings, api.Errorf(api.NotFound, title,
			"The settings of this database do not have the id %s. Import them as %q.",
			spell.Quote(idOrName), api.SettingsName)
	default:
		return settings, nil
	}
}
