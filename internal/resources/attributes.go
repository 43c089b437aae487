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

// Shorthands for the attributes of schemas. None has a validator: package demand
// checks the whole object, so that Terraform and the service cannot disagree.

type (
	attributes = map[string]schema.Attribute
	blocks     = map[string]schema.Block
)

func requiredText(description string) schema.StringAttribute {
	return schema.StringAttribute{Required: true, MarkdownDescription: description}
}

func text(description string) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, MarkdownDescription: description}
}

func textOr(fallback, description string) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, Computed: true, Default: stringdefault.StaticString(fallback), MarkdownDescription: description}
}

func number(description string) schema.NumberAttribute {
	return schema.NumberAttribute{Optional: true, MarkdownDescription: description}
}

func numberOr(fallback int64, description string) schema.NumberAttribute {
	return schema.NumberAttribute{
		Optional: true, Computed: true, Default: numberdefault.StaticBigFloat(new(big.Float).SetInt64(fallback)), MarkdownDescription: description,
	}
}

func flag(description string) schema.BoolAttribute {
	return schema.BoolAttribute{Optional: true, Computed: true, Default: booldefault.StaticBool(false), MarkdownDescription: description}
}

func listOf(element attr.Type, description string) schema.ListAttribute {
	return schema.ListAttribute{Optional: true, ElementType: element, MarkdownDescription: description}
}

func textMap(description string) schema.MapAttribute {
	return schema.MapAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: description}
}

func repeated(description string, inside attributes, nested blocks) schema.ListNestedBlock {
	return schema.ListNestedBlock{MarkdownDescription: description, NestedObject: schema.NestedBlockObject{Attributes: inside, Blocks: nested}}
}

// problemsOf makes a check of a parser.
func problemsOf[T api.Object, P any](parse func(T, demand.Unknown) (P, api.Problems)) func(T, demand.Unknown) api.Problems {
	return func(object T, unknown demand.Unknown) api.Problems {
		_, problems := parse(object, unknown)
		return problems
	}
}
