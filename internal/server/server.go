// Package server is the HTTP face of the service. The same handler serves the
// network and, called in-process, a provider that has no server.
//
// Every reply names the database, and every error is application/problem+json
// with a code. Unknown keys in a body are refused. Over the network, a request
// needs a token before any of its body is read, unless its route says otherwise.
// No log line or metric holds a header, a query or a body.
package server

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// longPoll is the longest that a handler waits for news, well within the timeouts of common proxies.
const longPoll = 20 * time.Second

// Options adjusts a handler.
type Options struct {
	// LocalActor is who makes every request to a handler that is called
	// in-process. Whoever can open the database may do anything to it.
	LocalActor string
	// AdminToken is an administrator's token besides those in the database.
	AdminToken string
	// Log may be nil.
	Log *slog.Logger
}

type handler struct {
	service *service.Service
	gate    *service.Gate
	options Options
	log     *slog.Logger
	metrics *metrics
	mux     *http.ServeMux
	api     huma.API
	// anonymous has the patterns of the routes that need no token.
	anonymous map[string]bool
	// running ends when the server begins to shut down.
	running context.Context
}

// New is the handler of a service.
func New(svc *service.Service, options Options) http.Handler {
	return newHandler(context.Background(), svc, options)
}

func newHandler(running context.Context, svc *service.Service, options Options) *handler {
	configureHuma()
	h := &handler{
		service: svc, gate: svc.NewGate(options.AdminToken), options: options,
		log: cmp.Or(options.Log, slog.New(slog.DiscardHandler)), metrics: newMetrics(svc),
		mux: http.NewServeMux(), anonymous: map[string]bool{}, running: running,
	}
	h.api = humago.New(h.mux, config())
	h.addRoutes()
	h.addProbes()
	return h
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x, r := h.begin(w, r)
	defer x.end()
	x.Header().Set(api.HeaderDatabase, h.service.DatabaseID())
	if err := cmp.Or(x.admit(), h.checkDatabase(r), x.checkRequest()); err != nil {
		x.refuse(err)
		return
	}
	h.mux.ServeHTTP(x, r)
}

// checkRequest refuses what can be refused before the body is read.
func (x *exchange) checkRequest() error {
	switch r := x.request; {
	case x.route == noRoute: // with a code of its own, so that a wrong URL never reads as a missing object
		return api.Errorf(api.NoRoute, "No such route", "%s is not part of the API. /openapi.json lists what is.", spell.Quote(r.Method+" "+r.URL.Path))
	case r.ContentLength > api.MaxBodyBytes:
		return api.BodyTooLarge()
	default:
		return nil
	}
}

func (h *handler) checkDatabase(r *http.Request) error {
	if actual, expected := h.service.DatabaseID(), r.Header.Get(api.HeaderDatabase); expected != "" && expected != actual {
		return api.Errorf(api.WrongDatabase, "Wrong database", "This is the database %s, not %s.", actual, spell.Quote(expected))
	}
	return nil
}

// poll answers a request that may wait for news. Its channel is closed when wait should
// return with what it has: after longest or [longPoll], or once the server begins to shut down.
func poll[T any](ctx context.Context, longest time.Duration, wait func(over <-chan struct{}) (T, error)) (*reply[T], error) {
	x := exchangeOf(ctx)
	patience, release := context.WithTimeout(x.handler.running, min(longest, longPoll))
	defer release()
	news, err := wait(patience.Done())
	// The token may have been revoked meanwhile.
	return replyWith(news, cmp.Or(x.handler.gate.Confirm(ctx, x.call), err))
}
