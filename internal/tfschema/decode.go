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

// Decode reads a configuration, plan or state into the struct T, passing over
// attributes that T lacks. What is unknown or has a problem stays at its zero
// value and is listed as unknown, so that later checks skip it.
func Decode[T any](value tftypes.Value) (T, demand.Unknown, api.Problems) {
	return decodeAs[T](value, false)
}

// DecodeStrictly reads a value that no schema has checked, such as a function's
// argument. A key that T lacks is a problem. As in Terraform, a tuple serves as
// a list, an object as a map, and numbers, bools and their text as one another.
// A null attribute counts as omitted. A field of type [tftypes.Value] takes
// whatever is given, for the caller to tell its forms apart.
func DecodeStrictly[T any](value tftypes.Value) (T, demand.Unknown, api.Problems) {
	return decodeAs[T](value, true)
}

func decodeAs[T any](value tftypes.Value, strict bool) (T, demand.Unknown, api.Problems) {
	var target T
	d := decoder{strict: strict, unknown: demand.Unknown{}}
	d.decode(api.Root, value, reflect.ValueOf(&target).Elem())
	return target, d.unknown, d.problems
}

var (
	rawType      = reflect.TypeFor[tftypes.Value]()
	quantityType = reflect.TypeFor[api.Quantity]()
)

type decoder struct {
	strict   bool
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
	case into.Type() == rawType:
		into.Set(reflect.ValueOf(value))
	case into.Kind() == reflect.Pointer:
		target := reflect.New(into.Type().Elem())
		if d.decode(at, value, target.Elem()); !d.unknown[at] {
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
		f, jsonName, found := fields.forHCL(name)
		switch {
		case d.strict && (!found || jsonName != name):
			keys := slices.Sorted(maps.Keys(fields))
			d.failf(at.Field(name), "Unknown key", "There is no key %s.%s The keys are %s.", spell.Quote(name), spell.DidYouMean(name, keys), spell.And(keys))
		case found:
			d.decode(at.Field(jsonName), attributes[name], into.FieldByIndex(f.index))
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
		into.SetString(WithoutNoise(text))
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
		if number, err := strconv.ParseInt(WithoutNoise(text), 10, into.Type().Bits()); err == nil {
			into.SetInt(number)
			return
		}
		d.mismatch(at, value, "a whole number of ordinary size")
	}
}

// primitiveText spells a string, number or bool as Terraform's tostring does.
func primitiveText(value tftypes.Value) (string, bool) {
	var (
		text   string
		truth  bool
		number big.Float
	)
	switch t := value.Type(); {
	case t.Is(tftypes.String):
		err := value.As(&text)
		return text, err == nil
	case t.Is(tftypes.Bool) && value.As(&truth) == nil:
		return strconv.FormatBool(truth), true
	case t.Is(tftypes.Number) && value.As(&number) == nil:
		return numberText(&number), true
	default:
		return "", false
	}
}

func numberText(number *big.Float) string {
	if whole, accuracy := number.Int64(); accuracy == big.Exact {
		return strconv.FormatInt(whole, 10)
	}
	// Writing out a number such as 1e-9999999 would take minutes.
	const longestExponent = 300 // bits
	if exponent := number.MantExp(nil); exponent > longestExponent {
		return fmt.Sprintf("%de999", number.Sign())
	} else if exponent < -longestExponent {
		return fmt.Sprintf("%de-100", number.Sign())
	}
	return number.Text('f', -1)
}

func describe(value tftypes.Value) string {
	text, isPrimitive := primitiveText(value)
	switch t := value.Type(); {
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
