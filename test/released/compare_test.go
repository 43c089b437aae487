//go:build released

package released

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
)

// openAPI is the part of the release's OpenAPI document that tells which fields it had.
type openAPI struct {
	Paths map[string]map[string]struct {
		Responses map[string]struct {
			Content map[string]struct{ Schema schema }
		}
	}
	Components struct{ Schemas map[string]schema }
}

// schema describes a JSON value. It has no Properties where the keys are data, as in a map of labels.
type schema struct {
	Ref        string `json:"$ref"`
	Properties map[string]schema
	Items      *schema
	// Values is a schema for a map, and a boolean for an object with fixed fields.
	Values any `json:"additionalProperties"`
}

// response is the schema of an answer.
func (d *openAPI) response(method, route string, status int) schema {
	responses := d.Paths[route][strings.ToLower(method)].Responses
	response, listed := responses[fmt.Sprint(status)]
	if !listed {
		response = responses["default"]
	}
	for _, content := range response.Content {
		return content.Schema
	}
	return schema{}
}

// eventObjects names the schema of an event's object, by the event's kind.
var eventObjects = map[string]string{
	"resource_type":     "ResourceType",
	"resource_instance": "ResourceInstance",
	"reservation":       "Reservation",
	"resource_group":    "ResourceGroup",
	"project":           "Project",
	"token":             "Token",
}

// field is the schema of one field of an object, or of one value of a map.
func (s schema) field(name string, parent object) schema {
	if s.Properties == nil {
		values := asObject(s.Values)
		return schema{Ref: values.text("$ref"), Items: &schema{Ref: values.child("items").text("$ref")}}
	}
	if name == "object" {
		return schema{Ref: eventObjects[parent.text("kind")]}
	}
	return s.Properties[name]
}

// comparison finds where an answer of this build departs from the release's.
type comparison struct {
	openAPI   *openAPI
	sentences bool
}

// differences has a line for each place where two JSON values differ.
func (c comparison) differences(at string, s schema, released, current any) []string {
	if s.Ref != "" {
		s = c.openAPI.Components.Schemas[path.Base(s.Ref)]
	}
	if asObject(released) != nil && asObject(current) != nil {
		return c.objectDifferences(at, s, asObject(released), asObject(current))
	}

	releasedList, wasList := released.([]any)
	currentList, isList := current.([]any)
	if wasList && isList {
		return c.listDifferences(at, s, releasedList, currentList)
	}
	if !wasList && asObject(released) == nil && released == current {
		return nil
	}
	return []string{difference(at, toJSON(released), toJSON(current))}
}

func (c comparison) listDifferences(at string, s schema, released, current []any) []string {
	var items schema
	if s.Items != nil {
		items = *s.Items
	}
	var found []string
	if len(released) != len(current) {
		found = append(found, difference(at, fmt.Sprint(len(released), " items"), fmt.Sprint(len(current), " items")))
	}
	for i := range min(len(released), len(current)) {
		found = append(found, c.differences(fmt.Sprintf("%s[%d]", at, i), items, released[i], current[i])...)
	}
	return found
}

func (c comparison) objectDifferences(at string, s schema, released, current object) []string {
	var found []string
	for name, was := range released {
		is, present := current[name]
		switch {
		case isCorrected(name, released, current):
		case !present:
			found = append(found, difference(at+"."+name, toJSON(was), "absent"))
		case c.sentences || !isSentence(name, released):
			found = append(found, c.differences(at+"."+name, s.field(name, released), was, is)...)
		}
	}
	for name := range current {
		if _, present := released[name]; present || isCorrected(name, released, current) {
			continue
		}
		// Only a field that the release could not have sent is a new field.
		if _, known := s.Properties[name]; known || s.Properties == nil {
			found = append(found, difference(at+"."+name, "absent", toJSON(current[name])))
		}
	}
	slices.Sort(found)
	return found
}

// isSentence reports whether dibs words a field for people. The reason that a user gave for a release is data.
func isSentence(field string, parent object) bool {
	if field == "reason" {
		return parent.text("actor") == "" || parent.text("actor") == "dibs"
	}
	return field == "title" || field == "detail" || field == "summary"
}

func difference(at, released, current string) string {
	return fmt.Sprintf("%s: released %.300s, now %.300s", at, released, current)
}

func TestComparisonAllowsOnlyNewFieldsAndSentences(t *testing.T) {
	claim := schema{Properties: map[string]schema{"ttl": {}, "labels": {}, "cores": {}, "title": {}, "reason": {}}}
	for _, test := range []struct {
		name              string
		released, current object
		differs           bool
	}{
		{"new field", object{"ttl": "1h"}, object{"ttl": "1h", "priority": 1.0}, false},
		{"reworded", object{"title": "Busy"}, object{"title": "In use"}, false},
		{"other value", object{"ttl": "1h"}, object{"ttl": "2h"}, true},
		{"lost field", object{"ttl": nil}, object{}, true},
		{"lost sentence", object{"title": "Busy"}, object{}, true},
		{"old field appears", object{}, object{"ttl": "1h"}, true},
		{"new key of a map", object{"labels": object{}}, object{"labels": object{"team": "a"}}, true},
		{"longer list", object{"cores": []any{0.0}}, object{"cores": []any{0.0, 1.0}}, true},
		{"null for a list", object{"cores": []any{}}, object{"cores": nil}, true},
		{"user's reason", object{"actor": "token:a", "reason": "x"}, object{"actor": "token:a", "reason": "y"}, true},
	} {
		found := comparison{}.differences("", claim, test.released, test.current)
		if differs := len(found) > 0; differs != test.differs {
			t.Errorf("%s: differences are %q", test.name, found)
		}
	}
}
