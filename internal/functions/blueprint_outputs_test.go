package functions_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

func TestBlueprintOutputsReadsSavedFilesByNumber(t *testing.T) {
	t.Parallel()
	w := acctest.New(t).Workspace(`
		output "outputs" { value = provider::dibs::blueprint_outputs(file("b.yaml"), {}, {}, local.saved) }`)
	w.Write("b.yaml", `
grains:
  a: {kind: shell, spec: {outputs: [x, y], activities: {deploy: {commands: [x=1 y=2]}}}}
outputs:
  x: {value: '{{ .grains.a.outputs.x | upcase }}'}
  y: {value: '{{ .grains.a.outputs.y }}'}
`)
	w.Write("saved.tf", `locals { saved = { x = "a" } }`)
	w.Fail(acctest.Says(`"saved" parameter: "x" is not the name of a file`), "plan")

	w.Write("saved.tf", `locals { saved = { 1 = "{{ a }}", 2 = null } }`)
	w.Apply()
	expectOutputJSON(t, w, "outputs", `{"x": "{{ A }}", "y": null}`)
}
