// Package connect turns settings into a client.
//
// With a database and no server, the client's transport calls the real handler
// in this process. Embedded and shared use take the same path, and so cannot
// drift apart.
package connect

import (
	"cmp"
	"net/http"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
)

// Hooks are where a test steps in. The zero value changes nothing.
type Hooks struct {
	// Now replaces the clock of a database opened in this process.
	Now func() time.Time
	// WrapTransport stands between the client and dibs.
	WrapTransport func(http.RoundTripper) http.RoundTripper
}

// Connection is a client, and whatever it keeps open.
type Connection struct {
	Client *client.Client
	// Project is the project of claims that name none, or "" to leave it to dibs.
	Project string

	close func() error
}

// Open prepares a connection. Nothing is opened or sent before the first call.
func Open(settings Settings, hooks Hooks) (*Connection, error) { return open(settings, hooks, false) }

// OpenExisting is like [Open], but its calls fail where they would create the database.
func OpenExisting(settings Settings, hooks Hooks) (*Connection, error) {
	return open(settings, hooks, true)
}

func open(settings Settings, hooks Hooks, mustExist bool) (*Connection, error) {
	if err := settings.check(); err != nil {
		return nil, err
	}
	c := &Connection{Project: settings.Project}
	options := client.Options{Endpoint: cmp.Or(settings.Endpoint, embeddedEndpoint), Token: settings.token()}
	if settings.Endpoint == "" {
		local := &embedded{location: cmp.Or(settings.Database, DefaultDatabase), mustExist: mustExist, now: hooks.Now}
		options.Transport, c.close = local, local.close
	} else {
		network, err := remote(settings.CAFile)
		if err != nil {
			return nil, err
		}
		options.Transport, c.close = network, func() error { network.CloseIdleConnections(); return nil }
	}
	if hooks.WrapTransport != nil {
		options.Transport = hooks.WrapTransport(options.Transport)
	}
	c.Client = client.New(options)
	return c, nil
}

// Close releases what the connection has opened.
func (c *Connection) Close() error { return c.close() }
