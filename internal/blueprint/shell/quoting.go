package shell

import "strings"

// quoting is how the shell reads the text around a value.
type quoting uint8

const (
	// noExpansion is a place where the shell expands no variable, such as the name of a function.
	noExpansion quoting = iota
	// beforeVariables is a place that the shell expands before it expands variables: {1..n} or ~user.
	beforeVariables
	// bare is outside all quotes, where the shell splits words and matches patterns.
	bare
	// expanding is inside double quotes, a here-document or arithmetic.
	expanding
	// literal is inside a comment, or a quoted here-document that has been rewritten as an unquoted one.
	literal
	// singleQuoted is inside '...'.
	singleQuoted
	// dollarQuoted is inside $'...'.
	dollarQuoted
)

// reference returns shell code that expands a variable as text, and leaves the quoting as it was.
func (q quoting) reference(name string) string {
	switch q {
	case bare:
		return `"${` + name + `}"`
	case singleQuoted:
		return `'"${` + name + `}"'`
	case dollarQuoted:
		return `'"${` + name + `}"$'`
	default:
		return "${" + name + "}"
	}
}

// joinsWithReference reports whether the text before a reference ends in a \ or $ that would change its meaning.
func (q quoting) joinsWithReference(before string) bool {
	switch q {
	case literal, singleQuoted:
		return false
	case dollarQuoted:
		return endsInEscape(before)
	default:
		before = trimLineContinuations(before)
		if rest, endsInDollar := strings.CutSuffix(before, "$"); endsInDollar {
			return !endsInEscape(rest)
		}
		return endsInEscape(before)
	}
}

// trimLineContinuations removes each backslash and newline from the end of text, as the shell does.
func trimLineContinuations(text string) string {
	for {
		rest, endsInNewline := strings.CutSuffix(text, "\n")
		if !endsInNewline || !endsInEscape(rest) {
			return text
		}
		text = strings.TrimSuffix(rest, `\`)
	}
}

// endsInEscape reports whether text ends in a backslash that is not itself escaped.
func endsInEscape(text string) bool {
	backslashes := len(text) - len(strings.TrimRight(text, `\`))
	return backslashes%2 == 1
}

// quote returns text as one single-quoted word.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
