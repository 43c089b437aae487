package datasources

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// Capacity is the data source dibs_capacity.
func Capacity() datasource.DataSource {
	return &source[selection, api.Capacity]{
		name:     "capacity",
		schema:   capacitySchema,
		validate: validateSelection,
		read:     readCapacity,
	}
}

func capacitySchema(context.Context) schema.Schema {
	return schema.Schema{
		MarkdownDescription: "How much of the fleet is held and free at the moment of the read. " +
			"It promises nothing: only a claim holds hardware.",
		Attributes: map[string]schema.Attribute{
			"models": computed(tfschema.TypeOf[map[string]api.ModelCapacity](),
				"Cards by model, where `total` = `held` + `free` + `drained`. "+
					"Partitions, shares and fractions count as their part of a card. "+
					"`most_free_on_one_instance` is the most whole cards that one request could get."),
			"types": computed(tfschema.TypeOf[map[string]api.TypeCapacity](),
				"Instances by type, where `total` = `held` (anything is held on it) + `free` + `drained`, "+
					"with their `cpu_millis`, `memory_bytes` and `disk_bytes`."),
		},
		Blocks: selectorBlock(),
	}
}

func readCapacity(ctx context.Context, req readRequest[selection]) (api.Capacity, diag.Diagnostics) {
	capacity, err := req.provider.Client.Capacity(ctx, req.config.Selector)
	if err != nil {
		empty := api.Capacity{Models: map[string]api.ModelCapacity{}, Types: map[string]api.TypeCapacity{}}
		return empty, diagnoseSelection(err, req.configType)
	}
	return capacity, nil
}
