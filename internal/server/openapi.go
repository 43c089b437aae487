package server

import (
	"encoding/json"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

func config() huma.Config {
	c := huma.DefaultConfig("dibs", "1")
	c.Info.Description = "An inventory of accelerators, machines and other scarce equipment, and the claims on it. " +
		"Every reply names its database in the header " + api.HeaderDatabase + ", and a request with that header is refused by any other."
	// Huma's docs page loads scripts from another host, its hook adds a $schema key
	// to every body, and its routes for this document would not be listed in it.
	c.DocsPath, c.SchemasPath, c.OpenAPIPath, c.CreateHooks = "", "", "", nil
	c.Formats = map[string]huma.Format{"application/json": {Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: decodeBody}}
	c.Formats["json"] = c.Formats["application/json"]
	c.RejectUnknownQueryParameters = true
	c.Security = []map[string][]string{{"bearer": {}}}
	c.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"bearer": {Type: "http", Scheme: "bearer"}}
	c.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[api.Quantity](), reflect.TypeFor[quantitySchema]())
	c.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[failure](), reflect.TypeFor[api.Error]())
	return c
}

type quantitySchema string

func (quantitySchema) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeNumber}}}
}

func (h *handler) problemResponse() *huma.Response {
	schema := h.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[api.Error](), true, "")
	return &huma.Response{Description: "Error", Content: map[string]*huma.MediaType{problemJSON: {Schema: schema}}}
}

func (h *handler) serveDocument(w http.ResponseWriter, _ *http.Request) {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(h.api.OpenAPI()) // fails only if the caller has gone
}
