package blueprint

import (
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

var inputKeys = schema{
	what:  "an input",
	known: []string{"type", "default", "allowed-values", "pattern", "validation-description", "sensitive"},
	prose: []string{"description", "quick", "style", "display-style", "searchable"},
}

// inputTypes has the form of each type's values.
var inputTypes = map[string]struct {
	form   *regexp.Regexp
	wanted string
}{
	"string":  {},
	"agent":   {},
	"numeric": {regexp.MustCompile(`^-?\d+(\.\d+)?$`), "a number"},
	"boolean": {regexp.MustCompile(`^(true|false)$`), "true or false"},
}

// input is the declaration of an input.
type input struct {
	entry
	kind      string
	fallback  *yaml.Node
	allowed   []string
	sensitive bool
	pattern   *regexp.Regexp
	// patternSize is the work of matching one byte, and advice the author's words
	// for a value that does not match.
	patternSize int
	advice      string
}

func (r *reader) inputs(node *yaml.Node) []input {
	var inputs []input
	for _, e := range r.distinct(r.entries(node, "inputs")) {
		fields := r.fields(e.value, inputKeys)
		in := input{entry: e, kind: r.inputType(fields["type"].value), sensitive: r.flag(fields["sensitive"])}
		for _, item := range r.list(fields["allowed-values"].value, "allowed-values") {
			if text, ok := r.text(item, "An allowed value"); ok {
				in.allowed = append(in.allowed, in.canonical(text))
			}
		}
		in.pattern, in.patternSize = r.pattern(fields["pattern"].value)
		in.advice = r.optionalText(fields["validation-description"])
		in.fallback = r.fallback(fields["default"].value)
		inputs = append(inputs, in)
	}
	return inputs
}

func (r *reader) fallback(node *yaml.Node) *yaml.Node {
	if isNull(node) {
		return nil
	}
	if strings.Contains(node.Value, "{{") {
		r.failf(node, "A default is not a template. Move the expression to where the input is used, or pass such text as the input's value.")
	}
	return node
}

func (r *reader) optionalText(e entry) string {
	if isNull(e.value) {
		return ""
	}
	text, _ := r.text(e.value, e.name)
	return text
}

func (r *reader) flag(e entry) bool {
	text := r.optionalText(e)
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true
	case "", "false", "no", "off":
	default:
		r.failf(e.value, "%s is %s. Write true or false.", e.name, spell.Quote(text))
	}
	return false
}

func (r *reader) inputType(node *yaml.Node) string {
	kind := r.optionalText(entry{name: "type", value: node})
	if _, known := inputTypes[kind]; !known && kind != "" {
		kinds := slices.Sorted(maps.Keys(inputTypes))
		r.failf(node, "dibs has no inputs of type %s.%s Choose %s, and pass the value in.", spell.Quote(kind), spell.DidYouMean(kind, kinds), spell.Or(kinds))
	}
	return kind
}

func (r *reader) pattern(node *yaml.Node) (pattern *regexp.Regexp, size int) {
	text := r.optionalText(entry{name: "pattern", value: node})
	if text == "" || r.stopped() {
		return nil, 0
	}
	if len(text) > api.MaxValueBytes {
		r.failf(node, "The pattern is %s bytes long, and the limit is 4 KiB. Shorten it.", spell.Int(len(text)))
		return nil, 0
	}
	size, err := programSize(text)
	if err != nil {
		r.failf(node, "The pattern is not in RE2 syntax, which has no lookaround or backreferences: %.200s.", err)
		return nil, 0
	}
	if !r.check(node, r.engine.Spend(size, 0)) {
		return nil, 0
	}
	return regexp.MustCompile(text), size
}

func programSize(pattern string) (int, error) {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0, err
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return 0, err
	}
	return len(program.Inst), nil
}

// settle gives each input its value: the one given, else its default.
func (r *reader) settle(inputs []input, given map[string]string) map[string]string {
	settled := make(map[string]string, len(inputs))
	for _, in := range inputs {
		value, found := given[in.name]
		switch {
		case found:
			settled[in.name] = r.admit(in, value, "The input", 0)
		case in.fallback != nil:
			if value, ok := r.text(in.fallback, "The default"); ok {
				settled[in.name] = r.admit(in, value, "The default of", in.fallback.Line)
			}
		case in.kind == "agent": // commands run where they are started, so none need be chosen
			settled[in.name] = ""
		default:
			r.report(0, "The input %s has no default. Give it a value.", spell.Quote(in.name))
		}
	}
	r.undeclared(inputs, given)
	return settled
}

func (r *reader) undeclared(inputs []input, given map[string]string) {
	declared := make(map[string]bool, len(inputs))
	for _, in := range inputs {
		declared[in.name] = true
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !declared[name] && !r.stopped() {
			r.report(0, "The blueprint has no input %s.%s", spell.Quote(name), alternatives(name, slices.Sorted(maps.Keys(declared))))
		}
	}
}

// alternatives suggests one of the names, or else lists them.
func alternatives(name string, names []string) string {
	if suggestion := spell.DidYouMean(name, names); suggestion != "" {
		return suggestion
	}
	if len(names) == 0 {
		return " There are none."
	}
	return " The names are " + spell.AndMore(spell.QuoteAll(names), 10) + "."
}

func (in input) canonical(value string) string {
	if in.kind == "boolean" {
		return strings.ToLower(value)
	}
	return value
}

// admit checks a value against its declaration.
func (r *reader) admit(in input, value, subject string, line int) string {
	value = in.canonical(value)
	subject += " " + spell.Quote(in.name)
	shown, choices := spell.Quote(value), spell.AndMore(spell.QuoteAll(in.allowed), 20)
	if in.sensitive {
		shown, choices = "(sensitive)", "in the blueprint"
	}
	switch kind := inputTypes[in.kind]; {
	case len(value) > MaxBytes:
		r.report(line, "%s is %s bytes long, and the limit is 1 MiB. Shorten it.", subject, spell.Int(len(value)))
	case kind.form != nil && !kind.form.MatchString(value):
		r.report(line, "%s is %s, and must be %s.", subject, shown, kind.wanted)
	case len(in.allowed) > 0 && !slices.Contains(in.allowed, value):
		r.report(line, "%s is %s. The allowed values are %s.", subject, shown, choices)
	case in.pattern != nil && r.check(in.key, r.engine.Spend(0, in.patternSize*len(value))) && !in.pattern.MatchString(value):
		r.report(line, "%s", strings.TrimSpace(subject+" is "+shown+", which does not match "+spell.Quote(in.pattern.String())+". "+in.advice))
	}
	return value
}
