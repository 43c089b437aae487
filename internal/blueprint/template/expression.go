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
	// nextToken follows the library's lexer. It matches a string, a number, an operator, a property,
	// a name or keyword, or any other single character.
	nextToken = regexp.MustCompile(
		`^(?s:"[^"]*"|'[^']*'|-?\d+(?:\.\d+)?|\.\.|[=!<>]=|\.` + namePattern + `|` + namePattern + `:?|.)`)
	nameToken     = regexp.MustCompile(`^` + namePattern + `$`)
	propertyToken = regexp.MustCompile(`^\.` + namePattern + `$`)

	keywords = []string{"and", "or", "contains", "in", "true", "false", "nil", "reversed"}

	// statementSelectors tells the library's parser which grammar the arguments of a tag follow.
	statementSelectors = map[string]string{
		"assign": expressions.AssignStatementSelector,
		"for":    expressions.LoopStatementSelector,
		"when":   expressions.WhenStatementSelector,
	}
)

// readExpression checks the expression in a chunk, records the variables that it reads, and returns its tokens.
func (c *compiler) readExpression(ch chunk) ([]string, error) {
	tokens, err := c.tokenize(ch)
	if err != nil {
		return nil, err
	}
	if !c.wellFormed(ch.name, tokens) {
		return nil, notLiquid(ch)
	}
	for i, token := range tokens {
		if i > 0 && tokens[i-1] == "|" {
			if err := c.engine.checkFilter(strings.TrimSuffix(token, ":")); err != nil {
				return nil, err
			}
		} else if nameToken.MatchString(token) && !slices.Contains(keywords, token) {
			fields, rest := leadingFields(tokens[i+1:])
			printed := ch.kind == outputChunk && i == 0 && len(rest) == 0 && !c.inside("capture")
			c.references = append(c.references, Reference{Variable: token, Fields: fields, Printed: printed})
		}
	}
	return tokens, nil
}

// tokenize splits an expression into the tokens of standard Liquid.
// It drops the extra dots that blueprints allow, as in .inputs.["Two words"].
func (c *compiler) tokenize(ch chunk) ([]string, error) {
	var tokens []string
	for rest := ch.body; rest != ""; {
		if err := c.engine.Spend(1, 0); err != nil {
			return nil, err
		}
		trimmed := strings.TrimSpace(rest)
		followsSpace := len(trimmed) < len(rest)
		continuesValue := !followsSpace && len(tokens) > 0 && endsValue(tokens[len(tokens)-1])
		token := nextToken.FindString(trimmed)
		rest = trimmed[len(token):]
		switch {
		case token == ";", token == "%", token == "{":
			return nil, notLiquid(ch)
		case token == "." && continuesValue && strings.HasPrefix(rest, "["):
			// The dot before a bracket is dropped.
		case propertyToken.MatchString(token) && !continuesValue:
			tokens = append(tokens, strings.TrimPrefix(token, "."))
		default:
			tokens = append(tokens, token)
		}
	}
	return tokens, nil
}

func endsValue(token string) bool {
	return token == "]" || token == ")" || nameToken.MatchString(strings.TrimPrefix(token, "."))
}

// wellFormed reports whether the tokens are valid arguments of the tag or, if tag is "", a valid {{ }}.
func (c *compiler) wellFormed(tag string, tokens []string) bool {
	switch tag {
	case "else", "break", "continue":
		return len(tokens) == 0
	case "capture":
		return len(tokens) == 1 && nameToken.MatchString(tokens[0])
	}
	err := c.engine.callLibrary(func() error {
		_, err := expressions.ParseStatement(statementSelectors[tag], strings.Join(tokens, " "))
		return err
	})
	return err == nil
}

func notLiquid(ch chunk) error {
	return fmt.Errorf("%s is not valid Liquid. %s", spell.Quote(ch.source), rawHint)
}

