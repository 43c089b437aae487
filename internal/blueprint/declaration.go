package blueprint

import (
	"encoding/json"
	"fmt"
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
	known: []string{"type", "default", "allowed-values", "pattern", "validation-description", "sensitive", "style"},
	// These lay out Torque's launch form, or tell it where to find the choices that it offers.
	ignored: []string{
		"description", "quick", "display-style", "searchable",
		"depends-on", "parameter-name", "target-filters", "resource-selector",
	},
}

// inputTypes are the types that an input may have. The value of each is text, and only numeric and boolean limit it.
var inputTypes = []string{"string", "numeric", "boolean", "agent", "target", "credentials", "parameter", "resource"}

var decimalNumber = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

// declaration is what a blueprint says about one input.
type declaration struct {
	name        string
	key         *yaml.Node
	kind        string
	defaultNode *yaml.Node
	sensitive   bool
	allowed     []string
	// multiSelect lets the value be several of the allowed values.
	multiSelect bool
	pattern     *pattern
	// patternAdvice is the author's message for a value that does not match the pattern.
	patternAdvice string
}

// pattern is a regular expression that a value must match.
type pattern struct {
	regexp *regexp.Regexp
	// instructions is the size of the compiled expression, which bounds the work of matching one byte.
	instructions int
}

func (r *reader) declaration(e entry) declaration {
	fields := r.fields(e.value, inputKeys)
	d := declaration{
		name:          e.name,
		key:           e.key,
		kind:          r.inputType(fields["type"]),
		defaultNode:   fields["default"].value,
		sensitive:     r.boolean(fields["sensitive"]),
		pattern:       r.pattern(fields["pattern"]),
		patternAdvice: r.optionalText(fields["validation-description"]),
	}
	if style := fields["style"].value; style != nil {
		d.multiSelect = style.Value == "multi-select"
	}
	for _, item := range r.list(fields["allowed-values"].value, "allowed-values") {
		if text, ok := r.text(item, "An allowed value"); ok {
			d.allowed = append(d.allowed, d.canonical(text))
		}
	}
	return d
}

func (r *reader) inputType(e entry) string {
	kind := r.optionalText(e)
	if kind != "" && !slices.Contains(inputTypes, kind) {
		r.failf(e.value, "dibs has no inputs of type %s.%s Choose %s, and pass the value in.",
			spell.Quote(kind), spell.DidYouMean(kind, inputTypes), spell.Or(inputTypes))
	}
	return kind
}

// pattern compiles an input's pattern. It returns nil if there is none, and after a problem.
func (r *reader) pattern(e entry) *pattern {
	text := r.optionalText(e)
	if text == "" || !r.check(e.value, r.engine.Spend(1, 0)) {
		return nil
	}
	if len(text) > api.MaxValueBytes {
		r.failf(e.value, "The pattern is %s bytes long, and the limit is 4 KiB. Shorten it.", spell.Int(len(text)))
		return nil
	}
	instructions, err := countInstructions(text)
	if err != nil {
		r.failf(e.value, "The pattern is not in RE2 syntax, which has no lookaround or backreferences: %.200s.", err)
		return nil
	}
	if !r.check(e.value, r.engine.Spend(instructions, 0)) {
		return nil
	}
	return &pattern{regexp: regexp.MustCompile(text), instructions: instructions}
}

func countInstructions(expression string) (int, error) {
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return 0, err
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return 0, err
	}
	return len(program.Inst), nil
}

// defaultValue returns the value of an input that was not given.
func (r *reader) defaultValue(d declaration) string {
	if isNull(d.defaultNode) {
		// Commands run where they are started, so nobody has to choose an agent or a target.
		if d.kind != "agent" && d.kind != "target" {
			r.report(0, "The input %s has no default. Give it a value.", spell.Quote(d.name))
		}
		return ""
	}
	value, ok := r.text(d.defaultNode, "The default")
	if !ok {
		return ""
	}
	if strings.Contains(value, "{{") {
		r.failf(d.defaultNode, "A default is not a template. "+
			"Move the expression to where the input is used, or pass such text as the input's value.")
		return ""
	}
	return r.checkValue(d, value, "The default of", d.defaultNode.Line)
}

// checkValue checks a value against its declaration, and returns it in its canonical form.
// A problem is reported on the given line, and starts with the subject and the input's name.
func (r *reader) checkValue(d declaration, value, subject string, line int) string {
	value = d.canonical(value)
	subject += " " + spell.Quote(d.name)
	shown := spell.Quote(value)
	choices := spell.AndMore(spell.QuoteAll(d.allowed), 20)
	if d.sensitive {
		shown = "(sensitive)"
		choices = "in the blueprint"
	}
	switch {
	case len(value) > MaxBytes:
		r.report(line, "%s is %s bytes long, and the limit is 1 MiB. Shorten it.", subject, spell.Int(len(value)))
	case d.kind == "numeric" && !decimalNumber.MatchString(value):
		r.report(line, "%s is %s, and must be a number.", subject, shown)
	case d.kind == "boolean" && value != "true" && value != "false":
		r.report(line, "%s is %s, and must be true or false.", subject, shown)
	case !d.allows(value):
		r.report(line, "%s is %s. The allowed values are %s.", subject, shown, choices)
	case d.pattern != nil:
		affordable := r.check(d.key, r.engine.Spend(0, d.pattern.instructions*len(value)))
		if affordable && !d.pattern.regexp.MatchString(value) {
			expression := spell.Quote(d.pattern.regexp.String())
			message := fmt.Sprintf("%s is %s, which does not match %s. %s", subject, shown, expression, d.patternAdvice)
			r.report(line, "%s", strings.TrimSpace(message))
		}
	}
	return value
}

func (d declaration) canonical(value string) string {
	if d.kind == "boolean" {
		return strings.ToLower(value)
	}
	return value
}

// allows reports whether the value is one of the allowed values or, for a multi-select input, a list of them.
func (d declaration) allows(value string) bool {
	if len(d.allowed) == 0 || slices.Contains(d.allowed, value) {
		return true
	}
	if !d.multiSelect {
		return false
	}
	allowed := make(map[string]bool, len(d.allowed))
	for _, choice := range d.allowed {
		allowed[choice] = true
	}
	return !slices.ContainsFunc(selections(value), func(choice string) bool { return !allowed[choice] })
}

// selections splits the value of a multi-select input, which is a JSON list of strings or names between commas.
func selections(value string) []string {
	var list []string
	if err := json.Unmarshal([]byte(value), &list); err == nil {
		return list
	}
	return splitAtCommas(value)
}
