package resources

import (
	"context"
	"math/big"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// countIndices is a plan modifier. If a device has indices and omits its quantity, it plans their number.
type countIndices struct{}

func (countIndices) Description(context.Context) string {
	return "With indices, the default is their number."
}

func (c countIndices) MarkdownDescription(ctx context.Context) string { return c.Description(ctx) }

func (countIndices) PlanModifyNumber(
	ctx context.Context, req planmodifier.NumberRequest, resp *planmodifier.NumberResponse,
) {
	if !req.ConfigValue.IsNull() {
		return
	}
	var indices types.List
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, req.Path.ParentPath().AtName("indices"), &indices)...)
	switch count := len(indices.Elements()); {
	case indices.IsUnknown():
		resp.PlanValue = types.NumberUnknown()
	case count > 0:
		resp.PlanValue = types.NumberValue(new(big.Float).SetInt64(int64(count)))
	}
}
