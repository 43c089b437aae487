package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/dashboard"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// LocalAddress is where [StartLocal] listens by default, if that port is free.
const LocalAddress = "127.0.0.1:7420"

// StartLocal serves only the dashboard of an existing database, and only on loopback.
// The secret in [Server.Link] keeps out the other users of the machine.
// It uses the fields Database, Listen, LocalUser, Log and Now of the config.
func StartLocal(ctx context.Context, config Config) (*Server, error) {
	listener, url, err := listenLocally(ctx, config.Listen)
	if err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, config.Database, store.Options{MustExist: true, Now: config.Now})
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}

	secret := rand.Text()
	s := &Server{URL: url, Link: dashboard.Link(url, secret), log: logOrDiscard(config.Log), store: db}
	running, stop := context.WithCancel(context.Background())
	h := newHandler(running, service.New(db), Options{AdminToken: secret, Log: s.log})
	s.serve(listener, h.onlyDashboard(db.String(), config.LocalUser), stop)
	return s, nil
}

// listenLocally listens on the given address, which must be on loopback. Given none, it tries [LocalAddress] and then
// any free port.
func listenLocally(ctx context.Context, given string) (listener net.Listener, url string, err error) {
	if given == "" {
		listener, url, err = Config{Listen: LocalAddress}.listen(ctx)
		if err != nil {
			return Config{}.listen(ctx)
		}
		return listener, url, nil
	}
	// An address that cannot be resolved is reported by listen.
	address, err := net.ResolveTCPAddr("tcp", given)
	if err == nil && !address.IP.IsLoopback() {
		return nil, "", api.Errorf(api.Invalid, "Not a loopback address",
			"Other machines can reach %s. "+
				"Listen on 127.0.0.1 and forward the port with ssh -L or, for many users, run `dibs serve`, "+
				"which has the same dashboard.",
			given)
	}
	return Config{Listen: given}.listen(ctx)
}

// withDashboard serves both the dashboard and the API.
func (h *handler) withDashboard() http.Handler {
	return h.dashboardOr(&dashboard.Dashboard{Service: h.service, Gate: h.gate}, h.ServeHTTP)
}

// onlyDashboard serves the dashboard of the local database with the given name, and no API.
func (h *handler) onlyDashboard(database, user string) http.Handler {
	pages := &dashboard.Dashboard{
		Service: h.service, Gate: h.gate, Local: database, LocalOwner: service.Admin(user).Owner,
	}
	return h.dashboardOr(pages, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "dibs ui serves the dashboard alone. For the API, run dibs serve.", http.StatusNotFound)
	})
}

// dashboardOr serves the pages of a dashboard, and passes any other request on.
func (h *handler) dashboardOr(pages *dashboard.Dashboard, other http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !dashboard.Serves(r) {
			other(w, r)
			return
		}
		// The exchange puts a page into the log and the metrics, like a request to the API.
		x := h.newExchange(w, r)
		defer x.end()
		outcome := pages.Serve(x, r)
		x.route = cmp.Or(outcome.Route, noRoute)
		x.call = outcome.Call
		if outcome.Err != nil {
			x.problem = api.ErrorOf(outcome.Err)
		}
	})
}
