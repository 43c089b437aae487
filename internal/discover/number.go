package discover

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/width"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

var (
	amountForm = regexp.MustCompile(`^\+?([\d.,][\d.,'’\pZ]*?(?:[eE][+-]?\d{1,2})?)\pZ*(\pL*)$`)
	unitForm   = regexp.MustCompile(`^[kmgtp]i?[bo]?$`) // French has "Go" for GB
	// The forms of a number under each decimal mark.
	withPoint = regexp.MustCompile(`^(\d*|[1-9]\d{0,2}([,'’\pZ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?([eE][+-]?\d+)?$`)
	withComma = regexp.MustCompile(`^(\d*|[1-9]\d{0,2}([.'’\pZ]\d{3})+)(,\d*)?([eE][+-]?\d+)?$`)
)

// amount is a number as a person writes it, and its unit.
type amount struct {
	text, unit string
	// These are its values under each decimal mark, or nil where it is no number.
	point, comma *big.Rat
}

func parseAmount(text string) (amount, bool) {
	if len(text) > api.MaxQuantityBytes {
		return amount{}, false
	}
	digits, unit, _ := strings.Cut(text, " ")
	if n, err := strconv.ParseUint(digits, 10, 64); err == nil && !strings.ContainsFunc(unit, func(c rune) bool { return c < 'A' || c > 'z' }) {
		whole := new(big.Rat).SetUint64(n) // the usual case, which needs no pattern
		return amount{digits, strings.ToLower(unit), whole, whole}, true
	}
	m := amountForm.FindStringSubmatch(width.Narrow.String(text))
	if m == nil {
		return amount{}, false
	}
	a := amount{m[1], strings.ToLower(m[2]), parseNumber(m[1], withPoint, '.'), parseNumber(m[1], withComma, ',')}
	return a, a.point != nil || a.comma != nil
}

// parseNumber is nil if the text is not of the form.
func parseNumber(text string, form *regexp.Regexp, mark rune) *big.Rat {
	if !form.MatchString(text) {
		return nil
	}
	value, _ := new(big.Rat).SetString(strings.Map(func(c rune) rune {
		if c == mark {
			return '.'
		} else if strings.ContainsRune("0123456789eE+-", c) {
			return c
		}
		return -1 // it groups digits
	}, text))
	return value
}

// provenMark is the decimal mark that the number shows, as "1,5" and "1,024.0" do, or "".
func (a amount) provenMark() string {
	switch {
	case a.point != nil && a.comma == nil:
		return "."
	case a.point == nil && a.comma != nil:
		return ","
	}
	return ""
}

// value asks for the decimal mark only if the number, like "1,024", reads two ways.
func (a amount) value(mark func() string) (*big.Rat, error) {
	switch {
	case a.point == nil || a.comma == nil || a.point == a.comma || a.point.Cmp(a.comma) == 0:
		return cmp.Or(a.point, a.comma), nil
	case mark() == ".":
		return a.point, nil
	case mark() == ",":
		return a.comma, nil
	}
	return nil, fmt.Errorf(`%s is %s with a decimal point and %s with a decimal comma. Pass --decimal . or --decimal , to say which.`,
		spell.Quote(a.text), decimal(a.point), decimal(a.comma))
}

func decimal(n *big.Rat) string {
	float, _ := n.Float64()
	return spell.Number(float)
}

// parseCount reads a whole number of 0 or more, such as "8" or "8,0".
func parseCount(text string, mark func() string) (int64, error) {
	if n, err := strconv.ParseUint(text, 10, 31); err == nil {
		return int64(n), nil
	}
	whole := func(n *big.Rat) *big.Rat {
		if n == nil || !n.IsInt() || n.Num().BitLen() > 31 {
			return nil
		}
		return n
	}
	a, _ := parseAmount(text)
	if a.point, a.comma = whole(a.point), whole(a.comma); a.unit != "" || a.point == nil && a.comma == nil {
		return 0, fmt.Errorf("%s is not a whole number of 0 or more.", spell.Quote(text))
	}
	value, err := a.value(mark)
	if err != nil {
		return 0, err
	}
	return value.Num().Int64(), nil
}

// The meanings of GB: memory is made and sold in powers of 1024, and disks in powers of 1000.
const (
	memoryBase = 1024
	diskBase   = 1000
)

var errNoUnit = errors.New("no unit")

// parseSize reads a size such as "512 GB" or "1,5Ti", rounded down to a byte, and
// reports whether the base mattered. It returns [errNoUnit] if neither the text nor
// the column has a unit.
func parseSize(text, columnUnit string, base int64, mark func() string) (size int64, byBase bool, err error) {
	a, ok := parseAmount(text)
	if !ok {
		return 0, false, fmt.Errorf(`%s is not a size. Write one number and a unit, such as "512 GB".`, spell.Quote(text))
	}
	value, err := a.value(mark)
	if err != nil || value.Sign() == 0 {
		return 0, false, err
	}
	unit := cmp.Or(a.unit, columnUnit)
	if unit == "" {
		return 0, false, errNoUnit
	}
	each, ok := unitBytes(unit, base)
	if !ok {
		return 0, false, fmt.Errorf("%s has no known unit. Use MB, GB or TB, or MiB, GiB or TiB.", spell.Quote(text))
	}
	bytes := new(big.Int).Mul(value.Num(), big.NewInt(each))
	if bytes.Quo(bytes, value.Denom()); bytes.BitLen() > 62 {
		return 0, false, fmt.Errorf("%s is too large. Check the unit.", spell.Quote(text))
	}
	return bytes.Int64(), each > 1 && !strings.Contains(unit, "i"), nil
}

func unitBytes(unit string, base int64) (int64, bool) {
	if !unitForm.MatchString(unit) {
		return 1, unit == "b" || unit == "bytes"
	}
	if strings.Contains(unit, "i") {
		base = 1024
	}
	each := base
	for range strings.IndexByte("kmgtp", unit[0]) {
		each *= base
	}
	return each, true
}

// sizeQuantity spells bytes exactly, in the largest unit that divides them. It is nil for 0.
func sizeQuantity(bytes int64) *api.Quantity {
	if bytes <= 0 {
		return nil
	}
	best, bestUnit := bytes, ""
	for _, unit := range []string{"Ki", "Mi", "Gi", "Ti", "Pi", "k", "M", "G", "T", "P"} {
		if each := unitSizes[unit]; bytes%each == 0 && bytes/each < best {
			best, bestUnit = bytes/each, unit
		}
	}
	return new(api.Quantity(strconv.FormatInt(best, 10) + bestUnit))
}

var unitSizes = map[string]int64{
	"Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40, "Pi": 1 << 50, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15,
}

// countQuantity is nil for 0.
func countQuantity(n int64) *api.Quantity {
	if n <= 0 {
		return nil
	}
	return new(api.Quantity(strconv.FormatInt(n, 10)))
}
