package tfschema

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Decode reads a configuration, plan or state into the struct T. It ignores attributes that T lacks.
// A value that is unknown or has a problem stays zero and is listed as unknown, so that later checks skip it.
func Decode[T any](value tftypes.Value) (T, demand.Unknown, api.Problems) {
	return decodeWith[T](decoder{}, value)
}

// DecodeStrictly reads a value that no schema has checked, such as a function's argument.
// A key that T lacks is a problem, and a null attribute counts as omitted.
//
// It converts as Terraform does: a tuple to a list, an object to a map, and numbers and bools
// to and from strings. A field of type [tftypes.Value] receives the value as it was given,
// so that the caller can accept several forms.
func DecodeStrictly[T any](value tftypes.Value) (T, demand.Unknown, api.Problems) {
	return decodeWith[T](decoder{rejectUnknownKeys: true}, value)
}

func decodeWith[T any](d decoder, value tftypes.Value) (T, demand.Unknown, api.Problems) {
	var target T
	d.unknown = demand.Unknown{}
	d.decode(api.Root, value, reflect.ValueOf(&target).Elem())
	return target, d.unknown, d.problems
}

var (
	rawType      = reflect.TypeFor[tftypes.Value]()
	quantityType = reflect.TypeFor[api.Quantity]()
)

// decoder collects the unknown paths and the problems of one value.
type decoder struct {
	rejectUnknownKeys bool

	unknown  demand.Unknown
	problems api.Problems
}

func (d *decoder) failf(at api.Path, summary, format string, args ...any) {
	d.unknown[at] = true
	d.problems = append(d.problems, api.Problem{Field: at, Summary: summary, Detail: fmt.Sprintf(format, args...)})
}

func (d *decoder) mismatch(at api.Path, value tftypes.Value, wanted string) {
	d.failf(at, "Wrong type of value", "This must be %s, not %s.", wanted, describe(value))
}

func (d *decoder) decode(at api.Path, value tftypes.Value, into reflect.Value) {
	switch {
	case !value.IsKnown():
		d.unknown[at] = true
	case value.IsNull():
		// The field keeps its zero value.
	case into.Type() == rawType:
		into.Set(reflect.ValueOf(value))
	case into.Kind() == reflect.Pointer:
		target := reflect.New(into.Type().Elem())
		d.decode(at, value, target.Elem())
		if !d.unknown[at] {
			into.Set(target)
		}
	case into.Kind() == reflect.Slice:
		d.decodeList(at, value, into)
	case into.Kind() == reflect.Map:
		d.decodeMap(at, value, into)
	case into.Kind() == reflect.Struct && into.Type() != timeType:
		d.decodeObject(at, value, into)
	default:
		d.decodePrimitive(at, value, into)
	}
}

// decodeElement decodes a member of a collection, where null is not an omission.
func (d *decoder) decodeElement(at api.Path, value tftypes.Value, into reflect.Value) {
	switch {
	case !value.IsNull() || into.Kind() == reflect.Pointer:
		d.decode(at, value, into)
	case into.Kind() == reflect.String:
		d.failf(at, "Null value", `This value is null. Write a string, even the empty "", or leave it out.`)
	default:
		d.failf(at, "Null value", "This value is null. Write a value, or leave it out.")
	}
}

func (d *decoder) decodeList(at api.Path, value tftypes.Value, into reflect.Value) {
	var elements []tftypes.Value
	if value.As(&elements) != nil {
		d.mismatch(at, value, "a list")
		return
	}
	into.Set(reflect.MakeSlice(into.Type(), len(elements), len(elements)))
	for i, element := range elements {
		d.decodeElement(at.Index(i), element, into.Index(i))
	}
}

func (d *decoder) decodeMap(at api.Path, value tftypes.Value, into reflect.Value) {
	var elements map[string]tftypes.Value
	if value.As(&elements) != nil {
		d.mismatch(at, value, "a map")
		return
	}
	into.Set(reflect.MakeMapWithSize(into.Type(), len(elements)))
	for _, key := range slices.Sorted(maps.Keys(elements)) {
		element := reflect.New(into.Type().Elem()).Elem()
		d.decodeElement(at.Field(key), elements[key], element)
		into.SetMapIndex(reflect.ValueOf(key).Convert(into.Type().Key()), element)
	}
}

