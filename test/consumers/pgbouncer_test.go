//go:build consumers

package consumers_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/pgtest"
)

// startPgBouncer puts PgBouncer in front of a PostgreSQL, and returns the URL that reaches the database through it.
func startPgBouncer(t *testing.T, server *pgtest.Server, settings string) string {
	t.Helper()
	need(t, "pgbouncer")
	address, err := pgtest.FreeAddress()
	check(t, err)
	host, port, _ := net.SplitHostPort(address)
	serverHost, serverPort, _ := net.SplitHostPort(server.Address)
	config := filepath.Join(t.TempDir(), "pgbouncer.ini")
	check(t, os.WriteFile(config, fmt.Appendf(nil, pgBouncerConfig,
		serverHost, serverPort, server.Password, host, port, settings), 0o600))

	args := []string{config}
	if os.Geteuid() == 0 { // PgBouncer refuses to run as root
		args = append(args, "--user=nobody")
	}
	cmd := exec.CommandContext(t.Context(), "pgbouncer", args...)
	log, err := cmd.StderrPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test kills it

	var said strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); {
		said.WriteString(lines.Text() + "\n")
		if strings.Contains(lines.Text(), "process up") {
			go io.Copy(io.Discard, log) //nolint:errcheck // it only keeps the pipe from filling
			return strings.Replace(server.URL(), server.Address, address, 1)
		}
	}
	t.Fatalf("PgBouncer did not start:\n%s", &said)
	return ""
}

const pgBouncerConfig = `
[databases]
postgres = host=%s port=%s user=dibs password=%s

[pgbouncer]
listen_addr = %s
listen_port = %s
unix_socket_dir =
auth_type = any
%s
`

// fleetAt is a workspace that keeps one resource type in the database at a URL.
func fleetAt(t *testing.T, url string) *acctest.Workspace {
	t.Helper()
	fleet := acctest.Of(t, dibstest.LocalFile.New(t))
	w := fleet.Workspace(`resource "dibs_resource_type" "server" { name = "server" }`)
	w.Env["DIBS_DATABASE"] = url
	return w
}

func TestTwoFleetsKeepTheirOwnSchemasThroughPgBouncer(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	for i, settings := range []string{"", "ignore_startup_parameters = search_path"} {
		pooled := startPgBouncer(t, server, "pool_mode = session\n"+settings)
		for _, schema := range []string{fmt.Sprint("vision", i), fmt.Sprint("speech", i)} {
			pgtest.Exec(t, server.URL(), "CREATE SCHEMA "+schema)
			// If two fleets shared a schema, the second would find that the type's name is taken.
			w := fleetAt(t, pooled+"&search_path="+schema)
			w.Apply()
			w.ExpectNoChanges()

			w.Env["DIBS_DATABASE"] = server.URL() + "&search_path=" + schema
			w.ExpectNoChanges()
		}
	}
}

func TestWhatPgBouncerCannotDoIsExplainedAndNotRetried(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	pgtest.Exec(t, server.URL(), "CREATE SCHEMA vision")
	for _, c := range []struct{ settings, query, says string }{
		{"pool_mode = session", "&work_mem=8MB", "unsupported startup parameter: work_mem"},
		{"pool_mode = session", "&search_path=missing", "No schema in the search path"},
		{"ignore_startup_parameters = options", "&options=-csearch_path%3Dvision", "Write search_path=NAME"},
		{"pool_mode = transaction\ndefault_pool_size = 1", "&search_path=vision", "pool_mode = session"},
		{
			"pool_mode = transaction\nserver_reset_query_always = 1", "&search_path=vision",
			"pool_mode = session",
		},
	} {
		url := startPgBouncer(t, server, c.settings) + c.query
		// Sessions that share one server connection collide only from the second on.
		err := openAndClose(t, url)
		if err == nil {
			err = openAndClose(t, url)
		}
		// Clients retry only the code api.Unavailable.
		dibstest.ExpectError(t, err, api.WrongDatabase, c.says)
	}
	pgtest.Exec(t, server.URL(), `DO $$ BEGIN
		ASSERT NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'public'), 'dibs made tables in public';
	END $$`)
}

func openAndClose(t *testing.T, url string) error {
	t.Helper()
	opened, err := store.Open(t.Context(), url, store.Options{})
	if err != nil {
		return err
	}
	return opened.Close()
}
