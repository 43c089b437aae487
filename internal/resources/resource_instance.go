package resources

import (
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// ResourceInstance is the resource dibs_resource_instance.
func ResourceInstance() resource.Resource {
	return &managed[api.ResourceInstance]{schema: resourceInstanceSchema, check: problemsOf(demand.ParseInstance), replacedBy: []string{"name", "type"}}
}

func resourceInstanceSchema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "One machine or piece of equipment. All but `name` and `type` update in place and keep every hold. " +
			"Removing or changing something that is held is refused, with the names of the holders. " +
			"Holds never show in this resource; the `dibs_resource_instances` data source has them.",
		Attributes: attributes{
			"name":       requiredText("Unique among instances; for a machine, use its host name. A change replaces the instance."),
			"type":       requiredText("The name of a `dibs_resource_type`. A change replaces the instance."),
			"attributes": textMap("Values for the attributes that the type declares."),
			"cpu":        number("A number of cores, meaning the cores from 0 to one less; up to 4,096. Excludes `cores`."),
			"cores":      spelled(asCores, "The core numbers on offer, such as `\"4-63,68-127\"`. Excludes `cpu`."),
			"memory":     spelled(asBytes, "The memory on offer, as a Kubernetes quantity such as `\"960Gi\"`. By default, none."),
			"disk":       spelled(asBytes, "The disk on offer, as a Kubernetes quantity such as `\"4Ti\"`. By default, none."),
			"drain":      flag("Keep the holders, and grant nothing new. Default false."),
		},
		Blocks: blocks{
			"device": repeated("Cards of one model, used in one way; up to 256 cards on an instance. A card is known by its instance, class and index.", attributes{
				"model":           requiredText("A name from the `dibs_accelerators` catalog or, with `class`, any name."),
				"count":           numberOr(1, "The number of cards. Default 1."),
				"class":           text("`GPU`, `AMD_GPU`, `TPU`, `NEURON`, `HABANA_GAUDI`, `APPLE_SILICON` or `NPU`. By default, the catalog's."),
				"indices":         listOf(types.NumberType, "The index of each card on its machine. By default, counted from 0 through the blocks of one class."),
				"uuids":           listOf(types.StringType, "The UUID of each card, unique in the fleet."),
				"drained_indices": listOf(types.NumberType, "The cards that keep their holders and are granted to no one new."),
				"mig":             flag("The cards serve requests for MIG partitions, and only those. dibs picks the positions; you create the partitions. Default false."),
				"shares":          number("The cards serve requests such as `T4 shared`, this many each, and only those."),
				"partition":       text("A fixed label that requests must match: the topology of a TPU slice, or the cut of a custom device."),
				"slice":           text("TPU hosts with the same `slice` form one multi-host slice."),
				"streams":         numberOr(api.DefaultStreams, "Each card's budget for the `stream` metric of bundles. Default 110."),
			}, nil),
		},
	}
}