// leadingFields reads fields written as .name or ["name"] from the start of tokens, and returns the other tokens too.
func leadingFields(tokens []string) (fields, rest []string) {
	for {
		switch {
		case len(tokens) > 0 && propertyToken.MatchString(tokens[0]):
			fields = append(fields, strings.TrimPrefix(tokens[0], "."))
			tokens = tokens[1:]
		case len(tokens) > 2 && tokens[0] == "[" && isQuoted(tokens[1]) && tokens[2] == "]":
			quoted := tokens[1]
			fields = append(fields, quoted[1:len(quoted)-1])
			tokens = tokens[3:]
		default:
			return fields, tokens
		}
	}
}

func isQuoted(token string) bool { return len(token) > 1 && (token[0] == '"' || token[0] == '\'') }

// withOperatorFilters joins tokens into an expression in which each operator is a filter: a == b becomes
// a | _equal: b. That lets the engine define the operators, and charge their work to the budget.
func withOperatorFilters(tokens []string) string {
	rewritten := groupFromTheRight(tokens)
	for i, token := range rewritten {
		if operator, ok := operators[token]; ok {
			rewritten[i] = "| " + operator.filter + ":"
		}
	}
	return strings.TrimSpace(strings.Join(rewritten, " "))
}

// groupFromTheRight turns "a or b and c" into "a or (b and (c))", which is how Liquid reads it.
// The library would group from the left.
func groupFromTheRight(tokens []string) []string {
	var grouped []string
	// added counts the parentheses that were added inside each open one of the author's, the innermost last.
	added := []int{0}
	for _, token := range tokens {
		last := len(added) - 1
		switch token {
		case "and", "or":
			grouped = append(grouped, token, "(")
			added[last]++
		case "(":
			grouped = append(grouped, token)
			added = append(added, 0)
		case ")":
			grouped = append(grouped, strings.Repeat(")", added[last]+1))
			added = added[:max(last, 1)]
		default:
			grouped = append(grouped, token)
		}
	}
	return append(grouped, strings.Repeat(")", added[0]))
}

// pipeTo returns an expression that passes the value of tokens through a filter.
func pipeTo(filter string, tokens []string) string {
	return "((" + withOperatorFilters(tokens) + ") | " + filter + ")"
}

// rewriteWhen turns each value of a when tag into text, because the value of its case tag is text too.
func rewriteWhen(tokens []string) string {
	var values []string
	start := 0
	for i, token := range tokens {
		if token == "," || token == "or" {
			values = append(values, pipeTo(textFilter, tokens[start:i]))
			start = i + 1
		}
	}
	values = append(values, pipeTo(textFilter, tokens[start:]))
	return strings.Join(values, ", ")
}

// rewriteFor passes the list in "x in list limit: 2" through the filter that checks it.
func rewriteFor(tokens []string) string {
	variable := tokens[0]
	list, options := cutAtLoopOption(tokens[2:])
	items := pipeTo(itemsFilter, list)
	if !slices.Contains(options, "reversed") {
		return variable + " in " + items + " " + withOperatorFilters(options)
	}
	// Liquid reverses last and the library first, so a filter applies all three options.
	offset := loopOption(options, "offset:", "0")
	limit := loopOption(options, "limit:", "-1")
	return fmt.Sprintf("%s in (%s | %s: %s, %s)", variable, items, reversedFilter, offset, limit)
}

// cutAtLoopOption splits tokens before the first option of a for tag.
func cutAtLoopOption(tokens []string) (before, options []string) {
	isOption := func(token string) bool { return token == "reversed" || token == "limit:" || token == "offset:" }
	at := slices.IndexFunc(tokens, isOption)
	if at < 0 {
		return tokens, nil
	}
	return tokens[:at], tokens[at:]
}

// loopOption returns the expression that follows the name of an option, or the fallback.
func loopOption(options []string, name, fallback string) string {
	at := slices.Index(options, name)
	if at < 0 {
		return fallback
	}
	value, _ := cutAtLoopOption(options[at+1:])
	return withOperatorFilters(value)
}
