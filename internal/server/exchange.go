package server

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"path"
	"runtime/debug"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
)

// exchange is one request and its reply, from who asks to what is logged.
type exchange struct {
	http.ResponseWriter
	handler *handler
	request *http.Request
	// route is the pattern that the request matches, such as "GET /v1/projects/{id}".
	route string
	start time.Time

	call service.Call
	// unconfirmed says that the call's token has not been looked up for this request.
	unconfirmed bool

	status  int
	problem *api.Error
	// cause is an error for the log that the caller is not told.
	cause error
}

// noRoute is the route of a request that matches none.
const noRoute = "none"

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange {
	x, _ := ctx.Value(exchangeKey{}).(*exchange)
	return x
}

func (h *handler) newExchange(w http.ResponseWriter, r *http.Request) *exchange {
	return &exchange{ResponseWriter: w, handler: h, request: r, route: noRoute, start: time.Now(), status: http.StatusOK}
}

func (h *handler) begin(w http.ResponseWriter, r *http.Request) (*exchange, *http.Request) {
	x := h.newExchange(w, r)
	r = r.Clone(context.WithValue(r.Context(), exchangeKey{}, x))
	// Every body is JSON, though curl calls it a form. A slash at either end of a path means nothing.
	r.Header.Set("Content-Type", "application/json")
	if r.URL.RawPath == "" {
		r.URL.Path = "/" + strings.Trim(r.URL.Path, "/")
	}
	// The mux would answer an unclean path with a redirect.
	if _, x.route = h.mux.Handler(r); x.route == "" || path.Clean(r.URL.EscapedPath()) != r.URL.EscapedPath() {
		x.route = noRoute
	}
	x.request = r
	return x, r
}

func (x *exchange) WriteHeader(status int) {
	x.status = status
	x.ResponseWriter.WriteHeader(status)
}

// Unwrap is for [http.ResponseController].
func (x *exchange) Unwrap() http.ResponseWriter { return x.ResponseWriter }

// fail settles what the caller is told of an error. Every error passes through it.
func (x *exchange) fail(err error) *failure {
	if api.HasCode(err, api.NotFound) {
		// Terraform forgets an object on this answer, so it must come from the database that the reply names.
		err = cmp.Or(x.handler.service.Ping(x.request.Context()), err)
	}
	if x.unconfirmed {
		// The holder of a revoked token learns nothing else.
		if refusal := x.handler.gate.Confirm(x.request.Context(), x.call); api.HasCode(refusal, api.Unauthenticated) {
			err = refusal
		}
	}
	x.problem = hint.ErrorWithText(api.ErrorOf(err))
	switch x.problem.Status {
	case http.StatusUnauthorized:
		x.Header().Set("WWW-Authenticate", api.Challenge)
	case http.StatusServiceUnavailable:
		x.Header().Set("Retry-After", "1")
	}
	return (*failure)(x.problem)
}

// refuse answers with an error, outside Huma.
func (x *exchange) refuse(err error) {
	problem := x.fail(err)
	x.Header().Set("Content-Type", problemJSON)
	x.WriteHeader(problem.Status)
	_ = json.NewEncoder(x).Encode(problem) // fails only if the caller has gone
}

// withhold logs a failure of the database, and returns what a caller without a token is told instead.
func (x *exchange) withhold(err error) error {
	x.cause = err
	return api.DatabaseWithheld()
}

// end must be deferred, as it answers for a handler that panicked.
func (x *exchange) end() {
	if fault := recover(); fault != nil {
		x.cause = fmt.Errorf("%v\n%s", fault, debug.Stack())
		x.refuse(fmt.Errorf("%v, in %s", fault, x.route))
	}
	took := time.Since(x.start)
	x.handler.metrics.observe(x.route, x.status, x.problem, took)
	if level := x.level(); x.handler.log.Enabled(x.request.Context(), level) {
		x.handler.log.LogAttrs(x.request.Context(), level, "request", x.attributes(took)...)
	}
}

func (x *exchange) level() slog.Level {
	switch {
	case x.status >= http.StatusInternalServerError && x.request.Context().Err() == nil:
		return slog.LevelError
	case x.status == http.StatusUnauthorized, x.status == http.StatusForbidden:
		return slog.LevelWarn
	case x.problem == nil && x.reads():
		return slog.LevelDebug
	default:
		return slog.LevelInfo
	}
}

func (x *exchange) reads() bool {
	return x.request.Method == http.MethodGet || x.request.Method == http.MethodHead
}

// attributes leaves out all that the caller wrote but an id, since a token may be pasted anywhere.
func (x *exchange) attributes(took time.Duration) []slog.Attr {
	attributes := []slog.Attr{
		slog.String("route", x.route), slog.Int("status", x.status), slog.Float64("ms", float64(took.Microseconds())/1000),
		slog.String("actor", x.call.Actor), slog.String("remote", x.request.RemoteAddr),
	}
	if id := x.request.PathValue("id"); uuid.Validate(id) == nil {
		attributes = append(attributes, slog.String("id", id))
	}
	if x.problem != nil {
		attributes = append(attributes, slog.String("code", string(x.problem.Code)))
	}
	if x.cause != nil {
		attributes = append(attributes, slog.String("error", x.cause.Error()))
	} else if x.problem != nil && x.status >= http.StatusInternalServerError {
		attributes = append(attributes, slog.String("error", x.problem.Error()))
	}
	return attributes
}
