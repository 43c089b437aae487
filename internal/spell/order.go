package spell

import (
	"cmp"
	"strings"
)

// CompareNames compares names in natural order, in which gpu9 comes before gpu10.
// Names that differ only in leading zeros are equal.
func CompareNames(a, b string) int {
	for a != "" && b != "" {
		switch {
		case isDigit(a[0]) && isDigit(b[0]):
			numberA, restA := cutNumber(a)
			numberB, restB := cutNumber(b)
			if order := compareNumbers(numberA, numberB); order != 0 {
				return order
			}
			a, b = restA, restB
		case a[0] == b[0]:
			a, b = a[1:], b[1:]
		default:
			return cmp.Compare(a[0], b[0])
		}
	}
	return cmp.Compare(len(a), len(b))
}

// compareNumbers compares decimals of any length that have no leading zeros, so that the longer is the larger.
func compareNumbers(a, b string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// cutNumber takes the digits from the start of a text, and drops their leading zeros.
func cutNumber(text string) (digits, rest string) {
	end := 0
	for end < len(text) && isDigit(text[end]) {
		end++
	}
	return strings.TrimLeft(text[:end], "0"), text[end:]
}
