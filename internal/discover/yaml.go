package discover

import (
	"bufio"
	"io"
	"slices"
	"strconv"
	"strings"
)

// yamlSyntax quotes every value, since Terraform reads no, 010 and 2024-01-01 as
// other things than text. Go's escapes are a subset of those of YAML's double quotes.
var yamlSyntax = syntax{quote: strconv.Quote, key: yamlKey}

func yamlKey(key string) string {
	switch {
	case key == "<<": // which Terraform takes for a merge, even in quotes
		return `!!str "<<"`
	case !plainWord.MatchString(key), slices.Contains([]string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}, strings.ToLower(key)):
		return strconv.Quote(key)
	}
	return key
}

// WriteYAML writes the file that the fleet module reads. It calls written, if not
// nil, after each instance.
func (f *Fleet) WriteYAML(to io.Writer, written func(instances int)) error {
	w := writer{bufio.NewWriter(to)}
	w.line("types:")
	for _, t := range f.Types {
		w.yamlItem("  ", []field{{name: "name", value: strconv.Quote(t.Name)}})
		for i, a := range t.Attributes {
			w.yamlBlock("attributes", i, yamlSyntax.attribute(a))
		}
	}
	w.line("\ninstances:")
	for i, instance := range f.Instances {
		w.yamlItem("  ", yamlSyntax.instance(instance, strconv.Quote(instance.Type)))
		for j, d := range instance.Devices {
			w.yamlBlock("devices", j, yamlSyntax.device(d))
		}
		if written != nil {
			written(i + 1)
		}
	}
	return w.Flush()
}

func (w writer) yamlBlock(list string, position int, fields []field) {
	if position == 0 {
		w.line("    ", list, ":")
	}
	w.yamlItem("      ", fields)
}

// yamlItem writes a mapping as an item of a list.
func (w writer) yamlItem(indent string, fields []field) {
	lead := "- "
	for _, f := range fields {
		if f.value == "" {
			w.line(indent, lead, f.name, ":")
		} else {
			w.line(indent, lead, f.name, ": ", f.value)
		}
		lead = "  "
		for _, pair := range f.pairs {
			w.line(indent, "    ", pair.name, ": ", pair.value)
		}
		for _, item := range f.items {
			w.line(indent, "    - ", item)
		}
	}
}
