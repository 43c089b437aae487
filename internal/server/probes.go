package server

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
)

// probeTimeout is how long a readiness probe or a scrape of the metrics waits for the database.
const probeTimeout = 5 * time.Second

// addProbes adds the routes for supervisors, load balancers and tools.
func (h *handler) addProbes() {
	h.addPlain(anonymous(get("/healthz", "Check liveness")), "text/plain", sayOK)
	h.addPlain(anonymous(get("/readyz", "Check readiness")), "text/plain", h.serveReady)
	h.addPlain(get("/metrics", "Get metrics"), "text/plain", h.metrics.serve)
	h.addPlain(get("/openapi.json", "Get OpenAPI document"), "application/json", h.serveDocument)
}

// anonymous opens a route to callers without a token.
func anonymous(op huma.Operation) huma.Operation {
	op.Security = []map[string][]string{{}}
	return op
}

// addPlain registers a route whose handler writes its own reply, which has the given media type.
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
		x.refuse(x.hideCause(err))
		return
	}
	sayOK(w, r)
}
