package tfschema

import (
	"maps"

	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// Object is an editable copy of the attributes of a configuration, plan or state.
type Object struct {
	Type       tftypes.Object
	Attributes map[string]tftypes.Value
}

// ObjectOf copies the attributes of a known object value. A null value has no attributes.
func ObjectOf(value tftypes.Value) Object {
	o := Object{Attributes: map[string]tftypes.Value{}}
	o.Type, _ = value.Type().(tftypes.Object)
	var attributes map[string]tftypes.Value
	if value.As(&attributes) == nil {
		maps.Copy(o.Attributes, attributes)
	}
	return o
}

// Value converts the object back to a Terraform value.
func (o Object) Value() tftypes.Value { return tftypes.NewValue(o.Type, o.Attributes) }

// Set sets one attribute to a Go value.
func Set[T any](o Object, name string, value T) {
	o.Attributes[name] = Encode(value, o.Type.AttributeTypes[name])
}

// Get reads one attribute as a Go value, which is zero if it is null or unknown.
func Get[T any](o Object, name string) T {
	var value T
	if attribute, ok := o.Attributes[name]; ok {
		value, _, _ = Decode[T](attribute)
	}
	return value
}
