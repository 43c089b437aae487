package template

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/osteele/liquid/expressions"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const namePattern = `[\pL_][\pL\pM\pN_-]*\??`

var (
	// word follows the library's lexer: a string, a number, an operator, a
	// property, a name or keyword, or any other character.
	word     = regexp.MustCompile(`^(?s:"[^"]*"|'[^']*'|-?\d+(?:\.\d+)?|\.\.|[=!<>]=|\.` + namePattern + `|` + namePattern + `:?|.)`)
	name     = regexp.MustCompile(`^` + namePattern + `$`)
	property = regexp.MustCompile(`^\.` + namePattern + `$`)

	reserved  = []string{"and", "or", "contains", "in", "true", "false", "nil", "reversed"}
	selectors = map[string]string{
		"assign": expressions.AssignStatementSelector,
		"for":    expressions.LoopStatementSelector,
		"when":   expressions.WhenStatementSelector,
	}
)

// words cuts an expression into standard Liquid, checks it and notes what it reads.
func (c *compiler) words(ch chunk) ([]string, error) {
	var words []string
	for rest := ch.body; rest != ""; {
		if err := c.engine.Spend(1, 0); err != nil {
			return nil, err
		}
		trimmed := strings.TrimSpace(rest)
		w := word.FindString(trimmed)
		attached := len(words) > 0 && len(trimmed) == len(rest) && endsValue(words[len(words)-1])
		rest = trimmed[len(w):]
		switch {
		case w == ";", w == "%", w == "{":
			return nil, notLiquid(ch)
		case w == "." && strings.HasPrefix(rest, "[") && attached: // .inputs.["Two words"]
		case property.MatchString(w) && !attached:
			words = append(words, w[1:])
		default:
			words = append(words, w)
		}
	}
	if !c.wellFormed(ch.name, words) {
		return nil, notLiquid(ch)
	}
	return words, c.note(words)
}

func endsValue(w string) bool {
	return w == "]" || w == ")" || name.MatchString(strings.TrimPrefix(w, "."))
}

func (c *compiler) wellFormed(tag string, words []string) bool {
	switch tag {
	case "else", "break", "continue":
		return len(words) == 0
	case "capture":
		return len(words) == 1 && name.MatchString(words[0])
	}
	return c.engine.guard(func() error {
		_, err := expressions.ParseStatement(selectors[tag], strings.Join(words, " "))
		return err
	}) == nil
}

func notLiquid(ch chunk) error {
	return fmt.Errorf("%s is not valid Liquid. %s", spell.Quote(ch.source), rawHint)
}

// note checks the filters of an expression and records its variables.
func (c *compiler) note(words []string) error {
	for i, w := range words {
		if i > 0 && words[i-1] == "|" {
			if err := c.engine.checkFilter(strings.TrimSuffix(w, ":")); err != nil {
				return err
			}
		} else if name.MatchString(w) && !slices.Contains(reserved, w) {
			c.references = append(c.references, Reference{Variable: w, Field: fieldAt(words[i+1:])})
		}
	}
	return nil
}

// fieldAt is the field that words start with, as .name or ["name"], if any.
func fieldAt(words []string) string {
	switch {
	case len(words) > 0 && property.MatchString(words[0]):
		return words[0][1:]
	case len(words) > 2 && words[0] == "[" && words[2] == "]" && strings.ContainsAny(words[1][:1], `"'`):
		return words[1][1 : len(words[1])-1]
	}
	return ""
}

// metered spells an expression with each operator as a filter, which puts its
// work on the budget.
func metered(words []string) string {
	out := slices.Clone(words)
	for i, w := range words {
		if operator, ok := operators[w]; ok {
			out[i] = "| " + operator.filter + ":"
		}
	}
	return strings.Join(out, " ")
}

func through(filter string, words []string) string {
	return "((" + metered(words) + ") | " + filter + ")"
}

func asText(words []string) string { return through(textFilter, words) }

// choices spells the values of a when as text, like the value of its case.
func choices(words []string) string {
	var out []string
	for {
		end := slices.IndexFunc(words, func(w string) bool { return w == "," || w == "or" })
		if end < 0 {
			return strings.Join(append(out, asText(words)), ", ")
		}
		out, words = append(out, asText(words[:end])), words[end+1:]
	}
}

// loop spells "x in list limit: 2" with its list checked.
func loop(words []string) string {
	list := words[2:]
	end := slices.IndexFunc(list, func(w string) bool { return w == "reversed" || w == "limit:" || w == "offset:" })
	if end < 0 {
		end = len(list)
	}
	return words[0] + " in " + through(itemsFilter, list[:end]) + " " + metered(list[end:])
}
