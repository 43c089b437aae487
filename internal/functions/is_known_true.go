package functions

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// IsKnownTrue is the function is_known_true. It is not built on [pure], whose result is unknown if an argument is.
func IsKnownTrue() function.Function { return isKnownTrue{} }

type isKnownTrue struct{}

func (isKnownTrue) Metadata(_ context.Context, _ function.MetadataRequest, resp *function.MetadataResponse) {
	resp.Name = "is_known_true"
}

func (isKnownTrue) Definition(_ context.Context, _ function.DefinitionRequest, resp *function.DefinitionResponse) {
	resp.Definition = function.Definition{
		Summary: "Test a value that is unknown only during an import or a refresh",
		MarkdownDescription: "Gives true for true, and false for false, null or an unknown value. " +
			"`terraform import` and `terraform plan -refresh-only` know nothing of a resource that has not been " +
			"created, and so refuse a `count` that reads one. This function lets them go on. Use it only on a value " +
			"that every ordinary plan knows, because its result must not change between plan and apply.",
		Parameters: []function.Parameter{function.BoolParameter{
			Name:                "value",
			AllowNullValue:      true,
			AllowUnknownValues:  true,
			MarkdownDescription: "The value to test.",
		}},
		Return: function.BoolReturn{},
	}
}

func (isKnownTrue) Run(ctx context.Context, req function.RunRequest, resp *function.RunResponse) {
	var value types.Bool
	resp.Error = req.Arguments.Get(ctx, &value)
	if resp.Error == nil {
		resp.Error = resp.Result.Set(ctx, value.Equal(types.BoolValue(true)))
	}
}
