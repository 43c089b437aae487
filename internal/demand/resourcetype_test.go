package demand_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

func TestABadTypeIsRefusedWithTheFix(t *testing.T) {
	checkRefusals(t, types, []refusal{
		{"no name", `{}`, "/name", "name is empty"},
		{"attribute without a name", attributes(`{}`), "/attributes/0/name", "attribute name is empty"},
		{"attribute twice", attributes(`{"name": "a"}, {"name": "a"}`), "/attributes/1/name", "Remove or rename one."},
		{
			"unknown type", attributes(`{"name": "a", "type": "int", "default": "1"}`), "/attributes/0/type",
			"Choose string, number, bool or version.",
		},
		{
			"nothing allowed", attributes(`{"name": "a", "allowed_values": []}`), "/attributes/0/allowed_values",
			"remove allowed_values",
		},
		{
			"allowed value of another type",
			attributes(`{"name": "a", "type": "number", "allowed_values": ["1", "x"]}`),
			"/attributes/0/allowed_values/1", "such as 8 or 2.5",
		},
		{
			"default of another type", attributes(`{"name": "a", "type": "bool", "default": "yes"}`),
			"/attributes/0/default", "Write true or false.",
		},
		{
			"default not allowed", attributes(`{"name": "a", "allowed_values": ["ib", "roce"], "default": "RoCE"}`),
			"/attributes/0/default", `Did you mean "roce"? Choose "ib" or "roce".`,
		},
		{
			"default that never applies", attributes(`{"name": "a", "required": true, "default": "x"}`),
			"/attributes/0/default", "Remove one of the two.",
		},
	})
}

func serverType(t *testing.T) demand.Type {
	return types.must(t, attributes(`
		{"name": "rack", "required": true},
		{"name": "fabric", "allowed_values": ["ib", "roce"], "default": "ib"},
		{"name": "row", "allowed_values": [`+numbered(30, `"r%d"`)+`]},
		{"name": "slots", "type": "number", "allowed_values": ["4", "8"]},
		{"name": "cooled", "type": "bool"}`))
}

func TestATypeRefusesAttributesThatBreakItsRules(t *testing.T) {
	server := serverType(t)
	checkAttributes := func(attributes map[string]string, _ demand.Unknown) (struct{}, api.Problems) {
		return struct{}{}, server.Check(attributes)
	}
	check := parser[map[string]string, struct{}](checkAttributes)
	check.must(t, `{"rack": "", "slots": "8.0", "cooled": "True"}`)
	for _, r := range []refusal{
		{"missing", `{}`, "/attributes", `requires the attribute "rack". Add it`},
		{"misspelt", `{"rack": "r1", "fabrik": "ib"}`, "/attributes/fabrik", `Did you mean "fabric"?`},
		{"not allowed", `{"rack": "r1", "slots": "6"}`, "/attributes/slots", `Choose "4" or "8".`},
		{
			"not among many", `{"rack": "r1", "row": "east"}`, "/attributes/row",
			`one of its 30 allowed values, such as "r0", "r1" or "r2".`,
		},
		{"not a bool", `{"rack": "r1", "cooled": "1"}`, "/attributes/cooled", `The attribute "cooled" takes a bool`},
	} {
		t.Run(r.name, func(t *testing.T) { r.check(t, check) })
	}
}

func TestDefaultsFillOnlyWhatAnInstanceOmits(t *testing.T) {
	server, given := serverType(t), map[string]string{"rack": "r1"}
	checkEqual(t, server.WithDefaults(given), map[string]string{"rack": "r1", "fabric": "ib"})
	checkEqual(t, given, map[string]string{"rack": "r1"})
	checkEqual(t, server.WithDefaults(map[string]string{"fabric": "roce"}), map[string]string{"fabric": "roce"})
}

func TestOnlyDecimalsAreNumbers(t *testing.T) {
	for _, text := range []string{
		"", ".", "-", "e5", "1e", "1e1e1", "1.2.3", "--1", "-+1", " 1", "0x10", "1_000", "1/2", "NaN", "Inf", "٣",
		"1e99999999999",
	} {
		if canonical, ok := demand.Number.Canonical(text); ok {
			t.Errorf("%q is read as the number %s", text, canonical)
		}
	}
}
