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

// planner holds what is needed to plan one resource. The planned values follow from the
// configuration and the state alone. They never depend on the database, and never predict a placement.
type planner[T api.Object] struct {
	// wanted is the decoded configuration. The fields listed in unknown have their zero values.
	wanted  T
	unknown demand.Unknown
	// before is the decoded state. It is nil if the object is new.
	before *T
	// following has the parts of a reservation that lie in bundles which the same plan repairs.
	following []string

	// The planner's methods edit the attributes of plan in place.
	config, state, plan tfschema.Object

	replacedBy []string
	provider   tfschema.ProviderData
	response   *resource.ModifyPlanResponse
}

func (m *managed[T]) ModifyPlan(
	ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse,
) {
	state := tfschema.ObjectOf(req.State.Raw)
	exists := !req.State.Raw.IsNull()
	if exists {
		m.provider.Preview.Planned(tfschema.Get[string](state, "id"))
	}
	if req.Plan.Raw.IsNull() {
		resp.Diagnostics.Append(m.previewDelete(ctx, req.State.Raw)...)
		return
	}

	wanted, unknown, _ := tfschema.Decode[T](req.Config.Raw) // ValidateConfig has reported any problems.
	p := planner[T]{
		wanted:     wanted,
		unknown:    unknown,
		config:     tfschema.ObjectOf(req.Config.Raw),
		state:      state,
		plan:       tfschema.ObjectOf(req.Plan.Raw),
		replacedBy: m.replacedBy,
		provider:   m.provider,
		response:   resp,
	}
	if exists {
		p.before = new(decodeInputs[T](req.State.Raw))
		p.following = savedFollowing(ctx, req.Private)
		p.keepFromState("id", "database_id")
	}
	if m.plan != nil {
		m.plan(p)
	}
	resp.RequiresReplace.Append(p.replacingAttributes()...)
	resp.Plan.Raw = p.plan.Value()
	p.preview(ctx)
}

// replacingAttributes lists the attributes whose planned change replaces the object.
func (p planner[T]) replacingAttributes() path.Paths {
	var changed path.Paths
	for _, name := range p.replacedBy {
		if p.before != nil && !p.plan.Attributes[name].Equal(p.state.Attributes[name]) {
			changed.Append(path.Root(name))
		}
	}
	return changed
}

// keepFromState plans each attribute to keep its value, if the object exists and the configuration omits it.
func (p planner[T]) keepFromState(names ...string) {
	for _, name := range names {
		if p.before != nil && p.config.Attributes[name].IsNull() {
			p.plan.Attributes[name] = p.state.Attributes[name]
		}
	}
}

// markUnknown plans attributes as known only after the apply.
func (p planner[T]) markUnknown(names ...string) {
	for _, name := range names {
		p.plan.Attributes[name] = unknownValue(p.plan.Type.AttributeTypes[name])
	}
}

func unknownValue(t tftypes.Type) tftypes.Value { return tftypes.NewValue(t, tftypes.UnknownValue) }
