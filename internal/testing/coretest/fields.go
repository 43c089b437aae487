package coretest

import (
	"reflect"
	"strings"
	"time"
)

// EachChange calls visit once for each field of *value that is not itself a struct, with that one
// field changed. It goes into structs and into the first element of slices of structs, and names
// fields by paths such as "Parts.Selector.Type". Tests use it to show that a key misses no field.
func EachChange[T any](t Failer, value *T, visit func(path string)) {
	t.Helper()
	changeFields(t, reflect.ValueOf(value).Elem(), "", visit)
}

func changeFields(t Failer, v reflect.Value, path string, visit func(path string)) {
	isTime := v.Type() == reflect.TypeFor[time.Time]()
	switch {
	case v.Kind() == reflect.Struct && !isTime:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() {
				changeFields(t, v.Field(i), strings.TrimPrefix(path+"."+field.Name, "."), visit)
			}
		}
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Struct:
		if strings.HasSuffix(path, "Choices.Choices") {
			return // The choices of a need have none of their own.
		}
		if v.Len() == 0 {
			t.Fatalf("the example needs an element in %s", path)
		}
		changeFields(t, v.Index(0), path, visit)
	default:
		original := reflect.New(v.Type()).Elem()
		original.Set(v)
		v.Set(different(t, original, path))
		visit(path)
		v.Set(original)
	}
}

// different makes another value of the same type, and leaves the given one alone.
func different(t Failer, v reflect.Value, path string) reflect.Value {
	other := reflect.New(v.Type()).Elem()
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		other.Set(reflect.ValueOf(Hour(1000)))
	case v.Kind() == reflect.Bool:
		other.SetBool(!v.Bool())
	case v.Kind() == reflect.String:
		other.SetString(v.String() + "x")
	case v.CanInt():
		other.SetInt(v.Int() + 1)
	case v.CanUint():
		other.SetUint(v.Uint() + 1)
	case v.CanFloat():
		other.SetFloat(v.Float() + 1)
	case v.Kind() == reflect.Slice:
		other = reflect.Append(reflect.AppendSlice(other, v), different(t, reflect.Zero(v.Type().Elem()), path))
	case v.Kind() == reflect.Map:
		other.Set(reflect.MakeMap(v.Type()))
		key := different(t, reflect.Zero(v.Type().Key()), path)
		other.SetMapIndex(key, different(t, reflect.Zero(v.Type().Elem()), path))
	case v.Kind() == reflect.Pointer:
		if v.IsNil() {
			other.Set(reflect.New(v.Type().Elem()))
		}
	default:
		t.Fatalf("cannot change %s, of the type %s", path, v.Type())
	}
	return other
}
