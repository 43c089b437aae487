package resources

import (
	"context"
	"slices"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// settings are the attributes that only the provider knows, with the values
// that an import gives them.
var settings = map[string]string{"wait": defaultWait, "on_expiry": keepExpired}

// IsSetting reports whether only the provider knows an attribute.
func IsSetting(name string) bool {
	_, isSetting := settings[name]
	return isSetting
}

// stateOf is the state of an object, given the plan or state that came before.
// Settings are kept from that, and so is whatever says the same as the object:
// Terraform's numbers are finer than JSON's, and 1/3 must not drift to 0.33333.
func stateOf[T api.Object](object T, before tftypes.Value) tftypes.Value {
	earlier := tfschema.Open(before)
	state := tfschema.Open(tfschema.Encode(object, earlier.Type))
	understood, _, _ := tfschema.Decode[T](withoutResults(before))
	asUnderstood := tfschema.Open(tfschema.Encode(understood, earlier.Type))
	for name, current := range state.Attributes {
		kept, had := earlier.Attributes[name]
		if fallback, isSetting := settings[name]; isSetting && (!had || kept.IsNull()) {
			tfschema.Set(state, name, fallback)
		} else if isSetting || had && !current.IsNull() && current.Equal(asUnderstood.Attributes[name]) && kept.IsFullyKnown() {
			state.Attributes[name] = kept
		}
	}
	return state.Value()
}

// results are the attributes of a claim that only dibs sets.
var results = []string{"allocations", "effective_bundles", "totals", "status", "expires_at"}

// isEdited reports whether a plan changes anything that dibs stores.
func isEdited(state, plan tfschema.Object) bool {
	return differs(state, plan, func(name string) bool { return !IsSetting(name) && !slices.Contains(results, name) })
}

func settingsChange(state, plan tfschema.Object) bool { return differs(state, plan, IsSetting) }

func differs(state, plan tfschema.Object, counts func(name string) bool) bool {
	for name, planned := range plan.Attributes {
		if counts(name) && !planned.Equal(state.Attributes[name]) {
			return true
		}
	}
	return false
}

// withoutResults is a plan or state less what there is no point in sending back.
func withoutResults(value tftypes.Value) tftypes.Value {
	if value.IsNull() {
		return value
	}
	o := tfschema.Open(value)
	for _, name := range results {
		if t, has := o.Type.AttributeTypes[name]; has {
			o.Attributes[name] = tftypes.NewValue(t, nil)
		}
	}
	return o.Value()
}

// versionKey is where private state keeps the version last read, with which an
// update refuses to overwrite a change that its plan never saw.
const versionKey = "version"

type privateState interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

func setVersion[T api.Object](ctx context.Context, private privateState, object T) diag.Diagnostics {
	return private.SetKey(ctx, versionKey, strconv.AppendInt(nil, api.MetaOf(&object).Version, 10))
}

// version is 0, which matches any, if none was kept.
func version(ctx context.Context, private privateState) int64 {
	text, _ := private.GetKey(ctx, versionKey)
	number, _ := strconv.ParseInt(string(text), 10, 64)
	return number
}
