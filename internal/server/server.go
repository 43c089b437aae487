// Package server is the HTTP face of the service. The same handler serves the
// network and, called in-process, a provider that has no server.
//
// Every reply names the database, and every error is application/problem+json
// with a code. Unknown keys in a body are refused.
package server

import (
	"crypto/subtle"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Options adjusts a handler.
type Options struct {
	// LocalActor is who makes every request to a handler that is called
	// in-process. Whoever can open the database may do anything to it.
	LocalActor string
	// AdminToken is the token that every other request must carry.
	AdminToken string
}

type server struct {
	service *service.Service
	options Options
	mux     *http.ServeMux
	api     huma.API
}

// New is the handler of a service.
func New(svc *service.Service, options Options) http.Handler {
	configureHuma()
	s := &server{service: svc, options: options, mux: http.NewServeMux()}
	s.api = humago.New(s.mux, config())
	s.addRoutes()
	s.mux.HandleFunc("/", noRoute)
	return s
}

func config() huma.Config {
	c := huma.DefaultConfig("dibs", "1")
	// Huma's docs page loads scripts from another host, and its hook adds a $schema key to every body.
	c.DocsPath, c.SchemasPath, c.CreateHooks = "", "", nil
	c.RejectUnknownQueryParameters = true
	c.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[api.Quantity](), reflect.TypeFor[quantitySchema]())
	return c
}

type quantitySchema string

func (quantitySchema) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeNumber}}}
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	actual := s.service.DatabaseID()
	w.Header().Set(api.HeaderDatabase, actual)
	given := []byte(r.Header.Get("Authorization"))
	if s.options.LocalActor == "" && (s.options.AdminToken == "" || subtle.ConstantTimeCompare(given, []byte("Bearer "+s.options.AdminToken)) == 0) {
		writeProblem(w, api.Errorf(api.Unauthenticated, "No valid token", "Set token (DIBS_TOKEN) to the server's DIBS_ADMIN_TOKEN."))
		return
	}
	if expected := r.Header.Get(api.HeaderDatabase); expected != "" && expected != actual {
		writeProblem(w, api.Errorf(api.WrongDatabase, "Wrong database", "This is the database %s, not %s.", actual, spell.Quote(expected)))
		return
	}
	s.mux.ServeHTTP(w, r)
}

// noRoute has a code of its own, so that a wrong URL never reads as a missing object.
func noRoute(w http.ResponseWriter, r *http.Request) {
	writeProblem(w, api.Errorf(api.NoRoute, "No such route", "%s %s is not part of the API. /openapi.json lists what is.", r.Method, spell.Quote(r.URL.Path)))
}
