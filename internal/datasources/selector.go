package datasources

import (
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// selection is the configuration of a data source that looks at part of the fleet.
type selection struct {
	Selector *api.Selector `json:"selector"`
}

func selectorBlock() map[string]schema.Block {
	return map[string]schema.Block{"selector": schema.SingleNestedBlock{
		MarkdownDescription: "Which instances to look at. By default, all.",
		Attributes: map[string]schema.Attribute{
			"type":     schema.StringAttribute{Optional: true, MarkdownDescription: "The name of a `dibs_resource_type`. By default, any."},
			"instance": schema.StringAttribute{Optional: true, MarkdownDescription: "The name of one `dibs_resource_instance`. By default, any."},
			"attributes": schema.MapAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "Values that the instance's attributes must have, compared by each attribute's type. `\"\"` matches any value.",
			},
		},
	}}
}

func checkSelection(s selection, unknown demand.Unknown) api.Problems {
	_, problems := demand.ParseSelector(api.Root.Field("selector"), s.Selector, unknown)
	return problems
}

// selectionFailed is [call.failed], except that a selector which names a missing
// instance, type or attribute only warns: it matches nothing until they are created.
func (c *call) selectionFailed(err error) bool {
	failure, ok := errors.AsType[*api.Error](err)
	if !ok || len(failure.Problems) == 0 {
		return c.failed(err)
	}
	for _, p := range failure.Problems {
		c.diags.AddAttributeWarning(path.Root("selector"), "Selector matches nothing",
			p.Detail+"\n\nIf this apply creates what is missing, add depends_on, so that the read waits for it.")
	}
	return true
}
