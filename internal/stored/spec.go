package stored

import (
	"reflect"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Spec is a valid object as it will be stored, before anything is decided: all that its user gave, with the
// defaults filled in, and nothing of what only dibs may set.
func Spec[T api.Object](object T) T {
	clearUnstored(reflect.ValueOf(&object).Elem())
	switch given := any(&object).(type) {
	case *api.ResourceType:
		*given = given.WithDefaults()
	case *api.ResourceInstance:
		*given = given.WithDefaults()
	case *api.Settings:
		*given = given.WithDefaults()
	case *api.Webhook:
		given.URL, given.Secret = nil, nil // They are stored where no event refers to them.
	case *api.Reservation:
		*given = given.WithDefaults()
	case *api.ResourceGroup:
		group, _ := demand.ParseGroup(*given, nil) // The object is valid.
		*given = given.WithDefaults()
		given.EffectiveBundles = group.EffectiveBundles
	}
	return object
}

// clearUnstored zeroes the fields that the API marks as readOnly or writeOnly, in a struct and those that it
// embeds. Going by the tags means that a new field needs no entry in any list here.
func clearUnstored(object reflect.Value) {
	for i := range object.NumField() {
		field := object.Type().Field(i)
		switch {
		case field.Anonymous:
			clearUnstored(object.Field(i))
		case field.Tag.Get("readOnly") == "true", field.Tag.Get("writeOnly") == "true":
			object.Field(i).SetZero()
		}
	}
}
