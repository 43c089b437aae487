package tfschema

import (
	"regexp"
	"strconv"
)

// computedNumber matches a number that Terraform has computed and written out, and any unit after it.
var computedNumber = regexp.MustCompile(`^(\d{1,20}\.\d{100,200})([A-Za-z]{0,3})$`)

// RoundComputed rounds the result of Terraform's arithmetic to the precision of a
// float64, and leaves other text alone. Terraform computes in binary and writes
// some 150 decimals, so that 12 * 0.85 is not quite 10.2.
func RoundComputed(text string) string {
	match := computedNumber.FindStringSubmatch(text)
	if match == nil {
		return text
	}
	digits, unit := match[1], match[2]
	number, _ := strconv.ParseFloat(digits, 64) // The pattern matches only valid numbers.
	return strconv.FormatFloat(number, 'f', -1, 64) + unit
}
