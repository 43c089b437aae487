package functions_test

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

func TestNullInputsCountAsOmittedAndNullOptionsAreRefused(t *testing.T) {
	t.Parallel()
	w := acctest.New(t).Workspace(`
		output "a" { value = provider::dibs::blueprint("inputs: {a: {default: 1}}", null).inputs.a }`)
	w.Apply()
	expectOutputJSON(t, w, "a", `"1"`)
	w.Write("main.tf", `output "a" { value = provider::dibs::docker({}, null) }`)
	w.Fail(acctest.Says("must not be null"), "plan")
}

func TestNullIsReadAsOpenTofuSendsIt(t *testing.T) {
	t.Parallel()
	server, err := acctest.New(t).Server()
	if err != nil {
		t.Fatal(err)
	}
	source := tftypes.NewValue(tftypes.String, "inputs: {a: {default: 1}}")
	yaml, err := tfprotov6.NewDynamicValue(tftypes.String, source)
	if err != nil {
		t.Fatal(err)
	}
	request := &tfprotov6.CallFunctionRequest{Name: "blueprint", Arguments: []*tfprotov6.DynamicValue{&yaml, {}}}
	resp, err := server.CallFunction(t.Context(), request)
	if err != nil || resp.Error != nil {
		t.Fatal(err, resp)
	}
}
