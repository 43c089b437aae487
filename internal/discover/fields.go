package discover

import (
	"bufio"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// field is one argument of a block, or one key of a mapping, with its value written out.
type field struct {
	name, value string
	// items or pairs, if set, stand for the value.
	items []string
	pairs []field
}

// writer keeps its first error, which Flush returns.
type writer struct{ *bufio.Writer }

func (w writer) line(parts ...string) {
	for _, part := range parts {
		_, _ = w.WriteString(part)
	}
	_ = w.WriteByte('\n')
}

// syntax spells text in an output format. HCL and YAML have the same fields under
// the same names, and agree on numbers, booleans and lists.
type syntax struct {
	quote func(string) string
	// key spells a key of a map, in quotes unless it reads as itself without them.
	key func(string) string
}

var plainWord = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)

func (s syntax) attribute(a api.Attribute) []field {
	return present(field{name: "name", value: s.quote(a.Name)}, textField(s, "type", a.Type), textField(s, "default", a.Default))
}

// instance takes the type written out, since in HCL it is a reference.
func (s syntax) instance(i api.ResourceInstance, typeValue string) []field {
	return present(
		field{name: "name", value: s.quote(i.Name)}, field{name: "type", value: typeValue},
		plainField("cpu", i.CPU), textField(s, "cores", i.Cores), textField(s, "memory", i.Memory), textField(s, "disk", i.Disk), plainField("drain", i.Drain),
		s.pairs("attributes", i.Attributes),
	)
}

func (s syntax) device(d api.Device) []field {
	uuids := field{name: "uuids"}
	for _, uuid := range d.UUIDs {
		uuids.items = append(uuids.items, s.quote(uuid))
	}
	return present(
		field{name: "model", value: s.quote(d.Model)}, textField(s, "class", d.Class), plainField("count", d.Count), plainField("mig", d.MIG), plainField("shares", d.Shares),
		textField(s, "partition", d.Partition), textField(s, "slice", d.Slice), numbers("indices", d.Indices), numbers("drained_indices", d.DrainedIndices), uuids,
	)
}

func (s syntax) pairs(name string, values map[string]string) field {
	f := field{name: name}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		f.pairs = append(f.pairs, field{name: s.key(key), value: s.quote(values[key])})
	}
	return f
}

func present(fields ...field) []field {
	return slices.DeleteFunc(fields, func(f field) bool { return f.value == "" && f.items == nil && f.pairs == nil })
}

func textField[T ~string](s syntax, name string, value *T) field {
	if value == nil {
		return field{}
	}
	return field{name: name, value: s.quote(string(*value))}
}

func plainField[T bool | int64 | api.Quantity](name string, value *T) field {
	if value == nil {
		return field{}
	}
	return field{name: name, value: fmt.Sprint(*value)}
}

func numbers(name string, values []int64) field {
	if len(values) == 0 {
		return field{}
	}
	items := make([]string, len(values))
	for i, n := range values {
		items[i] = strconv.FormatInt(n, 10)
	}
	return field{name: name, value: "[" + strings.Join(items, ", ") + "]"}
}
