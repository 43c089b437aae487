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

var hclSyntax = syntax{
	quote: quoteHCL,
	bare:  func(key string) bool { return !slices.Contains([]string{"for", "null", "true", "false"}, key) },
}

func quoteHCL(text string) string {
	return string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes())
}

// WriteHCL writes a resource for each type and instance, as terraform fmt would.
// It calls written, if not nil, after each instance.
func (f *Fleet) WriteHCL(to io.Writer, written func(instances int)) error {
	w := bufio.NewWriter(to)
	types := labels(f.Types, func(t api.ResourceType) string { return t.Name })
	for i, t := range f.Types {
		if i > 0 {
			fmt.Fprintln(w)
		}
		var attributes [][]field
		for _, a := range t.Attributes {
			attributes = append(attributes, hclSyntax.attribute(a))
		}
		fmt.Fprint(w, hclResource("dibs_resource_type", types[t.Name], []field{{name: "name", value: quoteHCL(t.Name)}}, "attribute", attributes))
	}
	instances := labels(f.Instances, func(i api.ResourceInstance) string { return i.Name })
	for i, instance := range f.Instances {
		var devices [][]field
		for _, d := range instance.Devices {
			devices = append(devices, hclSyntax.device(d))
		}
		fields := hclSyntax.instance(instance, "dibs_resource_type."+types[instance.Type]+".name")
		if _, err := fmt.Fprint(w, "\n", hclResource("dibs_resource_instance", instances[instance.Name], fields, "device", devices)); err != nil {
			return err
		}
		if written != nil {
			written(i + 1)
		}
	}
	return w.Flush()
}

func hclResource(kind, label string, fields []field, blockName string, blocks [][]field) string {
	var b bytes.Buffer
	fmt.Fprintf(&b, "resource %q %q {\n", kind, label)
	hclFields(&b, fields)
	for i, block := range blocks {
		if i == 0 {
			b.WriteString("\n")
		}
		b.WriteString(blockName + " {\n")
		hclFields(&b, block)
		b.WriteString("}\n")
	}
	b.WriteString("}\n")
	return string(hclwrite.Format(b.Bytes()))
}

func hclFields(b *bytes.Buffer, fields []field) {
	for _, f := range fields {
		switch {
		case f.pairs != nil:
			b.WriteString(f.name + " = {\n")
			hclFields(b, f.pairs)
			b.WriteString("}\n")
		case f.items != nil:
			b.WriteString(f.name + " = [\n" + strings.Join(f.items, ",\n") + ",\n]\n")
		default:
			b.WriteString(f.name + " = " + f.value + "\n")
		}
	}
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
