package discover

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Requirements is the block that makes a folder of HCL find the provider, and Requirement its one entry.
const (
	Requirements = "terraform {\n  required_providers {\n    " + Requirement + "\n  }\n}\n"
	Requirement  = `dibs = { source = "terraform.local/dibs/dibs" }`
)

var hclSyntax = syntax{quote: quoteHCL, key: hclKey}

func hclKey(key string) string {
	if !plainWord.MatchString(key) || slices.Contains([]string{"for", "null", "true", "false"}, key) {
		return quoteHCL(key)
	}
	return key
}

func quoteHCL(text string) string {
	if !strings.ContainsFunc(text, func(c rune) bool { return c < ' ' || c > '~' || strings.ContainsRune(`"\$%`, c) }) {
		return `"` + text + `"`
	}
	return string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes())
}

// WriteHCL writes a resource for each type and instance, as terraform fmt would.
// It calls written, if not nil, after each instance.
func (f *Fleet) WriteHCL(to io.Writer, written func(instances int)) error {
	w := writer{bufio.NewWriter(to)}
	types := labels(f.Types, func(t api.ResourceType) string { return t.Name })
	for i, t := range f.Types {
		if i > 0 {
			w.line()
		}
		w.line(`resource "dibs_resource_type" "`, types[t.Name], `" {`)
		w.hclFields("  ", []field{{name: "name", value: quoteHCL(t.Name)}})
		for j, a := range t.Attributes {
			w.hclBlock("attribute", j, hclSyntax.attribute(a))
		}
		w.line("}")
	}
	instances := labels(f.Instances, func(i api.ResourceInstance) string { return i.Name })
	for i, instance := range f.Instances {
		w.line("\n", `resource "dibs_resource_instance" "`, instances[instance.Name], `" {`)
		w.hclFields("  ", hclSyntax.instance(instance, "dibs_resource_type."+types[instance.Type]+".name"))
		for j, d := range instance.Devices {
			w.hclBlock("device", j, hclSyntax.device(d))
		}
		w.line("}")
		if written != nil {
			written(i + 1)
		}
	}
	return w.Flush()
}

func (w writer) hclBlock(name string, position int, fields []field) {
	if position == 0 {
		w.line()
	}
	w.line("  ", name, " {")
	w.hclFields("    ", fields)
	w.line("  }")
}

// hclFields aligns the equals signs of the fields of one line, which come before any of several.
func (w writer) hclFields(indent string, fields []field) {
	widest := 0
	for _, f := range fields {
		if f.value != "" {
			widest = max(widest, columnsOf(f.name))
		}
	}
	for _, f := range fields {
		switch {
		case f.pairs != nil:
			w.line(indent, f.name, " = {")
			w.hclFields(indent+"  ", f.pairs)
			w.line(indent, "}")
		case f.items != nil:
			w.line(indent, f.name, " = [")
			for _, item := range f.items {
				w.line(indent, "  ", item, ",")
			}
			w.line(indent, "]")
		default:
			w.line(indent, f.name, strings.Repeat(" ", widest-columnsOf(f.name)), " = ", f.value)
		}
	}
}

// columnsOf is the width of a key to terraform fmt, which counts the letters as they are drawn.
func columnsOf(key string) int {
	if !strings.ContainsFunc(key, func(c rune) bool { return c > '~' }) {
		return len(key)
	}
	return bytes.LastIndexByte(hclwrite.Format([]byte(key+" = 0\nx = 0\n")), '=') - len(key+" = 0\n") - 1
}

var notInLabels = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// labels gives each name the label of its resource: the name itself where it can
// be one. Labels do not depend on order, so reordered input replaces nothing.
func labels[T any](objects []T, nameOf func(T) string) map[string]string {
	byName, uses := make(map[string]string, len(objects)), make(map[string]int, len(objects))
	for _, object := range objects {
		label := notInLabels.ReplaceAllString(nameOf(object), "_")
		if !plainWord.MatchString(label) {
			label = "_" + label
		}
		byName[nameOf(object)] = label
		uses[label]++
	}
	for name, label := range byName {
		if label != name && (uses[label] > 1 || strings.ContainsFunc(name, func(c rune) bool { return c > '~' })) {
			hash := sha256.Sum256([]byte(name))
			byName[name] = fmt.Sprintf("%s_%x", label, hash[:6])
		}
	}
	return byName
}
