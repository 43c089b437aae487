package resources_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// waitingWorkspace has a reservation of all eight cards that waits for two hours, and shows the provider's log.
func waitingWorkspace(fleet *acctest.Fleet) *acctest.Workspace {
	w := fleet.Workspace(strings.Replace(reservation("gpu = 8"), `"0s"`, `"2h"`, 1))
	w.Env["TF_LOG_PROVIDER"] = "info"
	return w
}

func TestTheLogAndAnInterruptedWaitGiveTheExpectedStart(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	start := spell.Time(fleet.MustReserve("H100:8", dibstest.TTL("1h")).ExpiresAt)
	apply := waitingWorkspace(fleet).Start("apply", "-auto-approve")
	apply.Await("Waiting in the queue")
	apply.Interrupt()
	output, _ := apply.Wait()
	expectSays(t, output, "Waiting in the queue", "expected_start="+start,
		"Error", "The wait was interrupted", "number 1 in the queue, and was expected to start at "+start)
}

func TestAnOutageDuringAWaitIsLoggedAndRiddenOut(t *testing.T) {
	t.Parallel()
	served := dibstest.Mode{Engine: dibstest.SQLite, Network: true}.New(t, dibstest.Node("gpu-01", "H100", 8))
	served.MustReserve("H100:8", dibstest.Named("holder"))
	var down atomic.Bool
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(served.Settings.Endpoint))(t))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	w := waitingWorkspace(acctest.Of(t, served))
	w.Env[connect.EnvEndpoint] = proxy.URL

	apply := w.Start("apply", "-auto-approve")
	apply.Await("Waiting in the queue")
	down.Store(true)
	proxy.CloseClientConnections()
	apply.Await("Cannot reach dibs, and still waiting")
	down.Store(false)
	dibstest.Delete[api.Reservation](served, "holder")
	if output, err := apply.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	expectEqual(t, "status", dibstest.Find[api.Reservation](served, "r").Status, api.Active)
}

func TestAPlanWarnsOnceOfAClockThatIsAhead(t *testing.T) {
	t.Parallel()
	fleet := acctest.Of(t, dibstest.LocalFile.New(t, dibstest.Node("gpu-01", "H100", 8)))
	w := fleet.Workspace(reservation("gpu = 1") + group("[{}]", ""))
	warnings := func(output string) int { return strings.Count(output, `"summary":"The ledger's clock is ahead"`) }
	expectEqual(t, "warnings on time", warnings(w.Apply("-json")), 0)

	// A write moves the database's clock, and the provider's process stays on the real one.
	fleet.Clock.Advance(365 * 24 * time.Hour)
	dibstest.Create(fleet.Fleet, api.Project{Name: "any"})
	unchanged := w.Run("plan", "-json", "-detailed-exitcode")
	expectEqual(t, "warnings with no change", warnings(unchanged), 1)
	expectSays(t, unchanged, "ahead of the real one", "dibs clock reset")

	w.Write("main.tf", reservation("gpu = 2")+group("[{}, {}]", ""))
	expectEqual(t, "warnings with no refresh", warnings(w.Run("plan", "-json", "-refresh=false")), 1)
}
