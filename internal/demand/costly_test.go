package demand_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// A costly input is among the worst known of its kind that fit in a request body.
type costly struct {
	name  string
	bytes int
	parse func()
}

func costlyObject[In, Out any](t fataler, name string, parse parser[In, Out], body string) costly {
	if len(body) > api.MaxBodyBytes {
		t.Fatalf("%s takes %d bytes, which no server would read", name, len(body))
	}
	input := mustDecode[In](t, body)
	return costly{name, len(body), func() { parse(input, nil) }}
}

// costlyPatterns are small inputs, which would be costly but for a rule against each.
func costlyPatterns(t fataler) []costly {
	var inputs []costly
	for _, c := range [][2]string{
		{"Unicode classes", `\\pL{400}`},
		{"folded ranges", "(?i)" + strings.Repeat("[B-𞥂]", 30)},
		{"folded ASCII", "(?i)" + strings.Repeat(`[\\0-\\777]`, 27)},
		{"repeated groups", strings.Repeat("(", 40) + "a" + strings.Repeat(")", 40) + "{500}"},
		{"repeated classes", "[acegikmoqsuwyACEGIKMOQSUWY02468]{500}"},
		{
			"optional letters",
			strings.Join(strings.Split("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", ""), "?"),
		},
		{"longest repeat", ".{0,490}"},
	} {
		bundles := numbered(api.MaxPatterns, `{"GPU/%d`+c[1]+`/count": 1}`)
		inputs = append(inputs, costlyObject(t, c[0], groups, `{"bundles": [`+bundles+`]}`))
	}
	return inputs
}

func TestPatternsCannotBeMadeCostly(t *testing.T) {
	for _, input := range costlyPatterns(t) {
		t.Run(input.name, func(t *testing.T) { checkFrugal(t, input.bytes, input.parse) })
	}
}

// costlyCheck holds 256 attributes that a type refuses against that type.
func costlyCheck(t fataler, name, rules, key, value string) costly {
	parsed := types.must(t, attributes(rules))
	check := func(given map[string]string, _ demand.Unknown) (struct{}, api.Problems) {
		return struct{}{}, parsed.Check(given)
	}
	return costlyObject(t, name, check, `{`+numbered(256, fmt.Sprintf("%q: %q", key, value))+`}`)
}

// BenchmarkCostlyInput times the slowest inputs known, at up to the limit of a request body.
func BenchmarkCostlyInput(b *testing.B) {
	digits, long, short := strings.Repeat("1234567", 570), strings.Repeat("ab", 120), strings.Repeat("ab", 12)
	inputs := append(costlyPatterns(b),
		costlyObject(b, "vast numbers", types,
			attributes(`{"name": "a", "type": "number", "default": "1", "allowed_values": [`+
				numbered(1024, `"%d.`+digits+`"`)+`]}`)),
		costlyObject(b, "many allowed values", types,
			attributes(numbered(256, `{"name": "a%d", "type": "number", "allowed_values": [`+
				numbered(4000, `"1"`)+`]}`))),
		costlyObject(b, "many indices", instances,
			blocks(`{"model": "T4", "indices": [`+numbered(2_000_000, `0`)+`]}`)),
		costlyObject(b, "many bundle keys", groups,
			`{"bundles": [`+numbered(900, `{`+numbered(256, `"GPU/%d/count":1`)+`}`)+`]}`),
		costlyObject(b, "many selectors", reservations,
			requests(numbered(1500, `{"name": "r%d", "selector": {"attributes": {`+numbered(256, `"%d":""`)+`}}}`))),
		costlyObject(b, "many misspelt GPUs", reservations,
			requests(numbered(5000, `{"name": "r%d", "resources": {"gpu": "8 x nvidia h100 sxm5 80gb hbm3"}}`))),
		costlyCheck(b, "near long names", numbered(256, `{"name": "%d`+long+`"}`), "x%d"+long+"y", ""),
		costlyCheck(b, "near allowed values",
			numbered(200, `{"name": "a%d", "allowed_values": [`+numbered(680, `"%d`+short+`"`)+`]}`),
			"a%d", "xy"+short+"z"),
	)
	for _, input := range inputs {
		b.Run(input.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				input.parse()
			}
		})
	}
}
