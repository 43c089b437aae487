package discover

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"go.yaml.in/yaml/v3"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// yamlKeywords are the words that Terraform, which follows YAML 1.1, does not read as text.
var yamlKeywords = []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}

// WriteYAML writes the file that the fleet module reads. It calls written, if that is not nil, after each instance.
func (f *Fleet) WriteYAML(to io.Writer, written func(instances int)) error {
	out := bufio.NewWriter(to) // It keeps its first error, which Flush returns.
	_, _ = out.WriteString("types:\n")
	for _, t := range f.Types {
		if err := writeListItem(out, typeMapping(t)); err != nil {
			return err
		}
	}
	_, _ = out.WriteString("\ninstances:\n")
	for i, instance := range f.Instances {
		if err := writeListItem(out, instanceMapping(instance)); err != nil {
			return err
		}
		if written != nil {
			written(i + 1)
		}
	}
	return out.Flush()
}

// writeListItem writes one item of a top-level list. Each item is a document of its own to the encoder, so that a
// large fleet is never in memory as nodes.
func writeListItem(out *bufio.Writer, item *yaml.Node) error {
	var document bytes.Buffer
	encoder := yaml.NewEncoder(&document)
	encoder.SetIndent(2)
	if err := encoder.Encode(&yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{item}}); err != nil {
		return err
	}
	if err := encoder.Close(); err != nil {
		return err
	}
	for line := range bytes.Lines(document.Bytes()) {
		_, _ = out.WriteString("  ")
		_, _ = out.Write(line)
	}
	return nil
}

func typeMapping(t api.ResourceType) *yaml.Node {
	mapping := fieldMapping([]field{{"name", cty.StringVal(t.Name)}})
	appendBlocks(mapping, "attributes", t.Attributes, attributeFields)
	return mapping
}

func instanceMapping(instance api.ResourceInstance) *yaml.Node {
	identity := []field{{"name", cty.StringVal(instance.Name)}, {"type", cty.StringVal(instance.Type)}}
	mapping := fieldMapping(append(identity, hardwareFields(instance)...))
	appendBlocks(mapping, "devices", instance.Devices, deviceFields)
	return mapping
}

// appendBlocks adds a list of mappings, which stand for the nested blocks of HCL.
func appendBlocks[T any](mapping *yaml.Node, name string, blocks []T, fieldsOf func(T) []field) {
	if len(blocks) == 0 {
		return
	}
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, block := range blocks {
		list.Content = append(list.Content, fieldMapping(fieldsOf(block)))
	}
	mapping.Content = append(mapping.Content, keyNode(name), list)
}

func fieldMapping(fields []field) *yaml.Node {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, f := range fields {
		mapping.Content = append(mapping.Content, keyNode(f.name), valueNode(f.value))
	}
	return mapping
}

func keyNode(key string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}
	switch {
	case key == "<<": // Terraform takes this for a merge, even in quotes.
		node.Style = yaml.TaggedStyle | yaml.DoubleQuotedStyle
	case !plainWord.MatchString(key), slices.Contains(yamlKeywords, strings.ToLower(key)):
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

// valueNode quotes all text, since Terraform reads no, 010 and 2024-01-01 as other things.
func valueNode(value cty.Value) *yaml.Node {
	switch t := value.Type(); {
	case t == cty.String:
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: value.AsString()}
	case t == cty.Bool:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatBool(value.True())}
	case t == cty.Number:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: value.AsBigFloat().Text('f', 0)}
	case t.IsMapType():
		var fields []field
		for key, item := range value.Elements() {
			fields = append(fields, field{key.AsString(), item})
		}
		return fieldMapping(fields)
	default:
		list := &yaml.Node{Kind: yaml.SequenceNode}
		if t.ElementType() == cty.Number {
			list.Style = yaml.FlowStyle
		}
		for _, item := range value.Elements() {
			list.Content = append(list.Content, valueNode(item))
		}
		return list
	}
}
