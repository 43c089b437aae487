package discover

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// yamlSyntax quotes every value, since Terraform reads no, 010 and 2024-01-01 as
// other things than text. Go's escapes are a subset of those of YAML's double quotes.
var yamlSyntax = syntax{
	quote: strconv.Quote,
	bare: func(key string) bool {
		return !slices.Contains([]string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}, strings.ToLower(key))
	},
}

// WriteYAML writes the file that the fleet module reads. It calls written, if not
// nil, after each instance.
func (f *Fleet) WriteYAML(to io.Writer, written func(instances int)) error {
	w := bufio.NewWriter(to)
	fmt.Fprint(w, "types:\n")
	for _, t := range f.Types {
		yamlItem(w, "  ", []field{{name: "name", value: strconv.Quote(t.Name)}})
		for i, a := range t.Attributes {
			if i == 0 {
				fmt.Fprint(w, "    attributes:\n")
			}
			yamlItem(w, "      ", yamlSyntax.attribute(a))
		}
	}
	fmt.Fprint(w, "\ninstances:\n")
	for i, instance := range f.Instances {
		yamlItem(w, "  ", yamlSyntax.instance(instance, strconv.Quote(instance.Type)))
		for j, d := range instance.Devices {
			if j == 0 {
				fmt.Fprint(w, "    devices:\n")
			}
			yamlItem(w, "      ", yamlSyntax.device(d))
		}
		if written != nil {
			written(i + 1)
		}
	}
	return w.Flush()
}

// yamlItem writes a mapping as an item of a list.
func yamlItem(w *bufio.Writer, indent string, fields []field) {
	lead := indent + "- "
	for _, f := range fields {
		fmt.Fprint(w, strings.TrimRight(lead+f.name+": "+f.value, " ")+"\n")
		lead = indent + "  "
		for _, pair := range f.pairs {
			fmt.Fprint(w, lead+"  "+pair.name+": "+pair.value+"\n")
		}
		for _, item := range f.items {
			fmt.Fprint(w, lead+"  - "+item+"\n")
		}
	}
}
