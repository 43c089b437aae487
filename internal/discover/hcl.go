package discover

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Requirements is the block that makes a folder of HCL find the provider, and Requirement is its one entry.
const (
	Requirements = "terraform {\n  required_providers {\n    " + Requirement + "\n  }\n}\n"
	Requirement  = `dibs = { source = "terraform.local/dibs/dibs" }`
)

// WriteHCL writes a resource for each type and instance, as terraform fmt would.
// It calls written, if that is not nil, after each instance.
func (f *Fleet) WriteHCL(to io.Writer, written func(instances int)) error {
	out := bufio.NewWriter(to) // It keeps its first error, which Flush returns.
	// Each block is a file of its own to hclwrite, so that a large fleet is never in memory as tokens.
	write := func(block *hclwrite.Block, isFirst bool) {
		file := hclwrite.NewEmptyFile()
		if !isFirst {
			file.Body().AppendNewline()
		}
		file.Body().AppendBlock(block)
		_, _ = file.WriteTo(out)
	}
	typeLabels := resourceLabels(f.Types, func(t api.ResourceType) string { return t.Name })
	for i, t := range f.Types {
		write(typeBlock(t, typeLabels[t.Name]), i == 0)
	}
	instanceLabels := resourceLabels(f.Instances, func(i api.ResourceInstance) string { return i.Name })
	for i, instance := range f.Instances {
		write(instanceBlock(instance, instanceLabels[instance.Name], typeLabels[instance.Type]), false)
		if written != nil {
			written(i + 1)
		}
	}
	return out.Flush()
}

func typeBlock(t api.ResourceType, label string) *hclwrite.Block {
	block := hclwrite.NewBlock("resource", []string{"dibs_resource_type", label})
	body := block.Body()
	body.SetAttributeValue("name", cty.StringVal(t.Name))
	if len(t.Attributes) > 0 {
		body.AppendNewline()
	}
	for _, attribute := range t.Attributes {
		setArguments(body.AppendNewBlock("attribute", nil).Body(), attributeFields(attribute))
	}
	return block
}

func instanceBlock(instance api.ResourceInstance, label, typeLabel string) *hclwrite.Block {
	block := hclwrite.NewBlock("resource", []string{"dibs_resource_instance", label})
	body := block.Body()
	body.SetAttributeValue("name", cty.StringVal(instance.Name))
	body.SetAttributeTraversal("type", hcl.Traversal{
		hcl.TraverseRoot{Name: "dibs_resource_type"}, hcl.TraverseAttr{Name: typeLabel}, hcl.TraverseAttr{Name: "name"},
	})
	setArguments(body, hardwareFields(instance))
	if len(instance.Devices) > 0 {
		body.AppendNewline()
	}
	for _, device := range instance.Devices {
		setArguments(body.AppendNewBlock("device", nil).Body(), deviceFields(device))
	}
	return block
}

func setArguments(body *hclwrite.Body, fields []field) {
	for _, f := range fields {
		switch t := f.value.Type(); {
		case t.IsMapType():
			body.SetAttributeRaw(f.name, mapTokens(f.value))
		case t.Equals(cty.List(cty.String)):
			body.SetAttributeRaw(f.name, tallListTokens(f.value))
		case t == cty.Number:
			body.SetAttributeRaw(f.name, wholeNumberTokens(f.value))
		default:
			body.SetAttributeValue(f.name, f.value)
		}
	}
}

// wholeNumberTokens avoids hclwrite's search for the shortest decimal, which takes a quarter of the time of writing.
func wholeNumberTokens(value cty.Value) hclwrite.Tokens {
	n, _ := value.AsBigFloat().Int64()
	return hclwrite.Tokens{{Type: hclsyntax.TokenNumberLit, Bytes: strconv.AppendInt(nil, n, 10)}}
}

// mapTokens also quotes the keys that are keywords, which hclwrite would leave bare.
func mapTokens(value cty.Value) hclwrite.Tokens {
	var entries []hclwrite.ObjectAttrTokens
	for key, item := range value.Elements() {
		name := hclwrite.TokensForValue(key)
		isKeyword := slices.Contains([]string{"for", "null", "true", "false"}, key.AsString())
		if plainWord.MatchString(key.AsString()) && !isKeyword {
			name = hclwrite.TokensForIdentifier(key.AsString())
		}
		entries = append(entries, hclwrite.ObjectAttrTokens{Name: name, Value: hclwrite.TokensForValue(item)})
	}
	return hclwrite.TokensForObject(entries)
}

// tallListTokens puts each item of a list on a line of its own.
func tallListTokens(value cty.Value) hclwrite.Tokens {
	token := func(kind hclsyntax.TokenType, text string) *hclwrite.Token {
		return &hclwrite.Token{Type: kind, Bytes: []byte(text)}
	}
	tokens := hclwrite.Tokens{token(hclsyntax.TokenOBrack, "["), token(hclsyntax.TokenNewline, "\n")}
	for _, item := range value.Elements() {
		tokens = append(tokens, hclwrite.TokensForValue(item)...)
		tokens = append(tokens, token(hclsyntax.TokenComma, ","), token(hclsyntax.TokenNewline, "\n"))
	}
	return append(tokens, token(hclsyntax.TokenCBrack, "]"))
}

var notInLabels = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// resourceLabels gives each name the label of its resource, which is the name itself where it can be one.
// Labels do not depend on order, so reordered input replaces no resource.
func resourceLabels[T any](objects []T, nameOf func(T) string) map[string]string {
	labels := make(map[string]string, len(objects))
	uses := make(map[string]int, len(objects))
	for _, object := range objects {
		label := notInLabels.ReplaceAllString(nameOf(object), "_")
		if !plainWord.MatchString(label) {
			label = "_" + label
		}
		labels[nameOf(object)] = label
		uses[label]++
	}
	for name, label := range labels {
		isASCII := !strings.ContainsFunc(name, func(c rune) bool { return c > '~' })
		if label != name && (uses[label] > 1 || !isASCII) {
			hash := sha256.Sum256([]byte(name))
			labels[name] = fmt.Sprintf("%s_%x", label, hash[:6])
		}
	}
	return labels
}
