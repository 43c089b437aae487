package demand

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// quantityForm splits a quantity into its sign, digits, exponent and unit. Only text
// of this form, with a known unit and a short exponent, is given to Kubernetes' parser.
// That parser reads "Gi" as 0, and takes seconds to read "1e-10000000".
var quantityForm = regexp.MustCompile(`^([+-]?)(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*([A-Za-z]*)$`)

const maxExponentDigits = 2

var byteUnits = []string{"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei", "k", "M", "G", "T", "P", "E"}

// quantityText is a quantity cut into its pieces. The number includes any exponent.
type quantityText struct {
	number, unit string
	// spaced says that the text has white space, which a valid quantity does not.
	spaced bool
}

// Bytes reads a Kubernetes quantity of memory or disk, rounded up to a byte.
// Problems are reported at the path given.
func Bytes(at api.Path, text string) (int64, api.Problems) {
	var c checker
	bytes, _ := c.bytes(at, (*api.Quantity)(&text))
	return bytes, c.problems
}

// bytes reads an optional size, and reports whether one was given and is valid.
func (c *checker) bytes(at api.Path, text *api.Quantity) (int64, bool) {
	const summary = "Invalid quantity"
	q, ok := c.splitQuantity(at, summary, text, `a number and a unit, such as "512Mi", "16Gi" or "500G"`)
	if !ok {
		return 0, false
	}
	if q.unit == "m" {
		c.failf(at, summary,
			`%s is in thousandths of a byte. Write "%[2]sMi" (mebibytes) or "%[2]sM" (megabytes).`,
			spell.Quote(*text), q.number)
		return 0, false
	}
	if q.spaced || !slices.Contains(byteUnits, q.unit) {
		c.failf(at, summary, "%s is not a Kubernetes quantity. %s", spell.Quote(*text), suggestBytes(q))
		return 0, false
	}
	size, err := resource.ParseQuantity(string(*text))
	if err != nil || size.CmpInt64(math.MaxInt64) >= 0 {
		c.failf(at, summary, "%s is too large: a size must stay below 8Ei. Check the unit.", spell.Quote(*text))
		return 0, false
	}
	return size.Value(), true
}

// suggestBytes suggests the right spelling of a size such as "16GB" or "1 gi".
func suggestBytes(q quantityText) string {
	if slices.Contains(byteUnits, q.unit) {
		return "Write " + spell.Quote(q.number+q.unit) + ", with no space."
	}
	unit := strings.TrimSuffix(strings.ToUpper(q.unit), "B")
	prefix, binary := strings.CutSuffix(unit, "I")
	switch {
	case unit == "":
		return "Write " + spell.Quote(q.number) + ": a bare number counts bytes."
	case !slices.Contains(byteUnits, prefix+"i"):
		return "Choose one of the units " + spell.Or(byteUnits[1:]) + "."
	case binary:
		return "Write " + spell.Quote(q.number+prefix+"i") + "."
	default:
		decimal := strings.Replace(prefix, "K", "k", 1)
		return fmt.Sprintf("Write %q (powers of 1024) or %q (powers of 1000).", q.number+prefix+"i", q.number+decimal)
	}
}

// millicores reads an optional amount of CPU, up to mostCores, and reports
// whether one was given and is valid.
func (c *checker) millicores(at api.Path, text *api.Quantity, mostCores int64) (int64, bool) {
	const summary = "Invalid CPU amount"
	q, ok := c.splitQuantity(at, summary, text, `cores, such as 2 or 0.5, or millicores, such as "500m"`)
	if !ok {
		return 0, false
	}
	switch {
	case q.unit != "" && q.unit != "m":
		c.failf(at, summary,
			`%s is not an amount of CPU. Write %[2]s for cores, or "%[2]sm" for millicores.`,
			spell.Quote(*text), q.number)
		return 0, false
	case q.spaced:
		c.failf(at, summary,
			"%s is not an amount of CPU. Write %s, with no space.", spell.Quote(*text), spell.Quote(q.number+q.unit))
		return 0, false
	}
	cores, err := resource.ParseQuantity(string(*text))
	if err != nil || cores.CmpInt64(mostCores) > 0 {
		c.failf(at, summary,
			`%s is more than the limit of %s cores. Ask for fewer; millicores are written like "500m".`,
			spell.Quote(*text), spell.Int(mostCores))
		return 0, false
	}
	millis := cores.MilliValue()
	if cores.Cmp(*resource.NewMilliQuantity(millis, resource.DecimalSI)) != 0 {
		c.failf(at, summary, `%s is finer than a millicore. Write "%dm".`, spell.Quote(*text), millis)
		return 0, false
	}
	return millis, true
}

// instanceMillicores reads an optional amount of CPU that one instance could have.
func (c *checker) instanceMillicores(at api.Path, text *api.Quantity) (int64, bool) {
	return c.millicores(at, text, api.MaxCores)
}

// splitQuantity makes the checks that sizes and CPU amounts share, and reports whether the text was given and
// passes them. wanted describes a valid value, for messages.
func (c *checker) splitQuantity(at api.Path, summary string, text *api.Quantity, wanted string) (quantityText, bool) {
	if text == nil {
		return quantityText{}, false
	}
	if !c.shortEnough(at, summary, string(*text), wanted) {
		return quantityText{}, false
	}
	var sign, digits, exponent, unit string
	match := quantityForm.FindStringSubmatch(strings.TrimSpace(string(*text)))
	if match != nil {
		sign, digits, exponent, unit = match[1], match[2], match[3], match[4]
	}
	if match == nil || (exponent != "" && unit != "") {
		c.failf(at, summary, "%s is not a quantity. Write %s.", spell.Quote(*text), wanted)
		return quantityText{}, false
	}
	switch {
	case sign == "-":
		c.failf(at, summary, "%s is negative. Write 0 or more.", spell.Quote(*text))
	case len(strings.TrimLeft(exponent, "eE+-0")) > maxExponentDigits:
		c.failf(at, summary, "The exponent of %s is out of range. Write %s.", spell.Quote(*text), wanted)
	default:
		spaced := sign+digits+exponent+unit != string(*text)
		return quantityText{number: digits + exponent, unit: unit, spaced: spaced}, true
	}
	return quantityText{}, false
}

// shortEnough checks the length of a quantity, before any work is spent on parsing it.
func (c *checker) shortEnough(at api.Path, summary, text, wanted string) bool {
	if len(text) > api.MaxQuantityBytes {
		c.failf(at, summary, "%s is %s bytes long, and the limit is %d. Write %s.",
			spell.Quote(text), spell.Int(len(text)), api.MaxQuantityBytes, wanted)
	}
	return len(text) <= api.MaxQuantityBytes
}

// floatNoise is less than any ledger unit, and more than the error of scaling a decimal.
const floatNoise = 1e-6

// tenThousandths converts cards to the ledger's unit. It rounds down, so that three
// thirds fit on one card. Adding floatNoise keeps 0.29 from becoming 0.2899.
func tenThousandths(cards float64) int64 { return int64(math.Floor(cards*api.WholeCard + floatNoise)) }

// thousandths multiplies a positive amount by 1,000 and rounds it up. Subtracting
// floatNoise keeps 2.007 from becoming 2,008.
func thousandths(amount float64) int64 { return max(int64(math.Ceil(amount*1000-floatNoise)), 1) }
