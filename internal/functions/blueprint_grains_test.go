package functions_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

func TestBlueprintGrainsChecksAtPlanAndRendersAtApply(t *testing.T) {
	t.Parallel()
	w := acctest.New(t).Workspace(`
		resource "terraform_data" "late" { input = "it's $(late)" }
		locals { allocations = { gpu = [{ instance = terraform_data.late.output }] } }
		output "grains" { value = provider::dibs::blueprint_grains(file("b.yaml"), {}, local.allocations) }`)
	const second = `
grains:
  second:
    kind: shell
    depends-on: first
    spec:
      agent: {name: '{{ .resources.gpu[0].instance }}'}
      activities: {deploy: {commands: ['echo {{ .resources.gpu[0].instance }}']}}
`
	w.Write("b.yaml", second+"  first: {kind: helm}")
	w.Fail(acctest.Says(`Line 9: The grain "first" is of kind "helm", and dibs runs only shell grains`), "plan")

	w.Write("b.yaml", second+
		"  first: {kind: shell, spec: {env-vars: [A: 1], activities: {destroy: {commands: [pwd]}}}}")
	w.Apply()
	expectOutputJSON(t, w, "grains", `{
		"first": {
			"deploy":  {"order": 0, "agent": null, "commands": [], "environment": {"A": "1"}},
			"destroy": {"order": 1, "agent": null, "commands": ["pwd"], "environment": {"A": "1"}}
		},
		"second": {
			"deploy":  {
				"order": 1, "agent": "it's $(late)",
				"commands": ["echo \"${DIBS_VALUE_1}\""], "environment": {"DIBS_VALUE_1": "it's $(late)"}
			},
			"destroy": {"order": 0, "agent": "it's $(late)", "commands": [], "environment": {}}
		}}`)
}
