package tfschema

import (
	"regexp"
	"strconv"
)

// noisy matches a number that Terraform has computed and written out, and any unit after it.
var noisy = regexp.MustCompile(`^(\d{1,20}\.\d{100,200})([A-Za-z]{0,3})$`)

// WithoutNoise rounds the result of Terraform's arithmetic to the precision of a
// float64, and leaves other text alone. Terraform computes in binary and writes
// some 150 decimals, so that 12 * 0.85 is not quite 10.2.
func WithoutNoise(text string) string {
	match := noisy.FindStringSubmatch(text)
	if match == nil {
		return text
	}
	number, _ := strconv.ParseFloat(match[1], 64) // the pattern admits only what it can read
	return strconv.FormatFloat(number, 'f', -1, 64) + match[2]
}