func (d *decoder) decodeObject(at api.Path, value tftypes.Value, into reflect.Value) {
	var attributes map[string]tftypes.Value
	if value.As(&attributes) != nil {
		d.mismatch(at, value, "an object")
		return
	}
	fields := fieldsOf(into.Type())
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		if _, isKey := fields[name]; !isKey && d.rejectUnknownKeys {
			keys := slices.Sorted(maps.Keys(fields))
			d.failf(at.Field(name), "Unknown key", "There is no key %s.%s The keys are %s.",
				spell.Quote(name), spell.DidYouMean(name, keys), spell.And(keys))
			continue
		}
		if f, found := fields.forHCL(name); found {
			d.decode(at.Field(f.jsonName), attributes[name], into.FieldByIndex(f.index))
		}
	}
}

func (d *decoder) decodePrimitive(at api.Path, value tftypes.Value, into reflect.Value) {
	text, isPrimitive := primitiveText(value)
	switch {
	case into.Type() == timeType:
		if moment, err := time.Parse(time.RFC3339, text); err == nil {
			into.Set(reflect.ValueOf(moment))
			return
		}
		d.mismatch(at, value, `a time with its zone, such as "2027-01-05T14:00:00Z"`)
	case into.Type() == quantityType && isPrimitive:
		into.SetString(RoundComputed(text))
	case into.Kind() == reflect.String && isPrimitive:
		into.SetString(text)
	case into.Kind() == reflect.String:
		d.mismatch(at, value, "a string")
	case into.Kind() == reflect.Bool && (text == "true" || text == "false"):
		into.SetBool(text == "true")
	case into.Kind() == reflect.Bool:
		d.mismatch(at, value, "true or false")
	case into.CanFloat():
		if number, err := strconv.ParseFloat(text, 64); err == nil && !math.IsInf(number, 0) && !math.IsNaN(number) {
			into.SetFloat(number)
			return
		}
		d.mismatch(at, value, "a number of ordinary size")
	default:
		if number, err := strconv.ParseInt(RoundComputed(text), 10, into.Type().Bits()); err == nil {
			into.SetInt(number)
			return
		}
		d.mismatch(at, value, "a whole number of ordinary size")
	}
}

// primitiveText formats a string, number or bool as Terraform's tostring does. It returns false for any other value.
func primitiveText(value tftypes.Value) (string, bool) {
	t := value.Type()
	switch {
	case t.Is(tftypes.String):
		var text string
		err := value.As(&text)
		return text, err == nil
	case t.Is(tftypes.Bool):
		var truth bool
		if value.As(&truth) == nil {
			return strconv.FormatBool(truth), true
		}
	case t.Is(tftypes.Number):
		var number big.Float
		if value.As(&number) == nil {
			return numberText(&number), true
		}
	}
	return "", false
}

// numberText formats a number without an exponent. Writing out a number such as 1e-9999999 would take
// minutes, so one that is far too large or too small is replaced by a short number that is equally unusable.
func numberText(number *big.Float) string {
	if whole, accuracy := number.Int64(); accuracy == big.Exact {
		return strconv.FormatInt(whole, 10)
	}
	const maxBinaryExponent = 300
	exponent := number.MantExp(nil)
	switch {
	case exponent > maxBinaryExponent:
		return fmt.Sprintf("%de999", number.Sign())
	case exponent < -maxBinaryExponent:
		return fmt.Sprintf("%de-100", number.Sign())
	default:
		return number.Text('f', -1)
	}
}

// describe names a value in the message of a type mismatch.
func describe(value tftypes.Value) string {
	text, isPrimitive := primitiveText(value)
	t := value.Type()
	switch {
	case t.Is(tftypes.String):
		return spell.Quote(text)
	case isPrimitive:
		return fmt.Sprintf("%.40s", text)
	case t.Is(tftypes.Object{}) || t.Is(tftypes.Map{}):
		return "an object"
	default:
		return "a list"
	}
}
