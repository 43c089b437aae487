package acctest

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// ExpectSameFields checks that a schema and its structs have the same fields at every depth, with matching types.
// The provider converts between them by json tags, and silently drops a field that either side lacks.
//
// exceptions has the reason for each deliberate difference, by a path such as "request.selector.quantity".
// An exception that matches no difference fails the test too.
func ExpectSameFields(t *testing.T, schema tftypes.Type, structs []reflect.Type, exceptions map[string]string) {
	t.Helper()
	object, isObject := schema.(tftypes.Object)
	if !isObject {
		t.Fatalf("the schema has the type %s, want an object", schema)
	}
	fields := map[string]reflect.Type{}
	for _, s := range structs {
		maps.Copy(fields, jsonFields(s))
	}

	found := differences{}
	found.compareObject("", object, fields)
	for _, path := range slices.Sorted(maps.Keys(found)) {
		if exceptions[path] == "" {
			t.Errorf("%s %s. Make both sides agree, or list it as an exception with its reason.", path, found[path])
		}
	}
	for _, path := range slices.Sorted(maps.Keys(exceptions)) {
		if found[path] == "" {
			t.Errorf("%s is listed as an exception, but the schema and the struct do not differ there.", path)
		}
	}
}

// jsonFields returns the type of each field of a struct, by its JSON name. An exported field
// without a json tag is listed under its Go name, which no schema has.
func jsonFields(structType reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(structType) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "-" || !field.IsExported() || (name == "" && field.Anonymous) {
			continue
		}
		if name == "" {
			name = field.Name
		}
		fields[name] = field.Type
	}
	return fields
}

// differences says how a schema and a struct differ, by the path of each field.
type differences map[string]string

func (d differences) compareObject(prefix string, object tftypes.Object, fields map[string]reflect.Type) {
	unmatched := maps.Clone(fields)
	for name, attributeType := range object.AttributeTypes {
		jsonName := name
		if list, isRepeated := api.ListOfBlock(name); isRepeated && fields[name] == nil {
			jsonName = list
		}
		if fields[jsonName] == nil {
			d[prefix+name] = "is in the schema but not in the struct"
			continue
		}
		delete(unmatched, jsonName)
		d.compare(prefix+name, attributeType, fields[jsonName])
	}
	for name := range unmatched {
		d[prefix+name] = "is in the struct but not in the schema"
	}
}

func (d differences) compare(path string, schemaType tftypes.Type, goType reflect.Type) {
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	switch t := schemaType.(type) {
	case tftypes.Object:
		if goType.Kind() == reflect.Struct {
			d.compareObject(path+".", t, jsonFields(goType))
			return
		}
	case tftypes.List:
		if goType.Kind() == reflect.Slice {
			d.compare(path, t.ElementType, goType.Elem())
			return
		}
	case tftypes.Map:
		if goType.Kind() == reflect.Map {
			d.compare(path, t.ElementType, goType.Elem())
			return
		}
	default:
		if holdsPrimitive(goType, schemaType) {
			return
		}
	}
	d[path] = "is " + schemaType.String() + " in the schema but " + goType.String() + " in the struct"
}

// holdsPrimitive reports whether the provider can convert a primitive Terraform type to and from a Go type.
func holdsPrimitive(goType reflect.Type, primitive tftypes.Type) bool {
	zero := reflect.Zero(goType)
	switch {
	case primitive.Is(tftypes.String):
		return goType.Kind() == reflect.String || goType == reflect.TypeFor[time.Time]()
	case primitive.Is(tftypes.Number):
		return zero.CanInt() || zero.CanFloat() || goType == reflect.TypeFor[api.Quantity]()
	case primitive.Is(tftypes.Bool):
		return goType.Kind() == reflect.Bool
	default:
		// A dynamic attribute is kept undecoded.
		return goType == reflect.TypeFor[tftypes.Value]()
	}
}
