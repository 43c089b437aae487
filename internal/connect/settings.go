package connect

import (
	"cmp"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// The environment variables that stand in for settings.
const (
	EnvDatabase = "DIBS_DATABASE"
	EnvEndpoint = "DIBS_ENDPOINT"
	EnvToken    = "DIBS_TOKEN"
	EnvCAFile   = "DIBS_CA_FILE"
	EnvProject  = "DIBS_PROJECT"
)

// EnvAdminToken is the environment variable that gives a server its administrator's token.
const EnvAdminToken = "DIBS_ADMIN_TOKEN"

// DefaultDatabase is used when nothing names a database or an endpoint.
const DefaultDatabase = "dibs.db"

// Settings says which dibs to use. An empty field is not set.
type Settings struct {
	Database string `json:"database"`
	Endpoint string `json:"endpoint"`
	Token    string `json:"token"`
	CAFile   string `json:"ca_file"`
	Project  string `json:"project"`
	Origin   string `json:"origin"`
}

// Or fills in from the environment what the settings leave open. A database and
// an endpoint are one choice: given either, the environment supplies neither.
func (s Settings) Or(getenv func(string) string) Settings {
	if s.Database == "" && s.Endpoint == "" {
		s.Database = getenv(EnvDatabase)
		s.Endpoint = getenv(EnvEndpoint)
	}
	if s.Database == "" {
		s.Token = cmp.Or(s.Token, getenv(EnvToken))
		s.CAFile = cmp.Or(s.CAFile, getenv(EnvCAFile))
	}
	s.Project = cmp.Or(s.Project, getenv(EnvProject))
	s.Origin = cmp.Or(s.Origin, getenv(EnvOrigin))
	return s
}

// CheckGiven refuses settings that are wrong whatever the environment may add to them.
func (s Settings) CheckGiven() error {
	const unused = "A database is opened with no server, and whoever can open it may do anything to it. " +
		"Remove this setting, or use an endpoint."
	switch {
	case s.Database != "" && s.Endpoint != "":
		return invalid("endpoint", "Both a database and an endpoint",
			"Set database ("+EnvDatabase+") to work with no server, "+
				"or endpoint ("+EnvEndpoint+") to use one, but not both.")
	case s.Database != "" && s.Token != "":
		return invalid("token", "Token without an endpoint", unused)
	case s.Database != "" && s.CAFile != "":
		return invalid("ca_file", "CA file without an endpoint", unused)
	case s.Token != "" && !api.WellFormedSecret(s.token()):
		return invalid("token", "Invalid token",
			"A token is one word of ASCII letters, digits and punctuation. Check that nothing else was pasted with it.")
	case s.Endpoint != "":
		return checkEndpoint(s.Endpoint)
	}
	return nil
}

// checkComplete refuses settings that are wrong once the environment has filled them in.
func (s Settings) checkComplete() error {
	if s.Token != "" && s.Database == "" && s.Endpoint == "" {
		return invalid("token", "Token without an endpoint",
			"A token is set, but no server to send it to. Set endpoint ("+EnvEndpoint+") "+
				"or, to work with no server, database ("+EnvDatabase+").")
	}
	return s.CheckGiven()
}

// token returns the token without surrounding space, such as the newline of a file that it was read from.
func (s Settings) token() string { return strings.TrimSpace(s.Token) }
