package tfschema

import (
	"fmt"
	"math/big"
	"reflect"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// terraformPrecision is the number of bits with which Terraform reads a decimal.
const terraformPrecision = 512

// Encode converts a Go value to a Terraform value of the given type. An attribute is null if
// the struct lacks it, or if JSON would omit it or write null. An absent repeated block is an empty list.
func Encode[T any](value T, as tftypes.Type) tftypes.Value {
	return encode(reflect.ValueOf(value), as)
}

func encode(v reflect.Value, as tftypes.Type) tftypes.Value {
	canBeNil := v.Kind() == reflect.Pointer || v.Kind() == reflect.Slice || v.Kind() == reflect.Map
	if canBeNil && v.IsNil() {
		return tftypes.NewValue(as, nil)
	}
	v = reflect.Indirect(v)
	switch t := as.(type) {
	case tftypes.Object:
		return encodeObject(v, t)
	case tftypes.List:
		elements := make([]tftypes.Value, v.Len())
		for i := range elements {
			elements[i] = encode(v.Index(i), t.ElementType)
		}
		return tftypes.NewValue(t, elements)
	case tftypes.Map:
		elements := make(map[string]tftypes.Value, v.Len())
		for key, element := range v.Seq2() {
			elements[key.String()] = encode(element, t.ElementType)
		}
		return tftypes.NewValue(t, elements)
	default:
		return encodePrimitive(v, as)
	}
}

func encodeObject(v reflect.Value, t tftypes.Object) tftypes.Value {
	fields := fieldsOf(v.Type())
	attributes := make(map[string]tftypes.Value, len(t.AttributeTypes))
	for name, as := range t.AttributeTypes {
		f, found := fields.forHCL(name)
		if !found {
			attributes[name] = tftypes.NewValue(as, nil)
			continue
		}
		value := v.FieldByIndex(f.index)
		isRepeatedBlock := f.jsonName != name
		switch {
		case isRepeatedBlock && value.Len() == 0:
			attributes[name] = tftypes.NewValue(as, []tftypes.Value{})
		case f.omitZero && value.IsZero():
			attributes[name] = tftypes.NewValue(as, nil)
		default:
			attributes[name] = encode(value, as)
		}
	}
	return tftypes.NewValue(t, attributes)
}

func encodePrimitive(v reflect.Value, as tftypes.Type) tftypes.Value {
	if moment, ok := reflect.TypeAssert[time.Time](v); ok {
		return tftypes.NewValue(as, moment.UTC().Format(time.RFC3339))
	}
	switch {
	case v.Kind() == reflect.Bool:
		return tftypes.NewValue(as, v.Bool())
	case v.CanInt():
		return tftypes.NewValue(as, new(big.Float).SetInt64(v.Int()))
	case v.CanFloat():
		return decimal(spell.Number(v.Float()))
	case v.Kind() == reflect.String && as.Is(tftypes.Number):
		return decimal(v.String())
	case v.Kind() == reflect.String:
		return tftypes.NewValue(as, v.String())
	default:
		panic(fmt.Sprintf("tfschema: cannot encode %s as %s", v.Type(), as))
	}
}

// decimal reads a number as Terraform would, so that 0.1 here equals 0.1 in HCL.
func decimal(text string) tftypes.Value {
	number, _, err := big.ParseFloat(text, 10, terraformPrecision, big.ToNearestEven)
	if err != nil {
		return tftypes.NewValue(tftypes.Number, nil)
	}
	return tftypes.NewValue(tftypes.Number, number)
}
