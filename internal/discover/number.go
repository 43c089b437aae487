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
	gaps       = regexp.MustCompile(`['’\pZ]`)
	// numberForms has the form of a number under each decimal mark.
	numberForms = map[string]*regexp.Regexp{
		".": regexp.MustCompile(`^(\d*|[1-9]\d{0,2}([,'’\pZ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?([eE][+-]?\d+)?$`),
		",": regexp.MustCompile(`^(\d*|[1-9]\d{0,2}([.'’\pZ]\d{3})+)(,\d*)?([eE][+-]?\d+)?$`),
	}
)

// amount is a number as a person writes it, and its unit.
type amount struct {
	text, unit string
	// byMark has its value under each decimal mark by which it is a number.
	byMark map[string]*big.Rat
}

func parseAmount(text string) (amount, bool) {
	if len(text) > api.MaxQuantityBytes {
		return amount{}, false
	}
	m := amountForm.FindStringSubmatch(width.Narrow.String(text))
	if m == nil {
		return amount{}, false
	}
	a := amount{text: m[1], unit: strings.ToLower(m[2]), byMark: map[string]*big.Rat{}}
	for mark, grouping := range map[string]string{".": ",", ",": "."} {
		if !numberForms[mark].MatchString(a.text) {
			continue
		}
		plain := strings.Replace(strings.ReplaceAll(gaps.ReplaceAllString(a.text, ""), grouping, ""), mark, ".", 1)
		if value, ok := new(big.Rat).SetString(plain); ok {
			a.byMark[mark] = value
		}
	}
	return a, len(a.byMark) > 0
}

// provenMark is the decimal mark that the number shows, as "1,5" and "1,024.0" do, or "".
func (a amount) provenMark() string {
	for mark := range a.byMark {
		if len(a.byMark) == 1 {
			return mark
		}
	}
	return ""
}

// value asks for the decimal mark only if the number, like "1,024", reads two ways.
func (a amount) value(mark func() string) (*big.Rat, error) {
	if proven := a.provenMark(); proven != "" {
		return a.byMark[proven], nil
	}
	point, comma := a.byMark["."], a.byMark[","]
	if point.Cmp(comma) == 0 {
		return point, nil
	}
	if value, ok := a.byMark[mark()]; ok {
		return value, nil
	}
	return nil, fmt.Errorf(`%s is %s with a decimal point and %s with a decimal comma. Pass --decimal . or --decimal , to say which.`,
		spell.Quote(a.text), decimal(point), decimal(comma))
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
	notWhole := fmt.Errorf("%s is not a whole number of 0 or more.", spell.Quote(text))
	a, ok := parseAmount(text)
	if !ok || a.unit != "" {
		return 0, notWhole
	}
	for mark, value := range a.byMark {
		if !value.IsInt() || value.Num().BitLen() > 31 {
			delete(a.byMark, mark)
		}
	}
	if len(a.byMark) == 0 {
		return 0, notWhole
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
