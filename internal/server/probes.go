package server

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
)

// probeTimeout bounds the database's part in a probe or a scrape.
const probeTimeout = 5 * time.Second

// addProbes adds the routes for supervisors, load balancers and tools.
func (h *handler) addProbes() {
	h.addPlain(anonymous(operation(http.MethodGet, "/healthz", "Check liveness", http.StatusOK)), "text/plain", sayOK)
	h.addPlain(anonymous(operation(http.MethodGet, "/readyz", "Check readiness", http.StatusOK)), "text/plain", h.serveReady)
	h.addPlain(operation(http.MethodGet, "/metrics", "Get metrics", http.StatusOK), "text/plain", h.metrics.serve)
	h.addPlain(operation(http.MethodGet, "/openapi.json", "Get OpenAPI document", http.StatusOK), "application/json", h.serveDocument)
}

// anonymous opens a route to callers without a token.
func anonymous(op huma.Operation) huma.Operation {
	op.Security = []map[string][]string{{}}
	return op
}

// addPlain registers a route whose handler writes its own reply, of a media type.
func (h *handler) addPlain(op huma.Operation, mediaType string, serve http.HandlerFunc) {
	op.Responses = map[string]*huma.Response{
		"200":     {Description: "OK", Content: map[string]*huma.MediaType{mediaType: {}}},
		"default": h.problemResponse(),
	}
	h.api.OpenAPI().AddOperation(&op)
	pattern := op.Method + " " + op.Path
	h.anonymous[pattern] = op.Security != nil
	h.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", mediaType)
		serve(w, r)
	})
}

func sayOK(w http.ResponseWriter, _ *http.Request) {
	_, _ = io.WriteString(w, "ok\n") // fails only if the caller has gone
}

func (h *handler) serveReady(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
	defer cancel()
	if err := h.service.Ping(ctx); err != nil {
		x := exchangeOf(ctx)
		x.refuse(x.withhold(err))
		return
	}
	sayOK(w, r)
}
