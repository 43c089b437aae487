// Package pgtest gives tests a real PostgreSQL, started from the installed
// programs on a free loopback port. The server and its files go when the test
// binary does, however that ends.
//
// Where PostgreSQL is not installed a test is skipped or, with
// DIBS_TEST_STRICT=1, fails.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
)

var shared = sync.OnceValues(start)

// Database is the URL of an empty schema on a server that all the tests of a
// binary share.
func Database(t testing.TB) string {
	t.Helper()
	server, err := shared()
	require(t, err)
	return server.Database(t)
}

// Start starts a server for one test alone, which may then crash it.
func Start(t testing.TB) *Server {
	t.Helper()
	server, err := start()
	require(t, err)
	t.Cleanup(server.remove)
	return server
}

// Database is the URL of a new, empty schema.
func (s *Server) Database(t testing.TB) string {
	t.Helper()
	schema := "test_" + strings.ToLower(rand.Text())
	Exec(t, s.URL(), "CREATE SCHEMA "+schema)
	return s.URL() + "&search_path=" + schema
}

// Exec runs statements on the database at a URL.
func Exec(t testing.TB, url, statements string) {
	t.Helper()
	require(t, execute(url, statements))
}

func execute(url, statements string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statements)
	return errors.Join(err, conn.Close(ctx))
}

func require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, errNotInstalled) && os.Getenv("DIBS_TEST_STRICT") != "1" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}
