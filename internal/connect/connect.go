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

// The environment variables that stand in for settings.
const (
	EnvDatabase = "DIBS_DATABASE"
	EnvProject  = "DIBS_PROJECT"
)

// DefaultDatabase is used when nothing names a database.
const DefaultDatabase = "dibs.db"

// Settings says which dibs to use. An empty field is not set.
type Settings struct {
	Database string `json:"database"`
	Project  string `json:"project"`
}

// Or fills in from the environment what the settings leave open.
func (s Settings) Or(getenv func(string) string) Settings {
	s.Database = cmp.Or(s.Database, getenv(EnvDatabase))
	s.Project = cmp.Or(s.Project, getenv(EnvProject))
	return s
}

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
func Open(settings Settings, hooks Hooks) (*Connection, error) {
	local := &embedded{location: cmp.Or(settings.Database, DefaultDatabase), now: hooks.Now}
	options := client.Options{Endpoint: embeddedEndpoint, Transport: local}
	if hooks.WrapTransport != nil {
		options.Transport = hooks.WrapTransport(options.Transport)
	}
	return &Connection{Client: client.New(options), Project: settings.Project, close: local.close}, nil
}

// Close releases what the connection has opened.
func (c *Connection) Close() error { return c.close() }
