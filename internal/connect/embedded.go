package connect

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os/user"
	"strconv"
	"sync"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/server"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// embeddedEndpoint only fills the URL of a request; nothing is ever dialled.
const embeddedEndpoint = "http://dibs.invalid"

// embedded is a transport that serves each request itself, from a database that
// it opens at the first.
type embedded struct {
	location  string
	mustExist bool
	now       func() time.Time

	mu      sync.Mutex
	store   *store.Store
	handler http.Handler
}

func (e *embedded) RoundTrip(request *http.Request) (*http.Response, error) {
	// A caller that expects a certain database must not leave an empty one in its place, nor may a plan.
	handler, err := e.open(request.Context(), e.mustExist || request.Header.Get(api.HeaderDatabase) != "" || request.URL.Path == api.FleetRoute)
	if err != nil {
		return nil, err
	}
	served := request.Clone(request.Context())
	if served.Body == nil {
		served.Body = http.NoBody
	}
	defer served.Body.Close()
	reply := recorder{header: http.Header{}, status: http.StatusOK}
	handler.ServeHTTP(&reply, served)
	return &http.Response{
		StatusCode: reply.status, Status: strconv.Itoa(reply.status) + " " + http.StatusText(reply.status),
		Header: reply.header, Body: io.NopCloser(&reply.Buffer), Request: request,
	}, nil
}

func (e *embedded) open(ctx context.Context, mustExist bool) (http.Handler, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.store == nil {
		db, err := store.Open(ctx, e.location, store.Options{MustExist: mustExist, Now: e.now})
		if refusal, _ := errors.AsType[*api.Error](err); e.mustExist && api.HasCode(err, api.WrongDatabase) {
			if refusal.NoDatabase {
				refusal.Detail += " A fleet's first terraform apply makes one."
			}
			refusal.Detail += " To use another, set " + EnvDatabase + " or " + EnvEndpoint + "."
		}
		if err != nil {
			return nil, err
		}
		e.store, e.handler = db, server.New(service.New(db), server.Options{LocalActor: localUser()})
	}
	return e.handler, nil
}

func (e *embedded) close() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	db := e.store
	if e.store, e.handler = nil, nil; db == nil {
		return nil
	}
	return db.Close()
}

func localUser() string {
	if current, err := user.Current(); err == nil {
		return "local:" + current.Username
	}
	return "local"
}

// recorder keeps a reply in memory.
type recorder struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *recorder) Header() http.Header    { return r.header }
func (r *recorder) WriteHeader(status int) { r.status = status }
