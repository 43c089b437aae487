// Package kubernetes reads Nodes and ResourceSlices as kubectl prints them, in JSON or YAML.
//
// A Node gives a machine. The ResourceSlices of a node give a second record, with only its cards and their UUIDs.
package kubernetes

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const saveAgain = "Save the output of kubectl get nodes -o json"

var (
	yamlStart = regexp.MustCompile(`(?m)^(apiVersion|items|kind|metadata):|^- (apiVersion|kind|metadata):`)
	yamlSign  = regexp.MustCompile(`(?m)^(- |  )?(apiVersion: "?(v1|resource\.k8s\.io/\w+)"?|kind: Node)\s*$`)
)

// object is the part of a Node, a ResourceSlice or a List that is read.
// JSON matches the fields by their names, and YAML by their names in lower case or their tags.
type object struct {
	Kind     string
	Metadata struct {
		Name                string
		Labels, Annotations map[string]string
	}
	Spec struct {
		Unschedulable bool
		Taints        []struct{ Key, Effect string }

		Driver   string
		NodeName string `yaml:"nodeName"`
		Pool     slicePool
		Devices  []sliceDevice
	}
	Status struct {
		Capacity, Allocatable map[string]api.Quantity
		Conditions            []struct{ Type, Status string }
	}
	Items *[]object
}

// Recognize reports whether the text looks like Kubernetes objects.
func Recognize(text string) bool {
	return isYAML(text) || (source.HasJSON(text) && strings.Contains(text, `"metadata"`))
}

func isYAML(text string) bool { return yamlSign.MatchString(source.Head(text)) }

// Read reads a List, a single object, an array of objects, or several of those in a row.
// The labels map node labels to the attributes that they become, in addition to the usual ones.
func Read(text string, labels map[string]string) *source.Listing {
	r := &reader{listing: &source.Listing{}, keptLabels: labels, products: source.Products{}}
	if isYAML(text) {
		r.readYAML(text)
	} else {
		r.readJSON(text)
	}
	r.addSliceCards()
	return r.listing
}

type reader struct {
	listing    *source.Listing
	keptLabels map[string]string
	products   source.Products
	// slices wait until the end, because the slices of one node replace and complete each other.
	slices []object
}

func (r *reader) readObject(o object) {
	switch {
	case o.Items != nil:
		r.readObjects(*o.Items)
	case o.Kind == "ResourceSlice", o.Kind == "" && o.Spec.Driver != "": // The API's own lists omit the kind.
		r.slices = append(r.slices, o)
	case o.Kind == "Node", o.Kind == "":
		r.readNode(o)
	case strings.HasSuffix(o.Kind, "List"): // An empty list may have null for its items.
	default:
		r.listing.Stopf(source.Whole, "%s is a %s, not a Node. %s.",
			spell.Quote(o.Metadata.Name), spell.Quote(o.Kind), saveAgain)
	}
}

func (r *reader) readObjects(objects []object) {
	for _, o := range objects {
		if r.listing.Stopped() {
			return
		}
		r.readObject(o)
	}
}

func (r *reader) readJSON(text string) {
	start := r.listing.SkipToJSON(text)
	decoder := json.NewDecoder(strings.NewReader(text[start:]))
	for !r.listing.Stopped() {
		offset := start + int(decoder.InputOffset())
		rest := strings.TrimSpace(text[offset:])
		if rest == "" {
			return
		}
		objects := make([]object, 1)
		var err error
		if strings.HasPrefix(rest, "[") {
			err = decoder.Decode(&objects)
		} else {
			err = decoder.Decode(&objects[0])
		}
		if err != nil {
			r.failJSON(text, offset, err)
			return
		}
		r.readObjects(objects)
	}
}

// failJSON explains an error in the value that starts at an offset of the text.
func (r *reader) failJSON(text string, offset int, err error) {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		r.listing.Failf(source.LineAt(text, len(text)), "The JSON is cut short. %s again.", saveAgain)
		return
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := strings.TrimPrefix(strings.ToLower(wrong.Field), "items.")
		r.listing.Failf(source.LineAt(text, offset+int(wrong.Offset)),
			"A node cannot have a JSON %s as %s. %s as it is.", wrong.Value, spell.Quote(field), saveAgain)
		return
	}
	// The offset in a decoder's syntax error is not from the start of the value, so the value is parsed again.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text[offset:]), &struct{}{})); ok {
		offset += int(syntax.Offset)
	}
	r.listing.Failf(source.LineAt(text, offset), "This is not valid JSON: %v. %s as it is.", err, saveAgain)
}

func (r *reader) readYAML(text string) {
	start := r.listing.SkipTo(text, yamlStart, "YAML")
	// Empty lines stand in for the skipped ones, so that the parser's line numbers are those of the file.
	skipped := strings.Repeat("\n", strings.Count(text[:start], "\n"))
	decoder := yaml.NewDecoder(strings.NewReader(skipped + text[start:]))
	for !r.listing.Stopped() {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return
		}
		var objects []object
		if err == nil {
			objects, err = decodeDocument(document.Content[0])
		}
		if err != nil {
			r.listing.Failf(source.Whole, "This is not valid YAML for nodes: %.300s. %s instead.", err, saveAgain)
			return
		}
		r.readObjects(objects)
	}
}

func decodeDocument(root *yaml.Node) ([]object, error) {
	if root.Kind == yaml.SequenceNode || root.ShortTag() == "!!null" {
		var objects []object
		err := root.Decode(&objects)
		return objects, err
	}
	var o object
	if err := root.Decode(&o); err != nil {
		return nil, err
	}
	// YAML that is cut short is often still valid, but kubectl writes a List's kind after its items.
	if o.Items != nil && o.Kind == "" {
		return nil, errors.New(`no line "kind: List" follows the items, so it is cut short`)
	}
	return []object{o}, nil
}
