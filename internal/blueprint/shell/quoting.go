package shell

import "strings"

// quoting is how the shell reads the text around a value.
type quoting uint8

const (
	nowhere      quoting = iota // no expansion happens: a name, a delimiter
	tooEarly                    // expanded before variables are: {1..n}, ~user
	bare                        // words are split and patterns matched
	expanding                   // double quotes, a here-document, arithmetic
	literal                     // a comment, or a quoted here-document once it is escaped
	singleQuoted                // '...'
	dollarQuoted                // $'...'
)

// reference expands a variable as text, and leaves the quoting as it was.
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

// swallows reports whether the text before a reference would change its meaning.
func (q quoting) swallows(before string) bool {
	if q == literal || q == singleQuoted {
		return false
	}
	for q != dollarQuoted && strings.HasSuffix(before, "\n") && escapes(before[:len(before)-1]) {
		before = before[:len(before)-2]
	}
	if rest, dollar := strings.CutSuffix(before, "$"); dollar {
		return q != dollarQuoted && !escapes(rest)
	}
	return escapes(before)
}

// escapes reports whether text ends in a backslash that is not itself escaped.
func escapes(text string) bool {
	return (len(text)-len(strings.TrimRight(text, `\`)))%2 == 1
}
