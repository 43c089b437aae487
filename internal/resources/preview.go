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

// Terraform plans a replacement twice, the second time with no state but with the
// private state of the first. keptKey has there the id of an object that the first
// took to stay, as it does when only -replace or replace_triggered_by says otherwise.
const keptKey = "kept"

func (m *managed[T]) previewDelete(ctx context.Context, state tftypes.Value) {
	if m.link.Preview != nil && !state.IsNull() {
		before, _, _ := tfschema.Decode[T](withoutResults(state))
		m.link.Preview.Add(ctx, forecast.Change{Action: forecast.Delete, Before: forecast.Read(before, nil)})
	}
}

// preview tries the planned change on the plan's copy of the fleet.
func (p planning[T]) preview(ctx context.Context) {
	if p.link.Preview == nil {
		return
	}
	action, kept := p.action(ctx), p.keptID(ctx)
	if api.KindOf[T]().IsClaim() {
		p.noteKept(ctx, action)
	}
	change := forecast.Change{Action: action}
	switch {
	case p.before == nil && kept != "" && api.KindOf[T]().IsClaim():
		change.Action, change.Before = forecast.Replace, &forecast.Object{Kind: api.KindOf[T](), ID: kept}
	case action == "":
		if api.KindOf[T]() == api.KindResourceType {
			p.link.Preview.KeepType(tfschema.Get[string](p.plan, "name"))
		}
		return
	case action == forecast.Update && tfschema.Get[api.ClaimStatus](p.state, "status") == api.Expired:
		return // planLease has warned
	case p.before != nil:
		change.Before = forecast.Read(*p.before, nil)
	}
	change.After = forecast.Read(p.wanted, p.unknown)
	if project := tfschema.Get[*string](p.plan, "project"); project != nil {
		change.After.Project = project
	}
	for _, finding := range p.link.Preview.Add(ctx, change) {
		p.response.Diagnostics.Append(diagnoseFinding(finding, p.plan.Type))
	}
}

// action is "" if dibs is to change nothing, or the change has been counted.
func (p planning[T]) action(ctx context.Context) forecast.Action {
	switch {
	case p.before == nil && version(ctx, p.response.Private) != 0:
		return ""
	case p.before == nil:
		return forecast.Create
	case len(p.response.RequiresReplace) > 0:
		return forecast.Replace
	case isEdited(p.state, p.plan):
		return forecast.Update
	default:
		return ""
	}
}

func (p planning[T]) keptID(ctx context.Context) string {
	quoted, _ := p.response.Private.GetKey(ctx, keptKey)
	id, _ := strconv.Unquote(string(quoted))
	return id
}

func (p planning[T]) noteKept(ctx context.Context, action forecast.Action) {
	var quoted []byte
	if p.before != nil && action != forecast.Replace {
		quoted = strconv.AppendQuote(nil, api.MetaOf(p.before).ID)
	}
	p.response.Diagnostics.Append(p.response.Private.SetKey(ctx, keptKey, quoted)...)
}

func diagnoseFinding(finding forecast.Finding, in tftypes.Type) diag.Diagnostic {
	d := tfschema.Diagnose(api.Problems{finding.Problem}, in)[0]
	if finding.Certain {
		return d
	}
	warning := diag.NewWarningDiagnostic(d.Summary(), d.Detail())
	if located, ok := d.(diag.DiagnosticWithPath); ok {
		return diag.WithPath(located.Path(), warning)
	}
	return warning
}
