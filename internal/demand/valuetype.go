package demand

import (
	"encoding/binary"
	"strconv"
	"strings"
)

// ValueType is the type of an attribute. Values are always written as text.
type ValueType string

// The types of attribute.
const (
	String  ValueType = "string"
	Number  ValueType = "number"
	Bool    ValueType = "bool"
	Version ValueType = "version"
)

const decimalDigits = "0123456789"

// ValueTypes lists every type of attribute, the default first.
func ValueTypes() []ValueType { return []ValueType{String, Number, Bool, Version} }

// IsOrdered reports whether one value of the type can be less than another.
func (t ValueType) IsOrdered() bool { return t == Number || t == Version }

// SortKey maps canonical values to texts whose bytes sort as the values do, exactly.
// It is empty for a type that has no order.
func (t ValueType) SortKey(canonical string) string {
	switch t {
	case Number:
		return numberSortKey(canonical)
	case Version:
		return versionSortKey(canonical)
	default:
		return ""
	}
}

// Canonical maps equal values of the type, such as "8" and "8.0", to the same
// text, which is for comparing and not for showing. It reports false for text
// that is no value of the type.
func (t ValueType) Canonical(text string) (string, bool) {
	switch t {
	case Number:
		return canonicalNumber(text)
	case Version:
		return canonicalVersion(text)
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
	if digits == "" || strings.TrimLeft(digits, decimalDigits) != "" {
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

// numberSortKey writes a canonical number as its sign, the place of its first digit, and its digits.
func numberSortKey(canonical string) string {
	const negative, zero, positive = "0", "1", "2"
	if canonical == "0" {
		return zero
	}
	magnitude, isNegative := strings.CutPrefix(canonical, "-")
	digits, exponent, _ := strings.Cut(magnitude, "e")
	power, _ := strconv.ParseInt(exponent, 10, 64) // With no exponent, this is 0.
	place := power + int64(len(digits))

	// Flipping the sign bit makes signed numbers sort as bytes. The last byte sorts before any further digit.
	key := binary.BigEndian.AppendUint64(nil, uint64(place)^(1<<63))
	key = append(key, digits...)
	key = append(key, 0)
	if !isNegative {
		return positive + string(key)
	}
	for i := range key {
		key[i] = ^key[i]
	}
	return negative + string(key)
}
