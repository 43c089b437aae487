package tfschema

import (
	"context"
	"crypto/tls"
	"errors"
	"slices"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Diagnose reports each problem as an error on its own attribute, in an object of the given type.
func Diagnose(problems api.Problems, objectType tftypes.Type) diag.Diagnostics {
	var diags diag.Diagnostics
	for _, problem := range problems {
		at, detail := locate(problem, objectType)
		if len(at.Steps()) == 0 {
			diags.AddError(problem.Summary, detail)
		} else {
			diags.AddAttributeError(at, problem.Summary, detail)
		}
	}
	return diags
}

// Warning reports a problem as a warning on its own attribute, in an object of the given type.
func Warning(problem api.Problem, objectType tftypes.Type) diag.Diagnostic {
	at, detail := locate(problem, objectType)
	if len(at.Steps()) == 0 {
		return diag.NewWarningDiagnostic(problem.Summary, detail)
	}
	return diag.NewAttributeWarningDiagnostic(at, problem.Summary, detail)
}

// locate returns the attribute to which a problem belongs, and the problem's text with its hints.
// If Terraform cannot point at the exact field, the text says where the problem is.
func locate(problem api.Problem, objectType tftypes.Type) (at path.Path, detail string) {
	at = attributePath(problem.Field, objectType)
	switch len(at.Steps()) {
	case 0:
		return at, hint.Terraform.ProblemWithField(problem)
	case len(problem.Field.Steps()):
		return at, hint.Terraform.Problem(problem)
	default:
		return at, "In " + at.String() + ": " + hint.Terraform.Problem(problem)
	}
}

// DiagnoseError reports the failure of a call to dibs about an object of the given type. A nil error gives nothing.
func DiagnoseError(err error, objectType tftypes.Type) diag.Diagnostics {
	if failure, fromDibs := errors.AsType[*api.Error](err); fromDibs {
		return DiagnoseRefusal(failure, "", objectType)
	}
	var diags diag.Diagnostics
	if errors.Is(err, context.Canceled) {
		diags.AddError("Interrupted", "Terraform was stopped before dibs had done this. Run it again to go on.")
	} else if err != nil {
		diags.AddError("No answer from dibs", describeConnectionError(err))
	}
	return diags
}

// describeConnectionError adds to the client's message the name that the CA file has in Terraform.
func describeConnectionError(err error) string {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return err.Error() + "\n\nIn the provider block, the CA file is set with ca_file."
	}
	return err.Error()
}

// DiagnoseRefusal reports an error of dibs with its title, its code and its hints, and then any advice
// as a last paragraph. An error that lists invalid fields is reported on those fields instead.
func DiagnoseRefusal(failure *api.Error, advice string, objectType tftypes.Type) diag.Diagnostics {
	if len(failure.Problems) > 0 {
		return Diagnose(problemsWithAllHints(failure), objectType)
	}
	detail := hint.Terraform.Detail(failure)
	if advice != "" {
		detail += "\n\n" + advice
	}
	return diag.Diagnostics{diag.NewErrorDiagnostic(failure.Title+" ("+string(failure.Code)+")", detail)}
}

// problemsWithAllHints returns an error's problems. The last one also gets the hints that only the error has.
func problemsWithAllHints(failure *api.Error) api.Problems {
	problems := slices.Clone(failure.Problems)
	last := &problems[len(problems)-1]
	for _, h := range failure.Hints {
		hasHint := func(problem api.Problem) bool { return slices.Contains(problem.Hints, h) }
		if !slices.ContainsFunc(problems, hasHint) {
			last.Hints = append(slices.Clone(last.Hints), h)
		}
	}
	return problems
}

// attributePath converts a field's path to a Terraform path. It stops where Terraform can no longer
// find the place in the source, which is after any blocks, one attribute and one element of that attribute.
func attributePath(field api.Path, objectType tftypes.Type) path.Path {
	at := path.Empty()
	current := objectType
	for _, step := range field.Steps() {
		switch t := current.(type) {
		case tftypes.Object:
			name, found := hclName(t, step)
			if !found {
				return at
			}
			at = at.AtName(name)
			current = t.AttributeTypes[name]
		case tftypes.Map:
			return at.AtMapKey(step)
		case tftypes.List:
			index, err := strconv.Atoi(step)
			if err != nil {
				return at
			}
			at = at.AtListIndex(index)
			current = t.ElementType
			if !current.Is(tftypes.Object{}) {
				return at
			}
		default:
			return at
		}
	}
	return at
}

// hclName returns the name of the attribute or block that holds a JSON field.
func hclName(object tftypes.Object, jsonName string) (name string, found bool) {
	if object.AttributeTypes[jsonName] != nil {
		return jsonName, true
	}
	block, _ := api.BlockOfList(jsonName)
	return block, object.AttributeTypes[block] != nil
}

// NotAChoice returns the problem of a top-level attribute whose value is not one of its choices.
func NotAChoice(attribute, given string, choices []string) api.Problem {
	suggestion := spell.DidYouMean(given, choices)
	return api.Problem{
		Field:   api.Root.Field(attribute),
		Summary: "Unknown " + attribute,
		Detail:  spell.Quote(given) + " is not a choice." + suggestion + " Choose " + spell.Or(choices) + ".",
	}
}
