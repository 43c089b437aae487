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
	return &managed[api.ResourceType]{schema: resourceTypeSchema, check: problemsOf(demand.ParseType), replacedBy: []string{"name"}}
}

func resourceTypeSchema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "A sort of machine or equipment, and the attributes that its instances carry. " +
			"A type may change under its instances: each is checked against it at its next write. One that has instances cannot be deleted.",
		Attributes: attributes{
			"name":        requiredText("Unique among types. A change replaces the type."),
			"description": text("Free text, up to 4 KiB."),
		},
		Blocks: blocks{
			"attribute": repeated("An attribute that instances may set and selectors may ask for; up to 256.", attributes{
				"name":           requiredText("Unique within the type."),
				"type":           textOr(api.DefaultAttributeType, "`string` (default), `number` or `bool`. Values compare by it, so `\"8\"` equals `\"8.0\"` for a number."),
				"description":    text("Free text, up to 4 KiB."),
				"required":       flag("Whether every instance must set it. Default false."),
				"default":        text("The value of an instance that sets none. Excludes `required`."),
				"allowed_values": listOf(types.StringType, "The only values that instances may set. By default, any."),
			}, nil),
		},
	}
}
