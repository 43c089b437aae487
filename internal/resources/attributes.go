package resources

import (
	"math/big"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/numberdefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// These functions shorten the schemas. No attribute has a validator of its own: package
// demand validates the whole object, so that Terraform and the service cannot disagree.

type (
	attributes = map[string]schema.Attribute
	blocks     = map[string]schema.Block
)

func requiredString(description string) schema.StringAttribute {
	return schema.StringAttribute{Required: true, MarkdownDescription: description}
}

func optionalString(description string) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, MarkdownDescription: description}
}

func computedString(description string) schema.StringAttribute {
	return schema.StringAttribute{Computed: true, MarkdownDescription: description}
}

// optionalComputedString is a string whose value dibs or the provider chooses if the configuration omits it.
func optionalComputedString(description string) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, Computed: true, MarkdownDescription: description}
}

func stringWithDefault(value, description string) schema.StringAttribute {
	attribute := optionalComputedString(description)
	attribute.Default = stringdefault.StaticString(value)
	return attribute
}

func optionalNumber(description string) schema.NumberAttribute {
	return schema.NumberAttribute{Optional: true, MarkdownDescription: description}
}

func numberWithDefault(value int64, description string) schema.NumberAttribute {
	return schema.NumberAttribute{
		Optional:            true,
		Computed:            true,
		Default:             numberdefault.StaticBigFloat(new(big.Float).SetInt64(value)),
		MarkdownDescription: description,
	}
}

// flag is a bool whose default is false.
func flag(description string) schema.BoolAttribute {
	return schema.BoolAttribute{
		Optional:            true,
		Computed:            true,
		Default:             booldefault.StaticBool(false),
		MarkdownDescription: description,
	}
}

func optionalList(element attr.Type, description string) schema.ListAttribute {
	return schema.ListAttribute{Optional: true, ElementType: element, MarkdownDescription: description}
}

func stringMap(description string) schema.MapAttribute {
	return schema.MapAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: description}
}

func numberMap(description string) schema.MapAttribute {
	return schema.MapAttribute{Optional: true, ElementType: types.NumberType, MarkdownDescription: description}
}

// withTypesComputed gives each block, at any depth, its type in advance. The framework would otherwise work the
// type out again for every value that it visits.
func withTypesComputed(all blocks) blocks {
	for name, block := range all {
		switch block := block.(type) {
		case schema.ListNestedBlock:
			block.NestedObject.Blocks = withTypesComputed(block.NestedObject.Blocks)
			block.NestedObject.CustomType = block.NestedObject.Type()
			all[name] = block
		case schema.SingleNestedBlock:
			block.Blocks = withTypesComputed(block.Blocks)
			block.CustomType = block.GetNestedObject().Type()
			all[name] = block
		}
	}
	return all
}

// validatorOf turns one of package demand's parsers into a function that returns only the problems.
func validatorOf[T api.Object, Parsed any](
	parse func(T, demand.Unknown) (Parsed, api.Problems),
) func(T, demand.Unknown) api.Problems {
	return func(object T, unknown demand.Unknown) api.Problems {
		_, problems := parse(object, unknown)
		return problems
	}
}
