// Package tfschema is what the provider's resources, data sources and functions
// share: schema fragments, diagnostics, and the one mapping between Terraform
// values and Go structs.
//
// The API's bodies use the HCL names, so the mapping follows json tags and no
// model is written twice. The only difference is that a repeated block is
// singular in HCL (request) and plural in JSON (requests).
package tfschema

import (
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// field is a struct field as its json tag describes it.
type field struct {
	index    []int
	omitZero bool
}

// fieldSet is the fields of a struct by JSON name, embedded ones included.
type fieldSet map[string]field

var (
	fieldSets sync.Map // of reflect.Type to fieldSet
	timeType  = reflect.TypeFor[time.Time]()
)

func fieldsOf(t reflect.Type) fieldSet {
	if cached, ok := fieldSets.Load(t); ok {
		return cached.(fieldSet) //nolint:forcetypeassert // only this function stores
	}
	fields := fieldSet{}
	for _, f := range reflect.VisibleFields(t) {
		if name, options, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = field{index: f.Index, omitZero: strings.Contains(options, "omit")}
		}
	}
	fieldSets.Store(t, fields)
	return fields
}

// forHCL finds the field for an HCL name, and gives its JSON name. The two
// differ only for a repeated block.
func (fields fieldSet) forHCL(name string) (f field, jsonName string, found bool) {
	if f, found = fields[name]; found {
		return f, name, true
	}
	f, found = fields[name+"s"]
	return f, name + "s", found
}

// TypeOf is the Terraform type of T: an object for a struct, by its json tags.
func TypeOf[T any]() attr.Type { return typeOf(reflect.TypeFor[T]()) }

// AttributesOf is the attribute types of the struct T.
func AttributesOf[T any]() map[string]attr.Type { return attributesOf(reflect.TypeFor[T]()) }

func typeOf(t reflect.Type) attr.Type {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return typeOf(t.Elem())
	case kind == reflect.String || t == timeType:
		return types.StringType
	case kind == reflect.Bool:
		return types.BoolType
	case kind == reflect.Slice:
		return types.ListType{ElemType: typeOf(t.Elem())}
	case kind == reflect.Map:
		return types.MapType{ElemType: typeOf(t.Elem())}
	case kind == reflect.Struct:
		return types.ObjectType{AttrTypes: attributesOf(t)}
	default:
		return types.NumberType
	}
}

func attributesOf(t reflect.Type) map[string]attr.Type {
	attributes := map[string]attr.Type{}
	for name, f := range fieldsOf(t) {
		attributes[name] = typeOf(t.FieldByIndex(f.index).Type)
	}
	return attributes
}
