// Package tfschema holds what the provider's resources, data sources and functions share:
// the conversion between Terraform values and Go structs, and of errors to diagnostics.
//
// The API's bodies use the HCL names, so the conversion follows json tags and no
// model is written twice. The only difference is that a repeated block is singular
// in HCL (request) and plural in JSON (requests). [api.ListOfBlock] has those names.
package tfschema

import (
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// field is a struct field as its json tag describes it.
type field struct {
	jsonName string
	index    []int
	// omitZero is true if the tag has omitempty or omitzero.
	omitZero bool
}

// fieldSet holds the fields of a struct by JSON name, including those of embedded structs.
// It leaves out a field with the tag terraform:"-".
type fieldSet map[string]field

var (
	// fieldSets caches the fieldSet of each reflect.Type.
	fieldSets sync.Map
	timeType  = reflect.TypeFor[time.Time]()
)

func fieldsOf(t reflect.Type) fieldSet {
	if cached, ok := fieldSets.Load(t); ok {
		return cached.(fieldSet) //nolint:forcetypeassert // only this function stores
	}
	fields := fieldSet{}
	for _, f := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name != "" && name != "-" && f.Tag.Get("terraform") != "-" {
			fields[name] = field{jsonName: name, index: f.Index, omitZero: strings.Contains(options, "omit")}
		}
	}
	fieldSets.Store(t, fields)
	return fields
}

// forHCL returns the field for an attribute or a block of a schema.
func (fields fieldSet) forHCL(name string) (field, bool) {
	if f, found := fields[name]; found {
		return f, true
	}
	if list, isRepeated := api.ListOfBlock(name); isRepeated {
		f, found := fields[list]
		return f, found
	}
	return field{}, false
}

// TypeOf returns the Terraform type of T. A struct becomes an object with the names in its json tags.
func TypeOf[T any]() attr.Type { return typeOf(reflect.TypeFor[T]()) }

// AttributesOf returns the attribute types of the struct T.
func AttributesOf[T any]() map[string]attr.Type { return attributesOf(reflect.TypeFor[T]()) }

func typeOf(t reflect.Type) attr.Type {
	if t == timeType {
		return types.StringType
	}
	switch t.Kind() {
	case reflect.Pointer:
		return typeOf(t.Elem())
	case reflect.String:
		return types.StringType
	case reflect.Bool:
		return types.BoolType
	case reflect.Slice:
		return types.ListType{ElemType: typeOf(t.Elem())}
	case reflect.Map:
		return types.MapType{ElemType: typeOf(t.Elem())}
	case reflect.Struct:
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
