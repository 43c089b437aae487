package resources

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// planning is one resource's plan in the making. It owes nothing to the
// database, and never predicts a placement.
type planning[T api.Object] struct {
	// wanted is the configuration, but for what is unknown.
	wanted  T
	unknown demand.Unknown
	// before is nil when the object is new.
	before *T

	config, state, plan tfschema.Object
	replacedBy          []string
	link                tfschema.Link
	response            *resource.ModifyPlanResponse
}

func (m *managed[T]) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if !req.State.Raw.IsNull() {
		m.link.Preview.Planned(tfschema.Get[string](tfschema.Open(req.State.Raw), "id"))
	}
	if req.Plan.Raw.IsNull() {
		m.previewDelete(ctx, req.State.Raw)
		return
	}
	p := planning[T]{
		config: tfschema.Open(req.Config.Raw), state: tfschema.Open(req.State.Raw), plan: tfschema.Open(req.Plan.Raw),
		replacedBy: m.replacedBy, link: m.link, response: resp,
	}
	p.wanted, p.unknown, _ = tfschema.Decode[T](req.Config.Raw) // validation has reported any problems
	if !req.State.Raw.IsNull() {
		before, _, _ := tfschema.Decode[T](withoutResults(req.State.Raw))
		p.before = &before
		p.keep("id", "database_id")
	}
	if m.plan != nil {
		m.plan(p)
	}
	resp.RequiresReplace.Append(p.replacing()...)
	resp.Plan.Raw = p.plan.Value()
	p.preview(ctx)
}

// replacing lists the attributes whose planned change needs a new object.
func (p planning[T]) replacing() (changed path.Paths) {
	for _, name := range p.replacedBy {
		if p.before != nil && !p.plan.Attributes[name].Equal(p.state.Attributes[name]) {
			changed.Append(path.Root(name))
		}
	}
	return changed
}

// keep plans attributes that the configuration omits to stay as they are.
func (p planning[T]) keep(names ...string) {
	for _, name := range names {
		if p.before != nil && p.config.Attributes[name].IsNull() {
			p.plan.Attributes[name] = p.state.Attributes[name]
		}
	}
}

// forget plans attributes as known only after the apply.
func (p planning[T]) forget(names ...string) {
	for _, name := range names {
		p.plan.Attributes[name] = tftypes.NewValue(p.plan.Type.AttributeTypes[name], tftypes.UnknownValue)
	}
}
