package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"net/http"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/dashboard"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// LocalAddress is where [StartLocal] listens by default, if nothing else does.
const LocalAddress = "127.0.0.1:7420"

// StartLocal serves the dashboard of a database that exists, and no API, to this machine.
// Other users of the machine are kept out by the secret in [Server.Link].
// Of the config, it uses Database, Listen, Log and Now.
func StartLocal(ctx context.Context, config Config) (*Server, error) {
	listener, err := listenLocally(ctx, config.Listen)
	if err != nil {
		return nil, err
	}
	secret, url := rand.Text(), "http://"+listener.Addr().String()
	s := &Server{URL: url, Link: dashboard.Link(url, secret), log: cmp.Or(config.Log, slog.New(slog.DiscardHandler)), failed: make(chan error, 1)}
	if s.store, err = store.Open(ctx, config.Database, store.Options{MustExist: true, Now: config.Now}); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	s.serve(listener, service.New(s.store), Options{AdminToken: secret, Log: s.log}, s.store.String())
	return s, nil
}

func listenLocally(ctx context.Context, given string) (net.Listener, error) {
	if address, err := net.ResolveTCPAddr("tcp", given); given != "" && err == nil && !address.IP.IsLoopback() {
		return nil, api.Errorf(api.Invalid, "Not a loopback address",
			"Other machines can reach %s. Listen on 127.0.0.1 and forward the port with ssh -L or, for many users, run `dibs serve`, which has the same dashboard.", given)
	}
	listener, _, err := Config{Listen: cmp.Or(given, LocalAddress)}.listen(ctx)
	if err != nil && given == "" {
		listener, _, err = Config{}.listen(ctx)
	}
	return listener, err
}

// withDashboard puts the dashboard beside the API or, given the name of a local database, in its place.
func (h *handler) withDashboard(local string) http.Handler {
	pages := &dashboard.Dashboard{Service: h.service, Gate: h.gate, Local: local}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case dashboard.Serves(r):
			x := h.newExchange(w, r)
			defer x.end()
			outcome := pages.Serve(x, r)
			if x.route, x.call = cmp.Or(outcome.Route, noRoute), outcome.Call; outcome.Err != nil {
				x.problem = api.ErrorOf(outcome.Err)
			}
		case local != "":
			http.Error(w, "dibs ui serves the dashboard alone. For the API, run dibs serve.", http.StatusNotFound)
		default:
			h.ServeHTTP(w, r)
		}
	})
}
