package service_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/pgtest"
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runSQL changes a fleet's database behind its back.
func runSQL(t *testing.T, fleet *dibstest.Fleet, statements string) {
	t.Helper()
	if fleet.Mode.Engine == dibstest.Postgres {
		pgtest.Exec(t, fleet.Database, statements)
		return
	}
	db, err := sql.Open("sqlite", fleet.Database)
	succeed(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), statements)
	succeed(t, err)
}

func expectH100sHeld(t *testing.T, fleet *dibstest.Fleet, want float64) {
	t.Helper()
	if got := fleet.Held("H100"); got != want {
		t.Fatalf("%v cards are held, want %v", got, want)
	}
}

func TestFailedCommitDiscardsTheChangeInMemory(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, dibstest.Node("gpu-01", "H100", 8))
	fleet.MustReserve("H100:4")
	runSQL(t, fleet, "CREATE UNIQUE INDEX no_second_claim ON events (kind)")
	_, err := fleet.Reserve("H100:4")
	dibstest.ExpectError(t, err, api.Internal)
	runSQL(t, fleet, "DROP INDEX no_second_claim")

	expectH100sHeld(t, fleet, 4)
	fleet.MustReserve("H100:4")
}

func TestProcessThatIsBehindThePrunedEventsStillSeesEveryHold(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, dibstest.Node("gpu-01", "H100", 8))
	idle := fleet.Connect(connect.Hooks{})
	_, err := idle.Capacity(t.Context(), nil)
	succeed(t, err)

	held := fleet.MustReserve("H100:8")
	fleet.Clock.Advance(store.Retention + time.Hour)
	for i := range 64 {
		dibstest.Create(fleet, api.Project{Name: fmt.Sprint("p", i)})
	}
	for event, err := range fleet.Client.Events(t.Context(), api.EventQuery{Object: held.ID}) {
		t.Fatalf("an event past its retention was kept: %v, %v", event, err)
	}
	_, err = client.Create(t.Context(), idle, dibstest.GPUs("H100:1"))
	dibstest.ExpectError(t, err, api.Busy)
}

func TestRunningProcessFollowsADatabaseThatIsRestoredUnderIt(t *testing.T) {
	t.Parallel()
	// The running process has made two writes that the backup lacks.
	cases := map[string]int{"to an earlier revision": 1, "to the same revision": 2, "to a later revision": 3}
	for name, writesSince := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			running := dibstest.Mode{Engine: dibstest.Postgres}.New(t, dibstest.Node("gpu-01", "H100", 8))
			running.Clock.Set(time.Now())
			var backup bytes.Buffer
			_, err := store.Backup(t.Context(), running.Database, &backup)
			succeed(t, err)
			running.MustReserve("H100:2")
			running.MustReserve("H100:4")

			runSQL(t, running, `DO $$ DECLARE s text := current_schema();
				BEGIN EXECUTE format('DROP SCHEMA %I CASCADE; CREATE SCHEMA %1$I', s); END $$`)
			_, err = store.Restore(t.Context(), running.Database, bytes.NewReader(backup.Bytes()))
			succeed(t, err)
			other := running.Connect(connect.Hooks{})
			for range writesSince {
				_, err := client.Create(t.Context(), other, dibstest.GPUs("H100:1"))
				succeed(t, err)
			}
			expectH100sHeld(t, running, float64(writesSince))
		})
	}
}

func TestCommitWhoseAnswerIsLostHappensOnce(t *testing.T) {
	t.Parallel()
	var armed atomic.Bool
	proxy := losingCommits(t, pgtest.Database(t), &armed)
	fleet := dibstest.Mode{Engine: dibstest.Postgres}.Open(t, proxy, dibstest.Node("gpu-01", "H100", 8))
	armed.Store(true)
	granted := fleet.MustReserve("H100:1")
	if armed.Load() {
		t.Fatal("no answer was lost")
	}
	if all := dibstest.All[api.Reservation](fleet); len(all) != 1 || all[0].ID != granted.ID {
		t.Errorf("got %d reservations, want only the one that was granted", len(all))
	}
	expectH100sHeld(t, fleet, 1)
}

// losingCommits is the URL of a proxy to PostgreSQL. Once armed, it cuts the
// connection in place of passing on the next answer to a commit.
func losingCommits(t *testing.T, database string, armed *atomic.Bool) string {
	address, err := url.Parse(database)
	succeed(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	succeed(t, err)
	t.Cleanup(func() { listener.Close() })
	go func(postgres string) {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go relay(near, postgres, func(answer []byte) bool {
				return bytes.Contains(answer, []byte("COMMIT\x00")) && armed.Swap(false)
			})
		}
	}(address.Host)
	address.Host = listener.Addr().String()
	return address.String()
}

func relay(near net.Conn, address string, cutAt func([]byte) bool) {
	defer near.Close()
	far, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer far.Close()
	go func() { _, _ = io.Copy(far, near); far.Close() }()
	for buffer := make([]byte, 1<<16); ; {
		n, err := far.Read(buffer)
		if err != nil || cutAt(buffer[:n]) {
			return
		}
		_, _ = near.Write(buffer[:n])
	}
}
