package where

import "strings"

// Guess reads a value that was given for an attribute to equal, such as "!r2", ">=550" or "a,b", as the condition
// that its author probably had in mind. It reports false if the value looks like a plain value.
func Guess(attribute, value string) (Condition, bool) {
	value = strings.TrimSpace(value)
	c, problem := parse(quoteIfNeeded(attribute) + " " + value)
	// Only a sign is worth correcting. With a word, as in "in stock" or "is new", the value is more likely plain text.
	if problem != nil && wordLength(value) == 0 {
		c, problem = parse(problem.corrected)
	}
	if problem == nil && len(c.Values) > 0 {
		return c, true
	}
	return guessFromList(attribute, value)
}

// guessFromList reads values with commas or bars between them, and perhaps a negation before them all.
func guessFromList(attribute, value string) (Condition, bool) {
	list, negated := strings.CutPrefix(value, "!")
	if !negated {
		list, negated = strings.CutPrefix(value, "not ")
	}
	var values []string
	for item := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == '|' }) {
		item = strings.Trim(item, ` ()[]"`)
		if item == "" || wordLength(item) < len(item) {
			return Condition{}, false
		}
		values = append(values, item)
	}
	switch {
	case len(values) > 1 && negated:
		return Condition{attribute, NotIn, values}, true
	case len(values) > 1:
		return Condition{attribute, In, values}, true
	case len(values) == 1 && negated:
		return Condition{attribute, NotEqual, values}, true
	default:
		return Condition{}, false
	}
}
