package demand

import (
	"strconv"
	"strings"
)

// ValueType is the type of an attribute. Values are always written as text.
type ValueType string

// The types of attribute.
const (
	String ValueType = "string"
	Number ValueType = "number"
	Bool   ValueType = "bool"
)

// Canonical maps equal values of the type, such as "8" and "8.0", to the same
// text, which is for comparing and not for showing. It reports false for text
// that is no value of the type.
func (t ValueType) Canonical(text string) (string, bool) {
	switch t {
	case Number:
		return canonicalNumber(text)
	case Bool:
		lower := strings.ToLower(text)
		return lower, lower == "true" || lower == "false"
	default:
		return text, true
	}
}

// canonicalNumber writes a decimal as its significant digits and a power of ten.
// It does no arithmetic on the digits, so it is exact and takes linear time.
func canonicalNumber(text string) (string, bool) {
	var power int64
	if e := strings.IndexAny(text, "eE"); e >= 0 {
		exponent, err := strconv.ParseInt(text[e+1:], 10, 32)
		if err != nil {
			return "", false
		}
		power = exponent
		text = text[:e]
	}
	sign := ""
	if strings.HasPrefix(text, "-") {
		sign = "-"
		text = text[1:]
	} else {
		text = strings.TrimPrefix(text, "+")
	}
	whole, fraction, _ := strings.Cut(text, ".")
	digits := whole + fraction
	if digits == "" || strings.TrimLeft(digits, "0123456789") != "" {
		return "", false
	}

	significant := strings.TrimRight(digits, "0")
	power += int64(len(whole) - len(significant))
	significant = strings.TrimLeft(significant, "0")
	switch {
	case significant == "":
		return "0", true
	case power == 0:
		return sign + significant, true
	default:
		return sign + significant + "e" + strconv.FormatInt(power, 10), true
	}
}
