package demand_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

func TestEachLimitAdmitsItsValueAndRefusesTheNextByName(t *testing.T) {
	// Each of these makes an object of size n, by what it puts in place of the # of a template.
	fill := func(template string, with func(int) string) func(int) string {
		return func(n int) string { return strings.ReplaceAll(template, "#", with(n)) }
	}
	number := func(template string) func(int) string {
		return fill(template, func(n int) string { return fmt.Sprint(n) })
	}
	text := func(template, char string) func(int) string {
		return fill(template, func(n int) string { return strings.Repeat(char, n) })
	}
	list := func(template, item string) func(int) string {
		return fill(template, func(n int) string { return numbered(n, item) })
	}
	lastOfN := func(template string) func(int) string {
		return fill(template, func(n int) string { return fmt.Sprint(n - 1) })
	}

	for _, c := range []struct {
		name   string
		parser validator
		limit  int
		body   func(n int) string
		at     api.Path
	}{
		{"requests", reservations, 5000, list(requests(`#`), `{"name": "r%d", "selector": {}}`), "/requests"},
		{
			"quantity", reservations, 5000, number(requests(`{"selector": {"quantity": #}}`)),
			"/requests/0/selector/quantity",
		},
		{
			"parts in all", reservations, 5000,
			lastOfN(requests(`{"name": "a", "selector": {"quantity": #}}, {"name": "b", "selector": {}}`)), "/requests",
		},
		{
			"hosts of a slice", reservations, 5000, number(device(`"name": "v7", "class": "TPU", "partition": "4x#"`)),
			inResources + "device/partition",
		},
		{"hosts in all", reservations, 5000, fill(requests(`{"name": "a", "selector": {"quantity": #}},
			{"name": "b", "selector": {"quantity": 2},
				"resources": {"device": {"name": "V5P", "partition": "4x4x4"}}}`),
			func(n int) string { return fmt.Sprint(n - 2*16) }), "/requests"},
		{"bundles", groups, 5000, list(`{"bundles": [#]}`, `{}`), "/bundles"},

		{"cpu of an instance", instances, 4096, number(instance(`"cpu": #`)), "/cpu"},
		{"cores in a range", instances, 4096, number(instance(`"cores": "1-#"`)), "/cores"},
		{"cores in a list", instances, 4096, list(instance(`"cores": "#"`), `%d`), "/cores"},
		{"cpu of a request", reservations, 4096, number(portion(`"cpu": #`)), inResources + "cpu"},
		{"cpu of a bundle", groups, 4096, number(bundle(`"CPU": #000`)), "/bundles/0/CPU"},
		{"core number", instances, 65535, number(instance(`"cores": "#"`)), "/cores"},

		{"cards of a block", instances, 256, number(blocks(`{"model": "T4", "count": #}`)), "/devices/0/count"},
		{"cards in all", instances, 256, lastOfN(blocks(`{"model": "T4", "count": #}, {"model": "Trn1"}`)), "/devices"},
		{"device blocks", instances, 256, list(blocks(`#`), `{"model": "T4"}`), "/devices"},
		{
			"indices", instances, 256, list(blocks(`{"model": "T4", "count": 256, "indices": [#]}`), `%d`),
			"/devices/0/indices",
		},
		{
			"UUIDs", instances, 256, list(blocks(`{"model": "T4", "count": 256, "uuids": [#]}`), `"u%d"`),
			"/devices/0/uuids",
		},
		{
			"drained indices", instances, 256,
			list(blocks(`{"model": "T4", "count": 256, "drained_indices": [#]}`), `%d`), "/devices/0/drained_indices",
		},
		{"card index", instances, 65535, number(blocks(`{"model": "T4", "indices": [#]}`)), "/devices/0/indices/0"},
		{"shares", instances, 1000, number(blocks(`{"model": "T4", "shares": #}`)), "/devices/0/shares"},
		{
			"streams of a card", instances, 1_000_000, number(blocks(`{"model": "T4", "streams": #}`)),
			"/devices/0/streams",
		},
		{"gpu count", reservations, 256, number(portion(`"gpu": #`)), inResources + "gpu"},
		{
			"custom devices", reservations, 256, number(device(`"name": "x", "class": "NPU", "quantity": #`)),
			inResources + "device/quantity",
		},
		{"cards of a bundle", groups, 256, number(bundle(`"GPU/T4/count": #`)), "/bundles/0/GPU~1T4~1count"},
		{"streams of a bundle", groups, 1_000_000, number(bundle(`"GPU/T4/stream": #`)), "/bundles/0/GPU~1T4~1stream"},
		{"latency", groups, 1_000_000_000, number(bundle(`"GPU/T4/latency": #`)), "/bundles/0/GPU~1T4~1latency"},

		{"name", reservations, 253, text(claim(`"name": "#"`), "a"), "/name"},
		{"name of a type", types, 253, text(`{"name": "#"}`, "a"), "/name"},
		{
			"model pattern", groups, 256, text(bundle(`"GPU/#/count": 1`), "."),
			api.Path("/bundles/0/GPU~1" + strings.Repeat(".", 257) + "~1count"),
		},
		{
			"different models", groups, 256, list(`{"bundles": [#]}`, `{"GPU/m%d.*/count": 1}`),
			"/bundles/256/GPU~1m256.*~1count",
		},
		{"size text", instances, 32, text(instance(`"memory": "#"`), "0"), "/memory"},
		{"cpu text", instances, 32, text(instance(`"cpu": "#"`), "0"), "/cpu"},
		{"gpu text", reservations, 32, text(portion(`"cpu": 1, "gpu": "#"`), "0"), inResources + "gpu"},

		{"labels", reservations, 256, list(claim(`"labels": {#}`), `"k%d": ""`), "/labels"},
		{
			"attributes of a selector", reservations, 256,
			list(requests(`{"selector": {"attributes": {#}}}`), `"k%d": ""`), "/requests/0/selector/attributes",
		},
		{"attributes of an instance", instances, 256, list(instance(`"attributes": {#}`), `"k%d": ""`), "/attributes"},
		{"attributes of a type", types, 256, list(attributes(`#`), `{"name": "k%d"}`), "/attributes"},
		{"keys of a bundle", groups, 256, list(bundle(`#`), `"GPU/m%d/count": 1`), "/bundles/0"},
		{"models of a quota", projects, 256, list(quota(`"devices": {#}`), `"m%d": 1`), "/quota/devices"},
		{
			"allowed values", types, 4096, list(attributes(`{"name": "a", "allowed_values": [#]}`), `"%d"`),
			"/attributes/0/allowed_values",
		},

		{"label value", reservations, 4096, text(claim(`"labels": {"k": "#"}`), "a"), "/labels/k"},
		{"attribute value", instances, 4096, text(instance(`"attributes": {"k": "#"}`), "a"), "/attributes/k"},
		{
			"default", types, 4096, text(attributes(`{"name": "a", "type": "number", "default": "#"}`), "7"),
			"/attributes/0/default",
		},
		{
			"allowed value", types, 4096, text(attributes(`{"name": "a", "allowed_values": ["#"]}`), "a"),
			"/attributes/0/allowed_values/0",
		},
		{"description", projects, 4096, text(`{"name": "lab", "description": "#"}`, "a"), "/description"},
	} {
		t.Run(c.name, func(t *testing.T) {
			checkEqual(t, c.parser.problems(t, c.body(c.limit), nil), nil)
			refusal{body: c.body(c.limit + 1), at: c.at, fix: " " + spell.Int(c.limit)}.check(t, c.parser)
		})
	}
}

func TestANameIsMeasuredInBytes(t *testing.T) {
	refusal{
		body: claim(`"name": "` + strings.Repeat("é", 127) + `"`),
		at:   "/name",
		fix:  "254 bytes long, and the limit is 253",
	}.check(t, reservations)
}

func TestAVastKeyStaysOutOfThePathAndTheMessage(t *testing.T) {
	key := `"` + strings.Repeat("k", 100_000) + `"`
	refusal{body: claim(`"labels": {` + key + `: ""}`), at: "/labels", fix: "limit is 253"}.check(t, reservations)
	refusal{body: bundle(key + `: 1`), at: "/bundles/0", fix: "not a bundle key"}.check(t, groups)
}

func TestProblemsStopAtTwoHundredAndSaySo(t *testing.T) {
	problems := reservations.problems(t, requests(numbered(300, `{"name": "r%d", "resources": {"gpu": "x"}}`)), nil)
	if len(problems) != 201 || problems[200].Summary != "Too many errors" {
		t.Errorf("got %d problems, the last being %v", len(problems), problems[len(problems)-1])
	}
}
