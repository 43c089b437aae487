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
	return &managed[api.ResourceInstance]{
		schema:     resourceInstanceSchema,
		validate:   validatorOf(demand.ParseInstance),
		replacedBy: []string{"type"},
	}
}

func resourceInstanceSchema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "One machine or piece of equipment. " +
			"All but `type` update in place and keep every hold. " +
			"Removing or changing something that is held is refused, with the names of the holders. " +
			"Holds never show in this resource; the `dibs_resource_instances` data source has them.",
		Attributes: attributes{
			"name": requiredString("Unique among instances; for a machine, use its host name. " +
				"A change renames the instance, which keeps its id and its holders. " +
				"See [renaming a machine](../guides/maintenance.md#rename-a-machine)."),
			"type":       requiredString("The name of a `dibs_resource_type`. A change replaces the instance."),
			"attributes": stringMap("Values for the attributes that the type declares."),
			"cpu": optionalNumber(
				"A number of cores, meaning the cores from 0 to one less; up to 4,096. Excludes `cores`."),
			"cores": parsedString(parseCores, "The core numbers on offer, such as `\"4-63,68-127\"`. Excludes `cpu`."),
			"memory": parsedString(parseBytes,
				"The memory on offer, as a Kubernetes quantity such as `\"960Gi\"`. By default, none."),
			"disk": parsedString(parseBytes,
				"The disk on offer, as a Kubernetes quantity such as `\"4Ti\"`. By default, none."),
			"drain": flag("Keep the holders, and grant nothing new. Default false."),
		},
		Blocks: blocks{"device": deviceBlock()},
	}
}

const aboutClasses = "`GPU`, `AMD_GPU`, `TPU`, `NEURON`, `HABANA_GAUDI`, `APPLE_SILICON`, `NPU`, " +
	"or `CUSTOM` for counted things that are no accelerator, such as licence seats. "

func deviceBlock() schema.Block {
	fields := attributes{
		"model": requiredString("A name from the `dibs_accelerators` catalog or, with `class`, any name."),
		"count": numberWithDefault(1, "The number of cards. Default 1."),
		"class": optionalString(aboutClasses + "By default, the catalog's."),
		"memory": parsedString(parseBytes,
			"The memory of each card, such as `\"48Gi\"`, by which `min_memory` finds a model outside the catalog."),
		"indices": optionalList(types.NumberType,
			"The index of each card on its machine. By default, counted from 0 through the blocks of one class."),
		"uuids": optionalList(types.StringType, "The UUID of each card, unique in the fleet."),
		"drained_indices": optionalList(types.NumberType,
			"The cards that keep their holders and are granted to no one new."),
		"mig": flag("The cards serve requests for MIG partitions, and only those. " +
			"dibs picks the positions; you create the partitions. Default false."),
		"shares": optionalNumber("The cards serve requests such as `T4 shared`, this many each, and only those."),
		"partition": optionalString(
			"A fixed label that requests must match: the topology of a TPU slice, or the cut of a custom device."),
		"slice": optionalString("TPU hosts with the same `slice` form one multi-host slice."),
		"streams": numberWithDefault(api.DefaultStreams,
			"Each card's budget for the `stream` metric of bundles. Default 110."),
	}
	return schema.ListNestedBlock{
		MarkdownDescription: "Cards of one model, used in one way; up to 256 cards on an instance. " +
			"A card is known by its instance, class and index.",
		NestedObject: schema.NestedBlockObject{Attributes: fields},
	}
}
