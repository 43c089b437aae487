package datasources

import (
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// selection is the configuration of a data source that looks at part of the fleet.
type selection struct {
	Selector *api.Selector `json:"selector"`
}

func selectorBlock() map[string]schema.Block {
	return map[string]schema.Block{"selector": schema.SingleNestedBlock{
		MarkdownDescription: "Which instances to look at. By default, all.",
		Attributes: map[string]schema.Attribute{
			"type": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "The name of a `dibs_resource_type`. By default, any.",
			},
			"instance": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "The name of one `dibs_resource_instance`. By default, any.",
			},
			"attributes": schema.MapAttribute{
				Optional:    true,
				ElementType: types.StringType,
				MarkdownDescription: "Values that the instance's attributes must have, " +
					"compared by each attribute's type. `\"\"` matches any value.",
			},
			"where": schema.ListAttribute{
				Optional:    true,
				ElementType: types.StringType,
				MarkdownDescription: "Conditions that must all hold, such as `rack != r2`, `driver >= 550.54` or " +
					"`fabric in (ib, roce)`. They are written as in the selector of a `dibs_reservation`.",
			},
		},
	}}
}

func validateSelection(s selection, unknown demand.Unknown) api.Problems {
	_, problems := demand.ParseSelector(api.Root.Field("selector"), s.Selector, unknown)
	return problems
}

// diagnoseSelection reports the failure of a read with a selector. A selector that names a missing
// instance, type or attribute gives only a warning, because it matches nothing until that is created.
func diagnoseSelection(err error, configType tftypes.Type) diag.Diagnostics {
	failure, fromDibs := errors.AsType[*api.Error](err)
	if !fromDibs || len(failure.Problems) == 0 {
		return tfschema.DiagnoseError(err, configType)
	}
	const advice = "If this apply creates what is missing, add depends_on, so that the read waits for it."
	var diags diag.Diagnostics
	for _, problem := range failure.Problems {
		detail := hint.Terraform.Problem(problem) + "\n\n" + advice
		diags.AddAttributeWarning(path.Root("selector"), "Selector matches nothing", detail)
	}
	return diags
}
