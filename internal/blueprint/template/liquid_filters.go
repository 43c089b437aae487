package template

import (
	"errors"
	"math"
	"strings"
	"unicode"
)

// liquidFilters are those that the library lacks, or computes otherwise than Shopify's Liquid does.
//
// The library passes each optional argument as a function, which takes the default and returns the value to use.
var liquidFilters = filterSet{
	"at_least":      func(a, b float64) float64 { return max(a, b) },
	"at_most":       func(a, b float64) float64 { return min(a, b) },
	"capitalize":    capitalize,
	"divided_by":    dividedBy,
	"modulo":        modulo,
	"replace_last":  replaceLast,
	"sum":           sum,
	"truncate":      truncate,
	"truncatewords": truncateWords,
	"where":         where,
}

var errDivisionByZero = errors.New("division by zero")

// dividedBy rounds down if both numbers are whole, so -7 divided by 2 is -4.
func dividedBy(a, b any) (any, error) {
	x, _ := toFloat(a)
	y, _ := toFloat(b)
	if y == 0 {
		return nil, errDivisionByZero
	}
	dividend, aIsWhole := a.(int)
	divisor, bIsWhole := b.(int)
	if !aIsWhole || !bIsWhole {
		return x / y, nil
	}
	quotient := dividend / divisor
	if dividend%divisor != 0 && (dividend < 0) != (divisor < 0) {
		quotient--
	}
	return quotient, nil
}

// modulo has the sign of the divisor, so -7 modulo 3 is 2.
func modulo(a, b float64) (float64, error) {
	if b == 0 {
		return 0, errDivisionByZero
	}
	remainder := math.Mod(a, b)
	if remainder != 0 && (remainder < 0) != (b < 0) {
		remainder += b
	}
	return remainder, nil
}

// sum adds up the items of a list, or one field of each. What is not a number counts as 0.
func sum(list []any, optionalField func(string) string) float64 {
	field := optionalField("")
	var total float64
	for _, item := range list {
		if field != "" {
			item = fieldOf(item, field)
		}
		n, _ := toFloat(item)
		total += n
	}
	return total
}

// where keeps the items whose field equals a value or, without a value, is neither false nor missing.
func where(list []any, field string, optionalValue func(any) any) []any {
	type noValue struct{}
	wanted := optionalValue(noValue{})
	_, omitted := wanted.(noValue)
	var kept []any
	for _, item := range list {
		value := fieldOf(item, field)
		matches := value != nil && value != false
		if !omitted {
			matches = equal(value, wanted)
		}
		if matches {
			kept = append(kept, item)
		}
	}
	return kept
}

func fieldOf(item any, field string) any {
	fields, _ := item.(map[string]any)
	return fields[field]
}

// capitalize puts the first character in upper case and the rest in lower case. It ignores an argument.
func capitalize(s, _ string) string {
	runes := []rune(strings.ToLower(s))
	if len(runes) > 0 {
		runes[0] = unicode.ToTitle(runes[0])
	}
	return string(runes)
}

func replaceLast(s, old, replacement string) string {
	at := strings.LastIndex(s, old)
	if at < 0 {
		return s
	}
	return s[:at] + replacement + s[at+len(old):]
}

// truncate shortens text to a number of characters.
func truncate(s string, optionalLength func(int) int, optionalEllipsis func(string) string) string {
	length := optionalLength(50)
	ellipsis := optionalEllipsis("...")
	runes := []rune(s)
	if len(runes) <= length {
		return s
	}
	kept := max(length-len([]rune(ellipsis)), 0)
	return string(runes[:kept]) + ellipsis
}

// truncateWords shortens text to a number of words, which is at least one.
func truncateWords(s string, optionalCount func(int) int, optionalEllipsis func(string) string) string {
	count := max(optionalCount(15), 1)
	words := strings.Fields(s)
	if len(words) <= count {
		return s
	}
	return strings.Join(words[:count], " ") + optionalEllipsis("...")
}
