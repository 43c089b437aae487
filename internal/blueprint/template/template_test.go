package template_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint/template"
)

var variables = map[string]any{
	"inputs": map[string]any{
		"n": "10", "model": "L40", "Two words": "yes", "on": "false", "none": "", "braces": "{{ .inputs.n }}",
	},
	"nodes": []any{
		map[string]any{"name": "b<1>", "cores": []any{0, 1}, "uuid": nil},
		map[string]any{"name": "a", "cores": []any{2}, "uuid": "u"},
	},
	"big": strings.Repeat("a", 100_000),
}

func render(source string) ([]template.Piece, error) {
	t, err := template.NewEngine().Compile(source)
	if err != nil {
		return nil, err
	}
	return t.Render(variables)
}

type sample struct{ source, want string }

var rendered = []sample{
	{`{{ .inputs.model }} {{inputs.model}} {{.inputs["model"]}}`, "L40 L40 L40"},
	{`{{ .inputs.["Two words"] }}`, "yes"},
	{`{{ .inputs.model | downcase | append: .inputs.n | append: " .x" }}`, "l4010 .x"},
	{"a {{- .inputs.model\n | size -}}\n b", "a3b"},
	{`{{ .inputs.braces }}`, "{{ .inputs.n }}"},
	{`{{ .inputs.n | times: 1000000 | append: "" }}`, "10000000"},
	{`{{ 25 | divided_by: .inputs.n }} {{ .inputs.n | divided_by: 4.0 }}`, "2 2.5"},
	{`{{ .nodes[0] }}`, `{"cores":[0,1],"name":"b<1>","uuid":null}`},
	{`{{ .nodes | map: "cores" | join: ";" }}`, "[0,1];[2]"},
	{"{{ .nodes | sort: 'name' | map: 'name' | join: '\n' }}", "a\nb<1>"},
	{`{{ .nodes.first.uuid | default: "none" }} {{ .nodes.size }}`, "none 2"},
	{`{% assign i = 0 | plus: 1 %}{{ .nodes[i].name }}`, "a"},
	{`{{ "héllo world" | truncate: 4, "x" }}`, "hélx"},
	{`{% for n in .nodes reversed limit: 1 %}{{ n.name }}{% endfor %}`, "b<1>"},
	{`{% for i in (1..5) reversed limit:2 %}{{ i }}{% endfor %}`, "21"},
	{`{% for i in (1..5) offset: 1 limit: 3 reversed %}{{ i }}{% endfor %}`, "432"},
	{`{% for i in (1..3) reversed %}{{ i }}{% endfor %}{% for i in (1..3) reversed offset: 9 %}x{% endfor %}`, "321"},
	{`{% if true or false and false %}a{% endif %}{% if false and false or true %}b{% endif %}`, "a"},
	{`{% if (true or 1 > 2) and 1 == 2 %}a{% else %}b{% endif %}`, "b"},
	{`{{ -7 | divided_by: 2 }} {{ 7 | divided_by: -2 }} {{ -6 | divided_by: 2 }}`, "-4 -4 -3"},
	{`{{ 7.5 | divided_by: 2 }}`, "3.75"},
	{`{{ -7 | modulo: 3 }} {{ 7 | modulo: -3 }} {{ .inputs.n | modulo: 4 }}`, "2 -2 2"},
	{`{{ "éCOLE Two" | capitalize }}|{{ "" | capitalize }}`, "École two|"},
	{`{{ .inputs.n | at_least: 12 }} {{ .inputs.n | at_most: 2.5 }} {{ 3 | at_most: 4 }}`, "12 2.5 3"},
	{`{{ .nodes | where: "uuid" | map: "name" }} {{ .nodes | where: "name", "b<1>" | size }}`, `["a"] 1`},
	{`{{ (1..4) | sum }} {{ "1,2.5,x" | split: "," | sum }} {{ .nodes | sum: "absent" }}`, "10 3.5 0"},
	{`{{ "a  b c" | truncatewords: 2 }} {{ "a b" | truncatewords: 0, "!" }}`, "a b... a!"},
	{`{{ "a  b" | truncatewords: 2 }}`, "a  b"},
	{`{{ "a-b-c" | replace_last: "-", "+" }} {{ "a" | replace_last: "-", "+" }}`, "a-b+c a"},
	{`{% for p in .nodes[1] %}{{ p[0] }},{% endfor %}`, "cores,name,uuid,"},
	{`{% for i in (8...inputs.n) %}{{ i }}{% endfor %}`, "8910"},
	{`{% for i in (2..1) %}a{% else %}b{% endfor %}`, "b"},
	{`{% for i in (1..9) %}{% if i > 2 %}{% break %}{% endif %}x{% endfor %}`, "xx"},
	{`{% if .inputs.n > 9 and .inputs.n == 10 %}a{% endif %}`, "a"},
	{`{% if .inputs.on == true %}a{% elsif .inputs.on == false %}b{% endif %}`, "b"},
	{`{% if .inputs.none == empty and .inputs.n != blank %}a{% endif %}`, "a"},
	{`{% unless .nodes[0].cores contains 2 %}a{% endunless %}`, "a"},
	{`{% case .inputs.n %}{% when 1, 10 %}a{% else %}b{% endcase %}`, "a"},
	{`{% raw %}{{.Names}} {% {% endraw %}{% comment %}{{{% endcomment %}{% # a %}`, "{{.Names}} {% "},
}

