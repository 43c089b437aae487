package server

import (
	"encoding/json"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// humaConfig says how Huma reads requests, and what its OpenAPI document says besides the routes.
func humaConfig() huma.Config {
	c := huma.DefaultConfig("dibs", "1")
	c.Info.Description = "An inventory of accelerators, machines and other scarce equipment, and the claims on it. " +
		"Every reply names its database in the header " + api.HeaderDatabase + ", " +
		"and a request with that header is refused by any other."

	// Huma's page of documentation loads scripts from another host.
	c.DocsPath = ""
	// Huma's routes for the document would not be listed in it, so addProbes adds one that is.
	c.OpenAPIPath = ""
	c.SchemasPath = ""
	// Huma's default hook adds a $schema key to every body.
	c.CreateHooks = nil

	format := huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: decodeBody}
	c.Formats = map[string]huma.Format{"application/json": format, "json": format}
	c.RejectUnknownQueryParameters = true

	c.Security = []map[string][]string{{"bearer": {}}}
	c.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"bearer": {Type: "http", Scheme: "bearer"}}
	c.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[api.Quantity](), reflect.TypeFor[quantitySchema]())
	c.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[humaError](), reflect.TypeFor[api.Error]())
	return c
}

// quantitySchema describes an [api.Quantity], which is a string or a number.
type quantitySchema string

func (quantitySchema) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeNumber}}}
}

// problemResponse describes the error that any route may answer with.
func (h *handler) problemResponse() *huma.Response {
	schema := h.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[api.Error](), true, "")
	return &huma.Response{Description: "Error", Content: map[string]*huma.MediaType{problemJSON: {Schema: schema}}}
}

func (h *handler) serveDocument(w http.ResponseWriter, _ *http.Request) {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(h.api.OpenAPI()) // fails only if the caller has gone
}
