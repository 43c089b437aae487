package table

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
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// The meanings of GB. Memory is made and sold in powers of 1024, and disks in powers of 1000.
const (
	MemoryBase = 1024
	DiskBase   = 1000
)

// ErrNoUnit is returned for a size when neither its cell nor its column has a unit.
var ErrNoUnit = errors.New("no unit")

var (
	amountForm = regexp.MustCompile(`^\+?([\d.,][\d.,'’\pZ]*?(?:[eE][+-]?\d{1,2})?)\pZ*(\pL*)$`)
	unitForm   = regexp.MustCompile(`^[kmgtp]i?[bo]?$`) // French has "Go" for GB.

	// These are the forms of a number with a decimal point and with a decimal comma.
	pointForm = regexp.MustCompile(
		`^(\d*|[1-9]\d{0,2}([,'’\pZ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?([eE][+-]?\d+)?$`)
	commaForm = regexp.MustCompile(`^(\d*|[1-9]\d{0,2}([.'’\pZ]\d{3})+)(,\d*)?([eE][+-]?\d+)?$`)
)

// Numbers parses the numbers of one table. The zero value refuses a number that reads two ways, such as "1,024".
type Numbers struct {
	// DecimalMark returns ".", "," or, if it does not know, "". It is called only for a number that reads two ways.
	DecimalMark func() string
}

// Count reads a whole number of 0 or more, such as "8" or "8,0".
func (n Numbers) Count(text string) (int64, error) {
	if count, err := strconv.ParseUint(text, 10, 31); err == nil {
		return int64(count), nil
	}
	a, _ := parseAmount(text)
	a.withPoint = wholeOrNil(a.withPoint)
	a.withComma = wholeOrNil(a.withComma)
	if a.unit != "" || !a.isNumber() {
		return 0, fmt.Errorf("%s is not a whole number of 0 or more.", spell.Quote(text))
	}
	value, err := n.value(a)
	if err != nil {
		return 0, err
	}
	return value.Num().Int64(), nil
}

func wholeOrNil(value *big.Rat) *big.Rat {
	if value == nil || !value.IsInt() || value.Num().BitLen() > 31 {
		return nil
	}
	return value
}

// Size is an amount of memory or disk.
type Size struct {
	Bytes int64
	// UsedBase says that the unit was one such as GB, whose meaning the base decided.
	UsedBase bool
}

// Size reads a size such as "512 GB" or "1,5Ti", rounded down to a byte. A bare number has the column's unit.
func (n Numbers) Size(text, columnUnit string, base int64) (Size, error) {
	a, ok := parseAmount(text)
	if !ok {
		return Size{}, fmt.Errorf(`%s is not a size. Write one number and a unit, such as "512 GB".`, spell.Quote(text))
	}
	value, err := n.value(a)
	if err != nil || value.Sign() == 0 {
		return Size{}, err
	}
	unit := cmp.Or(a.unit, columnUnit)
	if unit == "" {
		return Size{}, ErrNoUnit
	}
	if !IsUnit(unit) {
		return Size{}, fmt.Errorf("%s has no known unit. Use MB, GB or TB, or MiB, GiB or TiB.", spell.Quote(text))
	}
	perUnit := unitBytes(unit, base)
	bytes := new(big.Int).Mul(value.Num(), big.NewInt(perUnit))
	bytes.Quo(bytes, value.Denom())
	if bytes.BitLen() > 62 {
		return Size{}, fmt.Errorf("%s is too large. Check the unit.", spell.Quote(text))
	}
	return Size{Bytes: bytes.Int64(), UsedBase: perUnit > 1 && !strings.Contains(unit, "i")}, nil
}

// IsUnit reports whether a word in lower case is a unit of size.
func IsUnit(word string) bool { return word == "b" || word == "bytes" || unitForm.MatchString(word) }

func unitBytes(unit string, base int64) int64 {
	if strings.Contains(unit, "i") {
		base = 1024
	}
	bytes := int64(1)
	for range strings.IndexByte("bkmgtp", unit[0]) {
		bytes *= base
	}
	return bytes
}

// ProvenMark returns the decimal mark that a number can only have, as "1,5" and "1,024.0" do, or "".
func ProvenMark(text string) string {
	a, _ := parseAmount(text)
	switch {
	case a.withPoint != nil && a.withComma == nil:
		return "."
	case a.withPoint == nil && a.withComma != nil:
		return ","
	}
	return ""
}

// amount is a number as a person writes it, and its unit.
type amount struct {
	number, unit string
	// These are its values under each decimal mark, or nil where it is no number.
	withPoint, withComma *big.Rat
}

func (a amount) isNumber() bool { return a.withPoint != nil || a.withComma != nil }

func parseAmount(text string) (amount, bool) {
	if len(text) > api.MaxQuantityBytes {
		return amount{}, false
	}
	// A whole number and a plain unit is the usual case, and needs no pattern.
	digits, unit, _ := strings.Cut(text, " ")
	isPlainUnit := !strings.ContainsFunc(unit, func(c rune) bool { return c < 'A' || c > 'z' })
	if n, err := strconv.ParseUint(digits, 10, 64); err == nil && isPlainUnit {
		whole := new(big.Rat).SetUint64(n)
		return amount{number: digits, unit: strings.ToLower(unit), withPoint: whole, withComma: whole}, true
	}
	match := amountForm.FindStringSubmatch(width.Narrow.String(text))
	if match == nil {
		return amount{}, false
	}
	a := amount{
		number:    match[1],
		unit:      strings.ToLower(match[2]),
		withPoint: parseNumber(match[1], pointForm, '.'),
		withComma: parseNumber(match[1], commaForm, ','),
	}
	return a, a.isNumber()
}

// parseNumber returns nil if the text does not have the form.
func parseNumber(text string, form *regexp.Regexp, mark rune) *big.Rat {
	if !form.MatchString(text) {
		return nil
	}
	plain := strings.Map(func(c rune) rune {
		switch {
		case c == mark:
			return '.'
		case strings.ContainsRune("0123456789eE+-", c):
			return c
		default:
			return -1 // It only groups digits.
		}
	}, text)
	value, _ := new(big.Rat).SetString(plain)
	return value
}

func (n Numbers) value(a amount) (*big.Rat, error) {
	if a.withPoint == nil || a.withComma == nil || a.withPoint.Cmp(a.withComma) == 0 {
		return cmp.Or(a.withPoint, a.withComma), nil
	}
	if n.DecimalMark != nil {
		switch n.DecimalMark() {
		case ".":
			return a.withPoint, nil
		case ",":
			return a.withComma, nil
		}
	}
	withPoint, _ := a.withPoint.Float64()
	withComma, _ := a.withComma.Float64()
	message := source.Messagef("%s is %s with a decimal point and %s with a decimal comma.",
		spell.Quote(a.number), spell.Number(withPoint), spell.Number(withComma))
	return nil, message.With(
		source.Advice{Goal: "For a point", Setting: source.DecimalSetting, Value: "."},
		source.Advice{Goal: "For a comma", Setting: source.DecimalSetting, Value: ","},
	).Err()
}
