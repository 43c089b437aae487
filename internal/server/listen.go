package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/dashboard"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// The limits on a connection. The time to reply has room for a slow body, a
// long poll and a wait for the database's lock.
const (
	headerTimeout   = 10 * time.Second
	bodyTimeout     = 30 * time.Second
	replyTimeout    = 90 * time.Second
	idleTimeout     = 2 * time.Minute
	shutdownTimeout = 25 * time.Second
)

// Config says what to serve, and to whom.
type Config struct {
	// Database is the database's location.
	Database string
	// Listen is HOST:PORT, by default a free port on loopback.
	Listen string
	// TLSCert and TLSKey are PEM files. Beyond loopback, only InsecureHTTP does without them.
	TLSCert, TLSKey string
	InsecureHTTP    bool
	// AdminToken is an administrator's token that this server accepts, and does not store.
	// With none, the server makes one unless the database has one.
	AdminToken string
	// Log may be nil.
	Log *slog.Logger
	// Now replaces the clock.
	Now func() time.Time
}

// Server is a database that is being served.
type Server struct {
	// URL is the endpoint.
	URL string
	// FirstToken is the administrator's token that this start made, if it made one.
	FirstToken string
	// Link opens the dashboard of [StartLocal].
	Link string

	log   *slog.Logger
	store *store.Store
	http  *http.Server
	// failed gets the error with which serving ended.
	failed chan error
	close  func() error
}

// Start opens a database and serves it until [Server.Close]. The context bounds only the start.
func Start(ctx context.Context, config Config) (*Server, error) {
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	if err := config.checkAdminToken(); err != nil {
		return nil, err
	}
	// Listening comes first, so that a start that fails has not used up the first token.
	listener, url, err := config.listen(ctx)
	if err != nil {
		return nil, err
	}
	s := &Server{URL: url, log: config.Log, failed: make(chan error, 1)}
	if s.store, err = store.Open(ctx, config.Database, store.Options{Now: config.Now}); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	svc := service.New(s.store)
	if config.AdminToken == "" {
		if s.FirstToken, err = svc.Tokens.EnsureAdmin(ctx, "dibs serve"); err != nil {
			return nil, errors.Join(err, listener.Close(), s.store.Close())
		}
	}
	s.serve(listener, svc, Options{AdminToken: config.AdminToken, Log: s.log}, "")
	return s, nil
}

func (s *Server) serve(listener net.Listener, svc *service.Service, options Options, local string) {
	running, stop := context.WithCancel(context.Background())
	s.http = &http.Server{
		Handler:           newHandler(running, svc, options).withDashboard(local),
		ReadHeaderTimeout: headerTimeout, ReadTimeout: bodyTimeout, WriteTimeout: replyTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	s.http.RegisterOnShutdown(stop)
	s.close = sync.OnceValue(s.shutDown)
	go func() { s.failed <- s.http.Serve(listener) }()
	s.log.Info("serving", "url", s.URL, "dashboard", s.URL+dashboard.Root, "database", s.store.String(), "database_id", s.store.Identity())
}

func (c Config) checkAdminToken() error {
	const shortest = 16
	if c.AdminToken != "" && !api.WellFormedSecret(c.AdminToken) {
		return api.Errorf(api.Invalid, "Invalid token", "DIBS_ADMIN_TOKEN is one word of ASCII letters, digits and punctuation, or no client could send it.")
	}
	if c.AdminToken != "" && len(c.AdminToken) < shortest {
		c.Log.Warn("DIBS_ADMIN_TOKEN is short enough to guess; use at least 16 random characters")
	}
	return nil
}

func (c Config) listen(ctx context.Context) (listener net.Listener, url string, err error) {
	secure, err := c.tls()
	if err != nil {
		return nil, "", err
	}
	address, err := net.ResolveTCPAddr("tcp", cmp.Or(c.Listen, "127.0.0.1:0"))
	if err != nil {
		return nil, "", api.Errorf(api.Invalid, "Invalid address", "%v. Give --listen as HOST:PORT, such as 127.0.0.1:7419.", err)
	}
	if secure == nil && !c.InsecureHTTP && !address.IP.IsLoopback() {
		return nil, "", api.Errorf(api.Invalid, "TLS required", "Other machines can reach %s, and plain HTTP would show them every token. "+
			"Give --tls-cert and --tls-key or, behind a proxy that ends TLS, --insecure-http.", c.Listen)
	}
	if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address.String()); err != nil {
		return nil, "", api.Errorf(api.Invalid, "Cannot listen", "%v. Choose another address with --listen.", err)
	}
	if secure == nil {
		return listener, "http://" + listener.Addr().String(), nil
	}
	return tls.NewListener(listener, secure), "https://" + listener.Addr().String(), nil
}

// Wait serves until the context ends or the listener fails, and then closes the server.
func (s *Server) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return s.Close()
	case err := <-s.failed:
		return errors.Join(err, s.Close())
	}
}

// Close stops listening, lets the requests in progress finish, and closes the database.
func (s *Server) Close() error { return s.close() }

func (s *Server) shutDown() error {
	s.log.Info("stopping")
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		s.log.Warn("cutting off requests that did not finish", "after", shutdownTimeout)
		return errors.Join(s.http.Close(), s.store.Close())
	}
	return s.store.Close()
}
