package tfschema_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// describe gives each diagnostic as "severity at path: detail".
func describe(diags diag.Diagnostics) []string {
	var lines []string
	for _, d := range diags {
		place := d.Severity().String()
		if located, ok := d.(diag.DiagnosticWithPath); ok {
			place += " at " + located.Path().String()
		}
		lines = append(lines, place+": "+d.Detail())
	}
	return lines
}

func TestEveryDiagnosticHasItsHintsInTerraformsWords(t *testing.T) {
	t.Parallel()
	request := tftypes.Object{AttributeTypes: map[string]tftypes.Type{"name": tftypes.String}}
	object := tftypes.Object{AttributeTypes: map[string]tftypes.Type{"request": tftypes.List{ElementType: request}}}

	step := api.Hint{ID: api.HintReadAgain}
	explained := "It failed. " + hint.Terraform.Text(step)
	problem := func(field api.Path, hints ...api.Hint) api.Problem {
		return api.Problem{Field: field, Summary: "Failed", Detail: "It failed.", Hints: hints}
	}
	refusal := api.Errorf(api.Conflict, "Failed", "It failed.").WithHints(step)
	invalid := func(problems ...api.Problem) error {
		return &api.Error{Code: api.Invalid, Problems: problems, Hints: []api.Hint{step}}
	}

	for name, test := range map[string]struct {
		got  diag.Diagnostics
		want []string
	}{
		"an error": {
			got:  tfschema.DiagnoseError(fmt.Errorf("wrapped: %w", refusal), object),
			want: []string{"Error: " + explained},
		},
		"an error with advice": {
			got:  tfschema.DiagnoseRefusal(refusal, "Also do this.", object),
			want: []string{"Error: " + explained + "\n\nAlso do this."},
		},
		"a problem in a repeated block": {
			got:  tfschema.Diagnose(api.Problems{problem("/requests/1/name", step)}, object),
			want: []string{"Error at request[1].name: " + explained},
		},
		"a problem below what Terraform can point at": {
			got:  tfschema.Diagnose(api.Problems{problem("/requests/1/other", step)}, object),
			want: []string{"Error at request[1]: In request[1]: " + explained},
		},
		"a problem outside the schema": {
			got:  tfschema.Diagnose(api.Problems{problem("/other", step)}, object),
			want: []string{"Error: other: " + explained},
		},
		"a warning": {
			got:  diag.Diagnostics{tfschema.Warning(problem("/requests", step), object)},
			want: []string{"Warning at request: " + explained},
		},
		"a hint that only the error has": {
			got:  tfschema.DiagnoseError(invalid(problem("/requests"), problem(api.Root)), object),
			want: []string{"Error at request: It failed.", "Error: " + explained},
		},
		"a hint that a problem has too": {
			got:  tfschema.DiagnoseError(invalid(problem("/requests", step), problem(api.Root)), object),
			want: []string{"Error at request: " + explained, "Error: It failed."},
		},
	} {
		if got := describe(test.got); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
