package resources

import (
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// ResourceType is the resource dibs_resource_type.
func ResourceType() resource.Resource {
	return &managed[api.ResourceType]{
		schema:     resourceTypeSchema,
		validate:   validatorOf(demand.ParseType),
		replacedBy: []string{"name"},
	}
}

func resourceTypeSchema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "A sort of machine or equipment, and the attributes that its instances carry. " +
			"A type may change under its instances: each is checked against it at its next write. " +
			"One that has instances cannot be deleted.",
		Attributes: attributes{
			"name":        requiredString("Unique among types. A change replaces the type."),
			"description": optionalString("Free text, up to 4 KiB."),
			// These two have no default in the schema, because a state that lacks them would then plan an update.
			"needs_cleaning": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Whether an instance that was held whole is granted again only after " +
					"`dibs ready` or a janitor has reported it clean. Default false. " +
					"See [cleaning](../guides/cleaning.md).",
			},
			"cleaning_time": parsedString(parseDuration,
				"The gap that bookings keep between one holder and the next, such as `\"10m\"`. "+
					"Needs `needs_cleaning`. Default `0s`."),
		},
		Blocks: blocks{"attribute": attributeBlock()},
	}
}

func attributeBlock() schema.Block {
	fields := attributes{
		"name": requiredString("Unique within the type."),
		"type": stringWithDefault(api.DefaultAttributeType, "`string` (default), `number`, `bool` or `version`. "+
			"Values compare by it, so `\"8\"` equals `\"8.0\"` for a number, "+
			"and `\"1.10\"` is after `\"1.9\"` for a version."),
		"description":    optionalString("Free text, up to 4 KiB."),
		"required":       flag("Whether every instance must set it. Default false."),
		"default":        optionalString("The value of an instance that sets none. Excludes `required`."),
		"allowed_values": optionalList(types.StringType, "The only values that instances may set. By default, any."),
	}
	return schema.ListNestedBlock{
		MarkdownDescription: "An attribute that instances may set and selectors may ask for; up to 256.",
		NestedObject:        schema.NestedBlockObject{Attributes: fields},
	}
}
