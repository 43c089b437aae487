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
	resourceKeys = schema{what: "a resource", known: []string{"selector"}, ignored: []string{"description"}}
	selectorKeys = schema{what: "a selector", known: []string{"type", "quantity", "attributes", "any-of"}}
)

// origins has the node that each field of a reservation came from, so that a problem with the field gets a line.
type origins map[api.Path]*yaml.Node

// of returns the node of a field, or else of the nearest field that contains it.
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
		selector := r.selector(resource.value, s, at.Field("selector"), from)
		requests = append(requests, api.Request{Name: &resource.name, Selector: selector})
	}
	if len(requests) > 0 && len(r.problems) == 0 {
		_, problems := demand.ParseReservation(api.Reservation{Requests: requests}, nil)
		for _, p := range problems {
			r.failf(from.of(p.Field), "%s", hint.API.Problem(p))
		}
	}
	return requests
}

// selectors returns the name of each resource with its selector as the value. A selector is normally indented
// below the name, but Torque's documentation also shows it on the next line, level with the name.
func (r *reader) selectors(node *yaml.Node) []entry {
	var selectors []entry
	entries := r.entries(node, "resources")
	for i := 0; i < len(entries); i++ {
		resource := entries[i]
		selectorFollows := i+1 < len(entries) && entries[i+1].name == "selector"
		switch {
		case isNull(resource.value) && selectorFollows:
			i++
			resource.value = entries[i].value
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

// selector renders the selector at a path of the reservation, and adds the nodes of its fields to from.
func (r *reader) selector(node *yaml.Node, s scope, at api.Path, from origins) *api.Selector {
	fields := r.fields(node, selectorKeys)
	quantity := r.quantity(fields["quantity"].value, s)
	selector := r.criteria(fields, s, at, from)
	selector.Quantity = &quantity
	if anyOf := fields["any-of"]; !isEmpty(anyOf.value) {
		from[at.Field("where")] = anyOf.key
		r.addAlternatives(&selector, anyOf, s)
	}
	return &selector
}

// criteria renders the type and the attributes of a selector, or of an item of its any-of.
func (r *reader) criteria(fields map[string]entry, s scope, at api.Path, from origins) api.Selector {
	for name, field := range fields {
		from[at.Field(name)] = field.value
	}
	selector := api.Selector{Attributes: map[string]string{}}
	if field, found := fields["type"]; found {
		name, _ := r.renderText(field.value, "The type", s)
		selector.Type = &name
	}
	for _, attribute := range r.distinct(r.pairs(fields["attributes"].value, "attributes")) {
		from[at.Field("attributes").Field(attribute.name)] = attribute.key
		what := "The attribute " + spell.Quote(attribute.name)
		if isNull(attribute.value) {
			r.failf(attribute.key, "%s is null. Give it a value, or '' to match any.", what)
			continue
		}
		selector.Attributes[attribute.name], _ = r.renderText(attribute.value, what, s)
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
	r.failf(node, "The quantity is %s. Choose a whole number from 1 to the limit of %s.",
		spell.Quote(text), spell.Int(api.MaxParts))
	return 0
}
