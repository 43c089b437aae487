package blueprint_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint"
)

const oneRig = "resources: {rig: {selector: {type: rig}}}\n"

func expectOneRig(t *testing.T, source string, inputs map[string]string) *blueprint.Blueprint {
	t.Helper()
	b, err := blueprint.Read(source, inputs)
	if err != nil {
		t.Fatalf("%.200s\n%v", source, err)
	}
	selector := &api.Selector{Type: new("rig"), Quantity: new(int64(1)), Attributes: map[string]string{}}
	if diff := cmp.Diff([]api.Request{{Name: new("rig"), Selector: selector}}, b.Requests); diff != "" {
		t.Errorf("%.200s\n%s", source, diff)
	}
	return b
}

func TestBlueprintsWrittenForTheLaunchFormReserveAndRun(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"multi-select.yaml", "launch-form.yaml", "unused-input-type.yaml"} {
		source, err := os.ReadFile(filepath.Join("testdata", "one-rig", name))
		if err != nil {
			t.Fatal(err)
		}
		if err := expectOneRig(t, string(source), nil).CheckGrains(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAFaultyInputStopsOnlyWhatNeedsIt(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		declaration string
		line        int
		detail      string
	}{
		{"", 0, "has no default"},
		{"{type: credentials}", 0, "has no default"},
		{"{type: dictionary, default: a}", 1, `no inputs of type "dictionary"`},
		{"{default: a, max-files: 5}", 1, `"max-files" is not a key`},
		{"{default: a, sensitve: true}", 1, `Did you mean "sensitive"?`},
		{"{default: [low, mid]}", 1, "must be a single value"},
		{"{default: '{{ .params.a }}'}", 1, "not a template"},
		{"{default: !env A}", 1, `tag "!env"`},
		{"{default: c, allowed-values: [a, b]}", 1, "The allowed values are"},
		{"{default: a, allowed-values: '{{ .params.a }}'}", 1, "must be a list"},
		{"{default: a, pattern: '(?!b)'}", 1, "RE2"},
		{"{pattern: '(a?){1000}b', default: " + strings.Repeat("a", 1<<16) + "}", 1, "32 MiB"},
	} {
		inputs := "inputs: {kind: {default: rig}, a: " + c.declaration + "}\n"
		b := expectOneRig(t, inputs+"resources: {rig: {selector: {type: '{{ .inputs.kind }}'}}}", nil)
		if diff := cmp.Diff(map[string]string{"kind": "rig"}, b.Inputs); diff != "" {
			t.Error(diff)
		}
		expectProblem(t, b.CheckGrains(), c.line, c.detail)

		for _, reads := range []string{`{{ .inputs.a }}`, `{% assign name = "a" %}{{ .inputs[name] | default: "" }}`} {
			_, err := blueprint.Read(inputs+"resources: {rig: {selector: {type: '"+reads+"'}}}", nil)
			expectProblem(t, err, c.line, c.detail)
		}
	}
}

func TestReservingIgnoresOtherSections(t *testing.T) {
	t.Parallel()
	for _, section := range []string{
		"labels: [team: a]",
		"environment: {environment_name: a}",
		"env_references: {a: {labels-selector: b}}",
		"api_access: true",
		"outputs: {a: {value: '{{ \"now\" | date: \"%s\" }}'}}",
		"workflow: {timeout: 5, triggers: [{type: cron}]}",
		"grains: {a: {kind: cloudformation, spec: {region: !Ref region}}}",
	} {
		expectOneRig(t, oneRig+section, nil)
	}
}

func TestReservingStillRefusesTheCallersMistakes(t *testing.T) {
	t.Parallel()
	const source = oneRig + "inputs: {a: {allowed-values: [b]}}"
	_, err := blueprint.Read(source, map[string]string{"a": "c"})
	expectProblem(t, err, 0, "The allowed values are")
	_, err = blueprint.Read(source, map[string]string{"z": "c"})
	expectProblem(t, err, 0, `no input "z"`)
	_, err = blueprint.Read(strings.Replace(source, "resources", "Resource", 1), nil)
	expectProblem(t, err, 1, `Did you mean "resources"?`)
}

func TestAMultiSelectInputTakesSeveralAllowedValues(t *testing.T) {
	t.Parallel()
	const source = oneRig + "inputs: {bands: {style: multi-select, allowed-values: [low, mid]}}"
	for _, value := range []string{"low", "low,mid", "mid, low", `["low", "mid"]`, "[]", ""} {
		if got := expectOneRig(t, source, map[string]string{"bands": value}).Inputs["bands"]; got != value {
			t.Errorf("got %q, want %q", got, value)
		}
	}
	for _, value := range []string{"high", "low,high", `["low","high"]`} {
		_, err := blueprint.Read(source, map[string]string{"bands": value})
		expectProblem(t, err, 0, "The allowed values are")
	}
}
