package planjson_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast/planjson"
)

// sketch has the parts of a plan's JSON that these tests vary, each in the form that Terraform prints.
type sketch struct {
	providers, blocks, changes []string
}

func (s sketch) read(selection planjson.Selection, caller planjson.Caller) (planjson.Plan, error) {
	const format = `{"format_version": "1.2", "planned_values": {}, "variables": {"token": {"value": "secret"}},
		"configuration": {"provider_config": {%s}, "root_module": {"resources": [%s], "module_calls": {"site":
			{"module": {"resources": [{"address": "dibs_reservation.r", "provider_config_key": "dibs.s"}]}}}}},
		"resource_changes": [%s]}`
	list := func(items []string) string { return strings.Join(items, ",") }
	text := fmt.Sprintf(format, list(s.providers), list(s.blocks), list(s.changes))
	return planjson.Read(strings.NewReader(text), selection, caller)
}

// expectUnknown checks what is unknown of the plan's first change.
func (s sketch) expectUnknown(t *testing.T, name string, caller planjson.Caller, want string) planjson.Plan {
	t.Helper()
	plan, err := s.read(planjson.Selection{}, caller)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	if got := fmt.Sprint(plan.Changes[0].After.Unknown); got != want {
		t.Errorf("%s: %s is unknown, want %s", name, got, want)
	}
	return plan
}

// refers is an attribute whose expression has some references.
func refers(attribute string, references ...string) string {
	return fmt.Sprintf(`%q: {"references": ["%s"]}`, attribute, strings.Join(references, `", "`))
}

func provider(key, attributes string) string {
	return fmt.Sprintf(`%q: {"full_name": "terraform.local/dibs/dibs", "expressions": {%s}}`, key, attributes)
}

func block(address, provider, attributes string, fields ...string) string {
	fields = append(fields, `"expressions": {`+attributes+`}`)
	return fmt.Sprintf(`{"address": %q, "provider_config_key": %q, %s}`, address, provider, strings.Join(fields, ","))
}

// create makes a resource whose id and one other attribute are unknown.
func create(address, unknown string) string {
	const format = `{"address": %q, "type": %q, "change": {"actions": ["create"], "after": {},
		"after_unknown": {"id": true, %q: true}}}`
	steps := strings.Split(address, ".")
	return fmt.Sprintf(format, address, steps[len(steps)-2], unknown)
}

func TestAProjectFromALocalMayComeFromAnyResourceThatDoesNotDependOnTheClaim(t *testing.T) {
	t.Parallel()
	const r, other = "dibs_reservation.r", "dibs_reservation.other"
	plan := sketch{
		blocks:  []string{block(r, "dibs", refers("project", "local.p")), block(other, "dibs", "")},
		changes: []string{create(r+"[0]", "project"), create(r+"[1]", "project")},
	}
	plan.expectUnknown(t, "alone", planjson.Caller{}, "[]")
	plan.changes = append(plan.changes, create(other, "project"))
	plan.expectUnknown(t, "beside another claim", planjson.Caller{}, "[project]")
	plan.blocks[1] = block(other, "dibs", refers("name", r))
	plan.expectUnknown(t, "before another claim", planjson.Caller{}, "[]")
}

func TestAConditionThatMayBeUnknownHidesAGroup(t *testing.T) {
	t.Parallel()
	const r, g = "dibs_reservation.r", "dibs_resource_group.g"
	const constant, calls = `"for_each_expression": {"constant_value": {"a": {"o": false}}}`, `"depends_on": []`
	for name, c := range map[string]struct {
		forEach    string
		references []string
		want       string
	}{
		"a field of each.value": {calls, []string{"each.value.o", "each.value", g + ".id", g}, "[resource_group]"},
		"each.value":            {calls, []string{"each.value", g + ".id", g}, "[resource_group]"},
		"the id itself":         {calls, []string{g + ".id", g, g + ".id", g}, "[resource_group]"},
		"a constant for_each":   {constant, []string{"each.value.o", "each.value", g + ".id", g}, "[]"},
		"each.value as the key": {calls, []string{g, "each.value"}, "[]"},
	} {
		inner := block(r, "dibs", refers("resource_group", c.references...), c.forEach)
		sketch{
			blocks:  []string{inner, block(g, "dibs", "")},
			changes: []string{create(r+`["a"]`, "resource_group"), create(g, "project")},
		}.expectUnknown(t, name, planjson.Caller{}, c.want)
	}
}

func TestAClaimWithNoProjectIsUnknownUnderATokenThatMayNotBeTheCallers(t *testing.T) {
	t.Parallel()
	const r, other = "dibs_reservation.r", "dibs_reservation.other"
	with := func(token string) sketch {
		return sketch{
			providers: []string{provider("dibs.m", refers("token", token)), provider("dibs", "")},
			blocks:    []string{block(r, "dibs.m", ""), block(other, "dibs", "")},
			changes:   []string{create(r, "project")},
		}
	}
	ephemeral := with("ephemeral.dibs_token.t.secret")
	ephemeral.expectUnknown(t, "ephemeral", planjson.Caller{}, "[project]")
	plan := ephemeral.expectUnknown(t, "with a project", planjson.Caller{Project: "small"}, "[]")
	if project := plan.Changes[0].After.Project; project == nil || *project != "small" {
		t.Errorf("the project is %v, want small", project)
	}

	local := with("local.token")
	local.expectUnknown(t, "a local beside another provider", planjson.Caller{}, "[project]")
	local.providers = local.providers[:1]
	local.expectUnknown(t, "a local", planjson.Caller{}, "[]")

	variable := with("var.token")
	variable.expectUnknown(t, "a variable", planjson.Caller{}, "[]")
	variable.changes = append(variable.changes, create(other, "project"))
	variable.expectUnknown(t, "two tokens", planjson.Caller{Token: "another"}, "[project]")
	variable.expectUnknown(t, "the caller's of two tokens", planjson.Caller{Token: "secret"}, "[]")
}

func TestTargetsMustNameEachKeyUnderAProviderWithForEach(t *testing.T) {
	t.Parallel()
	const r, one = "dibs_reservation.r", "dibs_reservation.one"
	plan := sketch{
		providers: []string{provider("dibs.s", refers("database", "each.value"))},
		blocks:    []string{block(r, "dibs.s", ""), block(one, "dibs.s", "")},
	}
	for _, address := range []string{
		r + `["east"]`, r + `["west"]`, one + `["east"]`,
		`module.site["east"].` + r + "[0]", `module.site["east"].` + r + "[1]", `module.site["west"].` + r + "[0]",
	} {
		plan.changes = append(plan.changes, create(address, "project"))
	}
	refused := []string{"", r, "module.site", one + " " + r + `["west"]`}
	accepted := []string{one, r + `["east"]`, r + `["east"] ` + r + `["west"]`, one + ` module.site["east"]`}
	for _, targets := range slices.Concat(refused, accepted) {
		_, err := plan.read(planjson.Selection{Targets: strings.Fields(targets)}, planjson.Caller{})
		isRefused := err != nil
		if isRefused != slices.Contains(refused, targets) || (isRefused && !strings.Contains(err.Error(), "for_each")) {
			t.Errorf("with the targets %q, got %v", targets, err)
		}
	}
}
