package blueprint_test

import (
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint"
)

//go:embed testdata/bench.yaml
var bench string

var reserved = map[string][]api.Allocation{
	"scopes": {{Instance: "scope-1"}, {Instance: "scope-2"}},
	"host":   {{Instance: "pc-1"}},
}

type result struct {
	Inputs   map[string]string
	Requests []api.Request
	Grains   []blueprint.Grain
}

func read(source string, inputs map[string]string) (result, error) {
	b, err := blueprint.Read(source, inputs)
	if err != nil {
		return result{}, err
	}
	grains, err := b.Grains(reserved)
	return result{b.Inputs, b.Requests, grains}, err
}

func mustRead(t *testing.T, source string, inputs map[string]string) result {
	t.Helper()
	got, err := read(source, inputs)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

// edited is the sample with each old text replaced by the new one after it.
func edited(t *testing.T, oldNew ...string) string {
	t.Helper()
	source := bench
	for i := 0; i < len(oldNew); i += 2 {
		if !strings.Contains(source, oldNew[i]) {
			t.Fatalf("the sample lacks %q", oldNew[i])
		}
		source = strings.Replace(source, oldNew[i], oldNew[i+1], 1)
	}
	return source
}

func expectProblem(t *testing.T, err error, line int, detail string) {
	t.Helper()
	e, ok := errors.AsType[*blueprint.Error](err)
	if !ok || len(e.Problems) != 1 || e.Problems[0].Line != line || !strings.Contains(e.Problems[0].Detail, detail) {
		t.Errorf("got %v\nwant only line %d: %s", err, line, detail)
	}
}

func TestBlueprintGivesInputsRequestsAndGrains(t *testing.T) {
	t.Parallel()
	nothing := blueprint.Activity{Commands: []string{}, Environment: map[string]string{}}
	want := result{
		Inputs: map[string]string{"band": "500MHz", "scopes": "2", "firmware": "1.10", "agent": ""},
		Requests: []api.Request{
			{Name: new("scopes"), Selector: &api.Selector{
				Type: new("oscilloscope"), Quantity: new(int64(2)),
				Attributes: map[string]string{"band": "500MHz", "channels": "4", "serial": ""},
			}},
			{Name: new("host"), Selector: &api.Selector{Quantity: new(int64(1)), Attributes: map[string]string{}}},
		},
		Grains: []blueprint.Grain{{
			Name: "flash",
			Deploy: blueprint.Activity{
				Commands:    []string{`flash "${DIBS_VALUE_1}"`},
				Environment: map[string]string{"DIBS_VALUE_1": "1.10"},
			},
			Destroy: nothing,
		}, {
			Name: "measure",
			Deploy: blueprint.Activity{
				Commands: []string{
					"sweep --band \"${DIBS_VALUE_1}\" \\\n  --label \"mesuré on ${DIBS_VALUE_2}\"\n",
				},
				Environment: map[string]string{
					"SCOPES": "scope-1,scope-2", "RETRIES": "3", "DIBS_VALUE_1": "500MHz", "DIBS_VALUE_2": "pc-1",
				},
			},
			Destroy: blueprint.Activity{
				Commands:    []string{`park ''"${DIBS_VALUE_1}"''`},
				Environment: map[string]string{"SCOPES": "scope-1,scope-2", "RETRIES": "3", "DIBS_VALUE_1": "500MHz"},
			},
		}},
	}
	if diff := cmp.Diff(want, mustRead(t, bench, map[string]string{"band": "500MHz"})); diff != "" {
		t.Error(diff)
	}
}

func TestEveryWayOfSavingOrSpellingReadsTheSame(t *testing.T) {
	t.Parallel()
	crlf := strings.ReplaceAll(bench, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	const listed = "        - band: '{{ .inputs.band }}'\n        - channels: 4\n        - serial: ''"
	want := mustRead(t, bench, nil)
	for name, source := range map[string]string{
		"CRLF":            crlf,
		"byte-order mark": "\ufeff" + bench,
		"both":            "\ufeff# saved on Windows\r\n" + crlf,
		"UTF-16":          utf16,
		"document marks":  "---\n" + bench + "---\n",
		"quoted numbers": edited(t, "spec_version: 2", `spec_version: "2"`, "default: 2", "default: '2'",
			"1.10", `"1.10"`, "channels: 4", `channels: "4"`, "quantity: 1", `quantity: "1"`,
			"RETRIES: 3", `RETRIES: "3"`),
		"bare numbers":               edited(t, `["1", "2", "4"]`, "[1, 2, 4]", "quantity: 1", "quantity: 1.0"),
		"selectors level with names": edited(t, "    selector:", "  selector:", "    selector:", "  selector:"),
		"one selector level":         edited(t, "    selector:", "  selector:"),
		"attributes as a map":        edited(t, listed, strings.ReplaceAll(listed, "- ", "")),
		"variables as a map":         edited(t, "- SCOPES", "SCOPES", "- RETRIES", "RETRIES"),
		"dependencies as a list":     edited(t, "depends-on: flash", "depends-on: [flash]"),
		"no leading dots":            strings.ReplaceAll(bench, "{{ .", "{{ "),
		"anchors and merges": "x-scope: &scope {type: oscilloscope, quantity: 9}\nx-shell: &shell shell\n" +
			edited(t, "type: oscilloscope", "<<: *scope", "kind: shell", "kind: *shell"),
		"empty sections": bench + "outputs:\nlabels: []\n",
	} {
		got, err := read(source, nil)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestEachMistakeIsOneErrorOnItsLine(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		old, new string
		line     int
		detail   string
	}{
		{"spec_version: 2", "spec_version: 2: 3", 1, "not valid YAML: mapping values"},
		{"  host:", " host:", 27, "Check the indentation"},
		{"  flash:", "   flash:", 51, "not valid YAML"},
		{"    default: 2", "\tdefault: 2", 11, "not tabs"},
		{"[500MHz, 1GHz]", "[500MHz, 1GHz", 8, "not valid YAML"},
		{"firmware }}'", "firmware }}", 57, "not valid YAML"},
		{"type: oscilloscope", "type: *scope", 21, "unknown anchor"},
		{"type: oscilloscope", "type: a\x01", 21, "control characters"},
		{"type: oscilloscope", "type: \xe9", 21, "UTF-8"},
		{"type: oscilloscope", "type: !env TYPE", 21, `tag "!env"`},
		{"spec_version: 2", "spec_version:\u00a02", 1, "no-break space"},
		{"spec_version: 2", "```yaml\nspec_version: 2", 1, "Markdown"},
		{"grains:", "---\ngrains:", 32, "second YAML document"},

		{"spec_version: 2", "spec_version: 1", 1, "only version 2"},
		{"resources:", "resource:", 18, `Did you mean "resources"?`},
		{"allowed-values: [5", "allowed_values: [5", 8, `Did you mean "allowed-values"?`},
		{"type: agent", "type: strng\n    default: a", 16, `no inputs of type "strng"`},
		{"default: 1GHz", "default: 2GHz", 7, `The allowed values are "500MHz" and "1GHz"`},
		{"default: 1GHz", "default: 1GHz\n    sensitive: true", 25, "is sensitive"},
		{"default: 1.10", "default: '{{ .inputs.band }}'", 14, "not a template"},
		{"default: 1.10", "pattern: (?=a)\n    default: a", 14, "RE2"},

		{"serial: ''", "serial:", 26, `"serial" is null`},
		{"serial: ''", "serial: null", 26, "'' to match any"},
		{"serial: ''", "band: ''", 26, "already set on line 24"},
		{"serial: ''", "serial: [a]", 26, "must be a single value"},
		{"serial: ''", "' serial': a", 26, "starts or ends with a space"},
		{"quantity: 1", "quantity: 0", 29, "The quantity is 0"},
		{"quantity: 1", "quantity: 1.5", 29, "whole number"},
		{"quantity: 1", "quantity:", 29, "is null"},
		{"quantity: 1", "quantity: 5000", 19, "limit is 5,000"},
		{"quantity: 1", "quantity: {{ .inputs.scopes }}", 29, "Put it in quotes"},
		{"quantity: 1", "quantity: '{{ .resources.scopes.size }}'", 29, "not reserved yet"},
		{"quantity: 1", "any-of: [{type: a}, {type: b}]", 29, `does not support any-of over several types`},
		{"  host:", "  scopes:", 27, "already set on line 19"},
		{"  host:\n    selector:", "  selector:", 27, "belongs to no resource"},
		{"    selector:\n      quantity: 1\n", "", 27, "has no selector"},
		{".inputs.scopes", ".inputs.scope", 22, `no input "scope". Did you mean "scopes"?`},

		{"kind: shell", "kind: helm", 33, `"measure" is of kind "helm", and dibs runs only shell grains`},
		{"    kind: shell\n", "", 32, "has no kind"},
		{"depends-on: flash", "depends-on: flash, flush", 34, `no grain "flush"`},
		{"  flash:", "  flash:\n    depends-on: measure", 52, `circle through "measure" and "flash"`},
		{"depends-on: flash", "when: [{condition: a}]", 34, `does not support "when"`},
		{"      agent:", "      files: [{path: a, branch: b}]\n      agent:", 36, `does not support "branch"`},
		{".inputs.agent", ".inputs.agnet", 37, `There is no input "agnet"`},
		{"name: '{{ .inputs.agent }}'", "service-account: root", 37, "not a key that dibs reads in an agent"},
		{"- name: sweep", "- outputs: [peak-1]", 44, "cannot name a variable"},
		{"      agent:", "      files: [{source: a}]\n      agent:", 36, "has no path"},
		{"grains:", "labels: {a: b}\ngrains:", 31, `does not support "labels"`},
		{"grains:", "workflow: {triggers: [{type: cron, cron: '@daily'}]}\ngrains:", 31, `no trigger of type "cron"`},
		{"destroy:", "destroys:", 48, `Did you mean "destroy"?`},
		{"RETRIES", "RE-TRIES", 40, "cannot name a variable"},
		{"RETRIES", "DIBS_VALUE_1", 40, "carry the values"},
		{"- park '", "- echo parked: '", 50, "Put the whole command in quotes"},
		{".inputs.firmware", ".resources.scope", 57, `no resource "scope"`},
		{".inputs.firmware", ".resources.host.instance", 57, ".resources.NAME[0].instance"},
		{".inputs.firmware", "envId", 57, `Torque supplies "envId" itself`},
		{".inputs.firmware", ".input.firmware", 57, `but not "input". Did you mean "inputs"?`},
		{"{{ .inputs.firmware }}", "$(({{ .inputs.firmware }}))", 57, "in arithmetic"},
	} {
		_, err := read(edited(t, c.old, c.new), nil)
		expectProblem(t, err, c.line, c.detail)
	}
}

func TestInputsAreCheckedAgainstTheirDeclarations(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ declaration, value, detail string }{
		{"{allowed-values: [1, 2]}", "3", `"a" is "3". The allowed values are "1" and "2".`},
		{"{type: numeric}", "x", "must be a number"},
		{"{type: boolean}", "1", "must be true or false"},
		{`{pattern: '^[\w-\.]+$', validation-description: No spaces.}`, "a b", "No spaces."},
		{"{sensitive: true, allowed-values: [b]}", "secret", "(sensitive). The allowed values are in the blueprint."},
	} {
		_, err := read("inputs: {a: "+c.declaration+"}", map[string]string{"a": c.value})
		expectProblem(t, err, 0, c.detail)
	}
	_, err := read("inputs: {a: }", nil)
	expectProblem(t, err, 0, `"a" has no default`)
	_, err = read(bench, map[string]string{"bands": "1GHz"})
	expectProblem(t, err, 0, `no input "bands". Did you mean "band"?`)

	got := mustRead(t, "inputs: {a: {default: x}, b: {type: boolean, default: True}}", map[string]string{"a": ""})
	if diff := cmp.Diff(map[string]string{"a": "", "b": "true"}, got.Inputs); diff != "" {
		t.Error(diff)
	}
}

func TestGrainsOfOtherKindsDoNotStopTheReservation(t *testing.T) {
	t.Parallel()
	b, err := blueprint.Read(edited(t, "kind: shell", "kind: terraform"), nil)
	if err != nil || len(b.Requests) != 2 {
		t.Fatal(b, err)
	}
}

func TestGrainsAreCheckedBeforeAnythingIsReserved(t *testing.T) {
	t.Parallel()
	check := func(source string) error {
		b, err := blueprint.Read(source, nil)
		if err != nil {
			t.Fatal(err)
		}
		return b.CheckGrains()
	}
	if err := check(bench); err != nil {
		t.Error(err)
	}
	expectProblem(t, check(edited(t, ".resources.host", ".resources.hots")), 45, `no resource "hots"`)
	expectProblem(t, check(edited(t, "join:", "joyn:")), 39, `Did you mean "join"?`)
}

func grain(name, dependsOn, command string) string {
	const format = "  %s: {kind: shell, depends-on: %q, spec: {activities: {deploy: {commands: [%q]}}}}\n"
	return fmt.Sprintf(format, name, dependsOn, command)
}

func TestGrainsFollowTheirDependenciesAndOtherwiseTheFile(t *testing.T) {
	t.Parallel()
	var order []string
	source := "grains:\n" + grain("z", "", ":") + grain("d", "b,c", ":") +
		grain("c", "a", ":") + grain("b", "a", ":") + grain("a", "", ":")
	for _, g := range mustRead(t, source, nil).Grains {
		order = append(order, g.Name)
	}
	if got := strings.Join(order, ""); got != "zabcd" {
		t.Errorf("got %s, want zabcd", got)
	}
}

func TestWorkflowReadsAnExistingReservationAsJSON(t *testing.T) {
	t.Parallel()
	const workflow = "workflow: {scope: env, triggers: [{type: manual}]}\ngrains:\n"
	b, err := blueprint.Read(workflow+grain("a", "", "echo {{ .resources.gpu }}"), nil)
	if err != nil {
		t.Fatal(err)
	}
	grains, err := b.Grains(map[string][]api.Allocation{"gpu": {{
		Instance: `a"<`, Type: "server", MemoryBytes: 1<<53 + 1,
		Devices: []api.AllocatedDevice{{Class: "GPU", Model: "T4", Fraction: 0.25}},
	}}})
	if err != nil {
		t.Fatal(err)
	}
	const want = `[{"attributes":{},"cores":[],"cpu_limit_millis":null,"cpu_millis":0,` +
		`"devices":[{"class":"GPU","fraction":0.25,"index":0,` +
		`"model":"T4","partition":null,"shared":false,"start":null,"uuid":null}],"disk_bytes":0,"instance":"a\"<",` +
		`"memory_bytes":9007199254740993,"memory_limit_bytes":null,"shm_bytes":0,"type":"server"}]`
	if got := grains[0].Deploy.Environment["DIBS_VALUE_1"]; got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func aliasBomb() string {
	lines := []string{"x-0: &a0 [a, a]"}
	for i := 1; i < 40; i++ {
		lines = append(lines, fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d]", i, i-1))
	}
	return strings.Join(lines, "\n")
}

func looping(name string, iterations int64) string {
	return grain(name, "", fmt.Sprintf("{%% for i in (1..%d) %%}{%% endfor %%}", iterations))
}

// repeatedOutput has a grain whose 2,000 commands must each load and check an output in 100 places.
func repeatedOutput() string {
	variable := strings.Repeat("{{ .grains.a.outputs.n }}", 100)
	commands := strings.Repeat("a, ", 2000)
	return "grains:\n  a: {kind: shell, spec: {outputs: [n], activities: {deploy: {commands: [n=1]}}}}\n" +
		"  b: {kind: shell, spec: {env-vars: {RANDOM: '" + variable + "'}, " +
		"activities: {deploy: {commands: [" + commands + "]}}}}"
}

var oversized = []struct {
	name, source string
	line         int
	detail       string
}{
	{"alias bomb", aliasBomb(), 18, "aliases expanded"},
	{"long aliases", "x-a: &a " + strings.Repeat("a", 1<<19) + "\nx-b: [*a, *a]", 2, "aliases expanded"},
	{"alias in itself", "inputs: &a {<<: *a}", 1, "nested deeper"},
	{"deep nesting", strings.Repeat("[", 1<<19), 1, "max depth"},
	{"long file", strings.Repeat("#", blueprint.MaxBytes+1), 1, "limit is 1 MiB"},
	{"slow pattern", "inputs: {a: {pattern: '(a?){1000}b', default: " + strings.Repeat("a", 1<<19) + "}}", 1, "32 MiB"},
	{"endless template", "grains:\n" + looping("a", 9_999_999_999) + grain("b", "", ":"), 2, "500,000 steps"},
	{"long variable in many commands", repeatedOutput(), 3, "32 MiB"},
	{"loops that add up", "grains:\n" + looping("a", 100_000) + looping("b", 100_000), 3, "500,000 steps"},
}

func TestBombsAreRefusedByCount(t *testing.T) {
	t.Parallel()
	for _, c := range oversized {
		_, err := read(c.source, nil)
		expectProblem(t, err, c.line, c.detail)
	}
}

func BenchmarkRefusal(b *testing.B) {
	for _, c := range oversized {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if _, err := read(c.source, nil); err == nil {
					b.Fatal("accepted")
				}
			}
		})
	}
}

func FuzzRead(f *testing.F) {
	f.Add(bench)
	f.Add("x-a: &a {selector: {type: a}}\nresources: {b: *a, c: {<<: [*a]}}")
	f.Fuzz(func(t *testing.T, source string) {
		_, err := read(source, nil)
		if e, ok := errors.AsType[*blueprint.Error](err); err != nil && (!ok || len(e.Problems) == 0) {
			t.Errorf("%q: %#v is not a list of problems", source, err)
		}
	})
}
