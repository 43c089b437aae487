package functions_test

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/acctest"
)

func TestNullOptionsAndInputsCountAsOmitted(t *testing.T) {
	t.Parallel()
	w := acctest.New(t).Workspace(`
		variable "options" {
			type    = object({ shm = optional(string) })
			default = null
		}
		output "same" {
			value = [
				provider::dibs::docker({}, var.options) == provider::dibs::docker({}),
				provider::dibs::kubernetes({}, var.options) == provider::dibs::kubernetes({}),
				provider::dibs::blueprint("inputs: {a: {default: 1}}", null).inputs.a == "1",
			]
		}`)
	w.Apply()
	expectOutputJSON(t, w, "same", `[true, true, true]`)
}

func TestNullIsReadAsOpenTofuSendsIt(t *testing.T) {
	t.Parallel()
	server, err := acctest.New(t).Server()
	if err != nil {
		t.Fatal(err)
	}
	yaml, err := tfprotov6.NewDynamicValue(tftypes.String, tftypes.NewValue(tftypes.String, "inputs: {a: {default: 1}}"))
	if err != nil {
		t.Fatal(err)
	}
	resp, err := server.CallFunction(t.Context(), &tfprotov6.CallFunctionRequest{Name: "blueprint", Arguments: []*tfprotov6.DynamicValue{&yaml, {}}})
	if err != nil || resp.Error != nil {
		t.Fatal(err, resp)
	}
}
