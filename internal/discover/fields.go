package discover

import (
	"regexp"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// field is one argument of an HCL block, or one key of a YAML mapping. The two formats have the same fields.
type field struct {
	name  string
	value cty.Value
}

// plainWord matches the keys and labels that need no quotes in either format, unless they are keywords.
var plainWord = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)

func attributeFields(a api.Attribute) []field {
	return present(
		field{"name", cty.StringVal(a.Name)},
		field{"type", textValue(a.Type)},
		field{"default", textValue(a.Default)},
	)
}

// hardwareFields are the fields of an instance after its name and its type, which HCL writes as a reference.
func hardwareFields(i api.ResourceInstance) []field {
	cpu, attributes := cty.NilVal, cty.NilVal
	if i.CPU != nil {
		cpu = cty.MustParseNumberVal(string(*i.CPU)) // Discovery writes only whole numbers.
	}
	if len(i.Attributes) > 0 {
		values := make(map[string]cty.Value, len(i.Attributes))
		for name, value := range i.Attributes {
			values[name] = cty.StringVal(value)
		}
		attributes = cty.MapVal(values)
	}
	return present(
		field{"cpu", cpu},
		field{"cores", textValue(i.Cores)},
		field{"memory", textValue(i.Memory)},
		field{"disk", textValue(i.Disk)},
		field{"drain", optionalValue(i.Drain, cty.BoolVal)},
		field{"attributes", attributes},
	)
}

func deviceFields(d api.Device) []field {
	return present(
		field{"model", cty.StringVal(d.Model)},
		field{"class", textValue(d.Class)},
		field{"count", optionalValue(d.Count, cty.NumberIntVal)},
		field{"mig", optionalValue(d.MIG, cty.BoolVal)},
		field{"shares", optionalValue(d.Shares, cty.NumberIntVal)},
		field{"partition", textValue(d.Partition)},
		field{"slice", textValue(d.Slice)},
		field{"indices", listValue(d.Indices, cty.NumberIntVal)},
		field{"drained_indices", listValue(d.DrainedIndices, cty.NumberIntVal)},
		field{"uuids", listValue(d.UUIDs, cty.StringVal)},
	)
}

func present(fields ...field) []field {
	return slices.DeleteFunc(fields, func(f field) bool { return f.value.IsNull() })
}

func textValue[T ~string](text *T) cty.Value {
	return optionalValue(text, func(text T) cty.Value { return cty.StringVal(string(text)) })
}

func optionalValue[T any](value *T, convert func(T) cty.Value) cty.Value {
	if value == nil {
		return cty.NilVal
	}
	return convert(*value)
}

func listValue[T any](items []T, convert func(T) cty.Value) cty.Value {
	if len(items) == 0 {
		return cty.NilVal
	}
	values := make([]cty.Value, len(items))
	for i, item := range items {
		values[i] = convert(item)
	}
	return cty.ListVal(values)
}
