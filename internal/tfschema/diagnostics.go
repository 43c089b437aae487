package tfschema

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
)

// Diagnose reports each problem on its own attribute of an object of the given type.
func Diagnose(problems api.Problems, in tftypes.Type) diag.Diagnostics {
	var diags diag.Diagnostics
	for _, p := range problems {
		switch at := attributePath(p.Field, in); len(at.Steps()) {
		case 0:
			diags.AddError(p.Summary, p.String())
		case len(p.Field.Steps()):
			diags.AddAttributeError(at, p.Summary, hint.Terraform.Problem(p))
		default:
			diags.AddAttributeError(at, p.Summary, "In "+at.String()+": "+hint.Terraform.Problem(p))
		}
	}
	return diags
}

// DiagnoseError reports the failure of a call to dibs about an object of the
// given type. Errors of dibs keep their own summary and show their code.
func DiagnoseError(err error, in tftypes.Type) diag.Diagnostics {
	var diags diag.Diagnostics
	failure, fromDibs := errors.AsType[*api.Error](err)
	switch {
	case err == nil:
	case !fromDibs && errors.Is(err, context.Canceled):
		diags.AddError("Interrupted", "Terraform was stopped before dibs had done this. Run it again to go on.")
	case !fromDibs:
		diags.AddError("No answer from dibs", err.Error())
	case len(failure.Problems) > 0:
		return Diagnose(failure.Problems, in)
	default:
		diags.AddError(failure.Title+" ("+string(failure.Code)+")", hint.Terraform.Detail(failure))
	}
	return diags
}

// attributePath follows a field's path through a type for as far as Terraform
// can find it in the source: through blocks, to an attribute and one element of it.
func attributePath(field api.Path, in tftypes.Type) path.Path {
	at := path.Empty()
	for _, step := range field.Steps() {
		switch t := in.(type) {
		case tftypes.Object:
			if t.AttributeTypes[step] == nil {
				step = strings.TrimSuffix(step, "s")
			}
			if in = t.AttributeTypes[step]; in == nil {
				return at
			}
			at = at.AtName(step)
		case tftypes.Map:
			return at.AtMapKey(step)
		case tftypes.List:
			index, err := strconv.Atoi(step)
			if err != nil {
				return at
			}
			if at, in = at.AtListIndex(index), t.ElementType; !in.Is(tftypes.Object{}) {
				return at
			}
		default:
			return at
		}
	}
	return at
}
