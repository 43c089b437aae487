//go:build unix

package surface

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
	"testing"
)

type openAPI struct {
	Paths      map[string]map[string]operation
	Components struct{ Schemas map[string]schema }
}

type operation struct {
	Parameters []struct {
		In, Name string
		Required bool
		Schema   schema
	}
	RequestBody *message
	Responses   map[string]message
}

type message struct {
	Required bool
	Content  map[string]struct{ Schema schema }
}

type schema struct {
	Ref        string `json:"$ref"`
	Type       typeNames
	Enum       []string
	ReadOnly   bool
	Required   []string
	Properties map[string]schema
	Items      *schema
	Values     mapValues `json:"additionalProperties"`
}

// typeNames is written as one name or as a list of them.
type typeNames []string

func (names *typeNames) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(names))
}

// mapValues is the schema of a map's values. An object with fixed fields has a boolean in its place.
type mapValues struct{ schema *schema }

func (v *mapValues) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return nil
	}
	return json.Unmarshal(data, &v.schema)
}

// addRoutes adds the API from openapi.json, which a test of the server keeps equal to what it serves.
func (s surface) addRoutes(t *testing.T, root string) {
	var document openAPI
	must(t, json.Unmarshal([]byte(readFile(t, root, "openapi.json")), &document))
	for name, schema := range document.Components.Schemas {
		s.addSchema(s.add("schema "+name), schema)
	}
	for route, operations := range document.Paths {
		for method, operation := range operations {
			s.addOperation(s.add("route "+strings.ToUpper(method)+" "+route), operation, document)
		}
	}
}

func (s surface) addOperation(owner string, operation operation, document openAPI) {
	for _, parameter := range operation.Parameters {
		field := s.add(owner, parameter.In+" "+parameter.Name)
		s.addSchema(field, parameter.Schema)
		if parameter.Required {
			s.add(field, required)
		}
	}
	if body := operation.RequestBody; body != nil {
		field := s.add(owner, "body")
		if body.Required {
			s.add(field, required)
		}
		for mediaType, content := range body.Content {
			s.addSchema(s.add(field, mediaType), content.Schema)
			s.addInputFields(content.Schema, document)
		}
	}
	for status, response := range operation.Responses {
		field := s.add(owner, "response "+status)
		for mediaType, content := range response.Content {
			s.addSchema(s.add(field, mediaType), content.Schema)
		}
	}
}

func (s surface) addSchema(field string, schema schema) {
	if schema.Ref != "" {
		s.add(field, "is "+path.Base(schema.Ref))
	}
	if len(schema.Type) > 0 {
		s.add(field, "is "+strings.Join(schema.Type, " or "))
	}
	for _, value := range schema.Enum {
		s.add(field, "can be "+value)
	}
	for name, property := range schema.Properties {
		s.addSchema(s.add(field, name), property)
	}
	if schema.Items != nil {
		s.addSchema(s.add(field, "list of"), *schema.Items)
	}
	if schema.Values.schema != nil {
		s.addSchema(s.add(field, "map of"), *schema.Values.schema)
	}
}

// addInputFields says which fields a request can set, and which it must. A field that only answers have may become
// required, since that asks nothing of a client.
func (s surface) addInputFields(input schema, document openAPI) {
	if input.Items != nil {
		s.addInputFields(*input.Items, document)
	}
	if input.Ref == "" {
		return
	}
	schemaName := path.Base(input.Ref)
	named := document.Components.Schemas[schemaName]
	for name, property := range named.Properties {
		if property.ReadOnly {
			continue
		}
		s.add("schema "+schemaName, name, "can be set")
		if slices.Contains(named.Required, name) {
			s.add("schema "+schemaName, name, required)
		}
		s.addInputFields(property, document)
	}
}
