package dibstest

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/pgtest"
)

// Engine is a database product.
type Engine string

// The engines.
const (
	SQLite   Engine = "sqlite"
	Postgres Engine = "postgres"
)

// Database is the location of a new database, in which there is nothing yet.
func (e Engine) Database(t testing.TB) string {
	t.Helper()
	if e == Postgres {
		return pgtest.Database(t)
	}
	return filepath.Join(t.TempDir(), "dibs.db")
}

// EachEngine runs a test on both engines, in parallel.
func EachEngine(t *testing.T, test func(*testing.T, Engine)) {
	t.Helper()
	t.Parallel()
	for _, engine := range []Engine{SQLite, Postgres} {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			test(t, engine)
		})
	}
}

// Mode is how a fleet is stored and reached.
type Mode struct {
	Engine Engine
	// Network puts a server on loopback between clients and the database.
	Network bool
}

// LocalFile is the mode for tests that are about the SQLite file itself.
var LocalFile = Mode{Engine: SQLite}

// Chosen is the mode that the environment asks for: DIBS_TEST_ENGINE is sqlite
// (the default) or postgres, and DIBS_TEST_TRANSPORT embedded (the default) or network.
func Chosen(t testing.TB) Mode {
	t.Helper()
	choice := func(variable, usual, other string) string {
		value := cmp.Or(os.Getenv(variable), usual)
		if value != usual && value != other {
			t.Fatalf("%s is %q; set it to %s or %s", variable, value, usual, other)
		}
		return value
	}
	return Mode{
		Engine:  Engine(choice("DIBS_TEST_ENGINE", string(SQLite), string(Postgres))),
		Network: choice("DIBS_TEST_TRANSPORT", "embedded", "network") == "network",
	}
}
