package blueprint

import (
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

var (
	resourceKeys = schema{what: "a resource", known: []string{"selector"}, prose: []string{"description"}}
	selectorKeys = schema{
		what:    "a selector",
		known:   []string{"type", "quantity", "attributes"},
		refused: map[string]string{"any-of": "Give the instances that will do a common attribute, and select by that."},
	}
)

// origins finds the node that each field of a reservation came from.
type origins map[api.Path]*yaml.Node

func (o origins) of(field api.Path) *yaml.Node {
	for o[field] == nil && field != api.Root {
		field = field.Parent()
	}
	return o[field]
}

func (r *reader) requests(node *yaml.Node, s scope) []api.Request {
	var requests []api.Request
	from := origins{api.Root: node}
	for i, resource := range r.distinct(r.selectors(node)) {
		at := api.Root.Field("requests").Index(i)
		from[at] = resource.key
		requests = append(requests, api.Request{Name: &resource.name, Selector: r.selector(resource.value, s, at.Field("selector"), from)})
	}
	if len(requests) > 0 && len(r.problems) == 0 {
		_, problems := demand.ParseReservation(api.Reservation{Requests: requests}, nil)
		for _, p := range problems {
			r.failf(from.of(p.Field), "%s", hint.API.Problem(p))
		}
	}
	return requests
}

// selectors pairs the name of each resource with its selector, which stands
// either below the name or, after it, level with it.
func (r *reader) selectors(node *yaml.Node) []entry {
	var selectors []entry
	for entries := r.entries(node, "resources"); len(entries) > 0; entries = entries[1:] {
		resource := entries[0]
		switch {
		case isNull(resource.value) && len(entries) > 1 && entries[1].name == "selector":
			resource.value, entries = entries[1].value, entries[1:]
		case resource.name == "selector" && !hasKey(resource.value, "selector"):
			r.failf(resource.key, `This selector belongs to no resource. Put a name before it, such as "gpu:".`)
			continue
		default:
			resource.value = r.fields(resource.value, resourceKeys)["selector"].value
		}
		if isNull(resource.value) {
			r.failf(resource.key, "The resource %s has no selector. Add one, with a type.", spell.Quote(resource.name))
			continue
		}
		selectors = append(selectors, resource)
	}
	return selectors
}

func hasKey(node *yaml.Node, name string) bool {
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == name {
			return true
		}
	}
	return false
}

func (r *reader) selector(node *yaml.Node, s scope, at api.Path, from origins) *api.Selector {
	fields := r.fields(node, selectorKeys)
	for name, field := range fields {
		from[at.Field(name)] = field.value
	}
	selector := &api.Selector{Quantity: new(r.quantity(fields["quantity"].value, s)), Attributes: map[string]string{}}
	if field, found := fields["type"]; found {
		name, _ := r.renderText(field.value, "The type", s)
		selector.Type = &name
	}
	for _, attribute := range r.distinct(r.pairs(fields["attributes"].value, "attributes")) {
		from[at.Field("attributes").Field(attribute.name)] = attribute.key
		if isNull(attribute.value) {
			r.failf(attribute.key, "The attribute %s is null. Give it a value, or '' to match any.", spell.Quote(attribute.name))
			continue
		}
		selector.Attributes[attribute.name], _ = r.renderText(attribute.value, "The attribute "+spell.Quote(attribute.name), s)
	}
	return selector
}

var wholeNumber = regexp.MustCompile(`^\s*([+-]?\d+)(?:\.0*)?\s*$`)

func (r *reader) quantity(node *yaml.Node, s scope) int64 {
	if node == nil {
		return 1
	}
	text, ok := r.renderText(node, "The quantity", s)
	if !ok {
		return 0
	}
	if m := wholeNumber.FindStringSubmatch(text); m != nil {
		if n, err := strconv.ParseInt(m[1], 10, 64); err == nil {
			return n
		}
	}
	r.failf(node, "The quantity is %s. Choose a whole number from 1 to the limit of %s.", spell.Quote(text), spell.Int(api.MaxParts))
	return 0
}
