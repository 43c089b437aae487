package resources

import (
	"context"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// Terraform plans a replacement in two calls. The first has the old state. The second has
// no state, like a create, but it does have the private state that the first call left.
//
// If an attribute forces the replacement, the first call knows, and previews it. But with -replace or
// replace_triggered_by, the first call sees an object that stays. So it saves the id of a claim or an instance in the
// private state under keptIDKey, and the second call, if there is one, previews the replacement of that object.
// That counts for the rest of the plan, but Terraform shows no warning of a second call.
const keptIDKey = "kept"

// noAction stands for a plan that gives the preview nothing to try.
const noAction forecast.Action = ""

func (m *managed[T]) previewDelete(ctx context.Context, state tftypes.Value) diag.Diagnostics {
	if m.provider.Preview == nil || state.IsNull() {
		return nil
	}
	before := forecast.Read(decodeInputs[T](state), nil)
	findings := m.provider.Preview.Add(ctx, forecast.Change{Action: forecast.Delete, Before: before})
	return diagnoseFindings(findings, state.Type())
}

func diagnoseFindings(findings []forecast.Finding, objectType tftypes.Type) diag.Diagnostics {
	var diags diag.Diagnostics
	for _, finding := range findings {
		if finding.Certain {
			diags.Append(tfschema.Diagnose(api.Problems{finding.Problem}, objectType)...)
		} else {
			diags.Append(tfschema.Warning(finding.Problem, objectType))
		}
	}
	return diags
}

// preview tries the planned change on the provider's copy of the fleet, and reports what the apply may refuse.
func (p planner[T]) preview(ctx context.Context) {
	if p.before == nil && p.provider.WarnOfCreate != nil {
		p.response.Diagnostics.Append(p.provider.WarnOfCreate(ctx)...)
	}
	if p.provider.Preview == nil {
		return
	}
	kind := api.KindOf[T]()
	action := p.action(ctx)
	var keptID string
	if kind.IsClaim() || kind == api.KindResourceInstance {
		keptID = p.loadKeptID(ctx)
		p.saveKeptID(ctx, action)
	}

	stays := p.before != nil && action != forecast.Replace
	if stays && kind.IsClaim() {
		findings := p.provider.Preview.KeepClaim(api.MetaOf(p.before).ID)
		p.response.Diagnostics.Append(diagnoseFindings(findings, p.plan.Type)...)
	}
	if stays && p.provider.Preview.ExpectsReplacement(kind) {
		findings := p.provider.Preview.IfReplaced(ctx, p.readBefore(), p.readPlanned())
		p.response.Diagnostics.Append(diagnoseFindings(findings, p.plan.Type)...)
	}

	isExpired := tfschema.Get[api.ClaimStatus](p.state, "status") == api.Expired
	switch {
	case p.before == nil && keptID != "":
		p.previewChange(ctx, forecast.Replace, &forecast.Object{Kind: kind, ID: keptID})
	case action == noAction:
		if kind == api.KindResourceType {
			p.provider.Preview.KeepType(tfschema.Get[string](p.plan, "name"))
		}
	case action == forecast.Update && isExpired:
		// planLease has already warned that the update will fail.
	case p.before == nil:
		p.previewChange(ctx, action, nil)
	default:
		p.previewChange(ctx, action, p.readBefore())
	}
}

// readBefore returns the object that the state has.
func (p planner[T]) readBefore() *forecast.Object {
	object := *p.before
	if isDegraded(p.state) {
		object, _, _ = tfschema.Decode[T](p.state.Value()) // A remedy needs the problems and the allocations too.
	}
	return forecast.Read(object, nil)
}

// readPlanned returns the object that the plan asks for.
func (p planner[T]) readPlanned() *forecast.Object {
	after := forecast.Read(p.wanted, p.unknown)
	after.Origin = p.provider.Origin
	// The plan may have a project that the configuration lacks, from the provider or from the state.
	if project := tfschema.Get[*string](p.plan, "project"); project != nil {
		after.Project = project
	}
	// A take-over needs the old claim's owner. For any other change, the owner has no bearing on what fits.
	if p.unknown.Covers("/owner") && tfschema.Get[string](p.plan, "if_exists") == api.IfExistsTakeOver {
		after.Unknown = append(after.Unknown, "/owner")
	}
	return after
}

func (p planner[T]) previewChange(ctx context.Context, action forecast.Action, before *forecast.Object) {
	change := forecast.Change{Action: action, Before: before, After: p.readPlanned()}
	change.OnlyRepairs = action == forecast.Update && !isEdited(p.state, p.plan)
	findings := p.provider.Preview.Add(ctx, change)
	p.response.Diagnostics.Append(diagnoseFindings(findings, p.plan.Type)...)
}

// action returns what the plan does in dibs.
func (p planner[T]) action(ctx context.Context) forecast.Action {
	switch {
	case p.before == nil && savedVersion(ctx, p.response.Private) != 0:
		// This is the second call of a replacement, which must not count as a create too.
		return noAction
	case p.before == nil:
		return forecast.Create
	case len(p.response.RequiresReplace) > 0:
		return forecast.Replace
	case isEdited(p.state, p.plan), p.repairs():
		return forecast.Update
	default:
		return noAction
	}
}

func (p planner[T]) loadKeptID(ctx context.Context) string {
	quoted, _ := p.response.Private.GetKey(ctx, keptIDKey)
	id, _ := strconv.Unquote(string(quoted))
	return id
}

// saveKeptID saves the id of an object that this call does not replace. Otherwise it clears the key.
func (p planner[T]) saveKeptID(ctx context.Context, action forecast.Action) {
	var quoted []byte // Private state holds JSON.
	if p.before != nil && action != forecast.Replace {
		quoted = strconv.AppendQuote(nil, api.MetaOf(p.before).ID)
	}
	p.response.Diagnostics.Append(p.response.Private.SetKey(ctx, keptIDKey, quoted)...)
}