func TestLiquidRenders(t *testing.T) {
	t.Parallel()
	for _, c := range rendered {
		pieces, err := render(c.source)
		if got := template.Join(pieces); err != nil || got != c.want {
			t.Errorf("%s\n got %q (%v)\nwant %q", c.source, got, err, c.want)
		}
	}
}

func TestValuesAreKeptApartFromTextEvenThroughACapture(t *testing.T) {
	t.Parallel()
	got, err := render(`{% capture c %}<{{ .inputs.n }}>{% endcapture %}a {{ c }}{% if true %} b{% endif %}`)
	want := []template.Piece{{Text: "a "}, {Text: "<10>", Expression: "{{ c }}"}, {Text: " b"}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func expectRefusals(t *testing.T, cases map[string]string) {
	t.Helper()
	for source, want := range cases {
		if _, err := render(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", source, err, want)
		}
	}
}

func TestMistakesAreErrorsAndNeverEmptyText(t *testing.T) {
	t.Parallel()
	expectRefusals(t, map[string]string{
		`{{ .nodes.name }}`:                     "has no value",
		`{{ .nodes[2].name | upcase }}`:         "upcase was given something that has no value",
		`{% for x in .nodes.all %}{% endfor %}`: "not a list",
		`{{ .inputs.model | plus: 1 }}`:         "plus cannot work",
		`{{ 1 | divided_by: 0 }}`:               "divided_by cannot work",
		`{{ 1 | modulo: 0 }}`:                   "modulo cannot work",
		`{{ "ab" | slice: 1, -5 }}`:             "slice cannot work",
		`{% if .inputs.model > 1 %}{% endif %}`: "two numbers or two texts",
		`{{ .inputs.n | upcas }}`:               `Did you mean "upcase"?`,
		`{{ .inputs.n`:                          "no closing }}",
		`{{ }}`:                                 "not valid Liquid",
		`{{json .Config}}`:                      "{% raw %}",
		`{{ 99999999999999999999 }}`:            "not valid Liquid",
		`{% if true %}`:                         "no {% endif %}",
		`{% raw %}`:                             "no {% endraw %}",
		`{% if true %}{% endfor %}`:             "closes no {% for %}",
		`{% else %}`:                            "else not inside",
		`{% break %}`:                           "outside a loop",
		`{% action 0 %}`:                        "not a tag",
		`{{ 1 | _range: 5 }}`:                   "not a filter",
	})
}

func TestTemplatesReadNoFileClockOrMapOrder(t *testing.T) {
	t.Parallel()
	expectRefusals(t, map[string]string{
		`{% include "template_test.go" %}`: "not a tag",
		`{{ "now" | date: "%s" }}`:         "depends on the clock",
		`{{ .inputs | join }}`:             "join cannot work",
		`{{ .inputs | first }}`:            "first cannot work",
		`{{ .inputs | slice: 0 }}`:         "slice cannot work",
	})
}

var endless = []sample{
	{`{% for i in (1..9223372036854775807) %}{% endfor %}`, "500,000 steps"},
	{`{{ (1..99999999999).AsArray }}`, "500,000 steps"},
	{
		`{% assign r = (1..999) %}` + strings.Repeat(`{% for i in r %}`, 3) + strings.Repeat(`{% endfor %}`, 3),
		"limit of",
	},
	{
		`{% for i in (1..9999) %}{% if false %}` + strings.Repeat(`{% elsif false %}`, 999) + `{% endif %}{% endfor %}`,
		"500,000 steps",
	},
	{`{% assign s = "a" %}{% for i in (1..99) %}{% assign s = s | append: s %}{% endfor %}`, "32 MiB"},
	{
		`{% assign s = "a" %}{% for i in (1..99) %}{% capture s %}{{ s }}{{ s }}{% endcapture %}{% endfor %}`,
		"32 MiB",
	},
	{`{% assign s = (1..2) %}{% for i in (1..99) %}{% assign s = s | concat: s %}{% endfor %}`, "32 MiB"},
	{`{% for i in (1..9999) %}{% if big contains "b" %}{% endif %}{% endfor %}`, "32 MiB"},
	{`{{ big | replace: "", big }}`, "32 MiB"},
	{`{{ (1..99999) | join: big }}`, "32 MiB"},
	{`{{ big | split: "" | uniq }}`, "32 MiB"},
	{`{% for i in (1..99) %}{{ big }}{% endfor %}`, "1 MiB"},
	{strings.Repeat(`{% if true %}`, 50_000), "nested deeper"},
	{strings.Repeat(`{{ {% a %} `, 90_000), "no closing"},
}

func TestEndlessOrHugeTemplatesAreRefusedByCount(t *testing.T) {
	t.Parallel()
	for _, c := range endless {
		expectRefusals(t, map[string]string{c.source: c.want})
	}
}

func BenchmarkRefusals(b *testing.B) {
	for b.Loop() {
		for _, c := range endless {
			if _, err := render(c.source); err == nil {
				b.Fatalf("%.80s was accepted", c.source)
			}
		}
	}
}

func FuzzRender(f *testing.F) {
	for _, c := range rendered {
		f.Add(c.source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		first, err := render(source)
		second, again := render(source)
		if (err == nil) != (again == nil) || !cmp.Equal(first, second) {
			t.Errorf("%q gave %v (%v), then %v (%v)", source, first, err, second, again)
		}
	})
}
