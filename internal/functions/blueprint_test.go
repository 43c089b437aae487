package functions_test

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

func expectOutputJSON(t *testing.T, w *acctest.Workspace, name, want string) {
	t.Helper()
	var wanted any
	if err := json.Unmarshal([]byte(want), &wanted); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(wanted, acctest.Output[any](w, name)); diff != "" {
		t.Errorf("output %s: %s", name, diff)
	}
}

func TestBlueprintReadsAFileSavedOnWindows(t *testing.T) {
	t.Parallel()
	w := acctest.New(t).Workspace(`
		output "read" { value = provider::dibs::blueprint(file("b.yaml"), { count = 2, band = null }) }
		output "bare" { value = provider::dibs::blueprint("resources: {any: {selector: {}}}", null) }`)
	w.Write("b.yaml", "\ufeffinputs:\r\n  count:\r\n    allowed-values: ['1', '2']\r\n"+
		"  band:\r\n    default: 1\r\n"+
		"resources:\r\n  scopes:\r\n  selector:\r\n    type: scope\r\n"+
		"    quantity: '{{ .inputs.count }}'\r\n    attributes:\r\n      - serial: ''\r\n")
	w.Apply()
	expectOutputJSON(t, w, "read", `{"inputs": {"band": "1", "count": "2"},
		"requests": [{"name": "scopes", "selector": {"type": "scope", "quantity": 2, "attributes": {"serial": ""}}}]}`)
	expectOutputJSON(t, w, "bare", `{"inputs": {},
		"requests": [{"name": "any", "selector": {"type": null, "quantity": 1, "attributes": {}}}]}`)
}

func TestBlueprintBlamesTheArgumentAtFault(t *testing.T) {
	t.Parallel()
	acctest.New(t).Workspace(`
		locals { yaml = provider::dibs::blueprint("inputs:\n  a: b: c", {}) }
		output "inputs" { value = provider::dibs::blueprint("inputs: {band: {default: a}}", { bnad = 1, bands = 1 }) }
		output "any_of" {
			value = provider::dibs::blueprint("resources: {r: {selector: {any-of: [attributes: [a: 1]]}}}", {})
		}`,
	).Fail(acctest.Says(`"yaml" parameter: Line 2: This is not valid YAML`,
		`"inputs" parameter: The blueprint has no input "bands"`,
		`"r" has any-of`, "Call blueprint_requests"), "validate")
}
