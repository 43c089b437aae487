package cli_test

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/dibstest"
)

func TestUILetsInOnlyTheHolderOfItsLinkAndServesNoAPI(t *testing.T) {
	t.Parallel()
	shell := clitest.Shell{Env: dibstest.LocalFile.New(t, dibstest.Node("gpu-01", "H100", 8)).Env()}
	running := shell.Start(t, "ui", "--listen", "127.0.0.1:0")
	link, err := url.Parse(running.Line())
	if err != nil {
		t.Fatal(err)
	}
	jar, _ := cookiejar.New(nil) // it never fails
	browser := http.Client{Jar: jar}
	for _, step := range []struct {
		path   string
		status int
	}{{"/", 401}, {"/ui/fleet?key=GUESS", 401}, {link.RequestURI(), 200}, {"/ui/events", 200}, {"/v1/capacity", 404}} {
		response, err := browser.Get("http://" + link.Host + step.path)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != step.status {
			t.Errorf("%s is %d, want %d", step.path, response.StatusCode, step.status)
		}
	}
	shell.Run(t, "ui", "--listen", link.Host).Expect(t, 1, "Cannot listen", "--listen")
	browser.CloseIdleConnections()
	running.Interrupt().Expect(t, 0, "Open this link")
	if tokens := shell.Must(t, "token", "list", "--json"); tokens != "[]\n" {
		t.Errorf("it made the tokens %s", tokens)
	}
}

func TestUIMakesNoDatabaseAndStaysOnThisMachine(t *testing.T) {
	t.Parallel()
	missing := filepath.Join(t.TempDir(), "dibs.db")
	clitest.Shell{}.Run(t, "ui", "--database", missing, "--listen", "127.0.0.1:0").Expect(t, 1, "dibs.db")
	if _, err := os.Stat(missing); err == nil {
		t.Error("it made a database")
	}
	clitest.Shell{}.Run(t, "ui", "--database", missing, "--listen", ":0").Expect(t, 1, "ssh -L", "dibs serve")
}

func TestUIWithAnEndpointPointsAtItsDashboard(t *testing.T) {
	t.Parallel()
	fleet := dibstest.Mode{Engine: dibstest.SQLite, Network: true}.New(t)
	got := clitest.Decode[map[string]string](t, clitest.Shell{Env: fleet.Env()}.Must(t, "ui", "--json"))
	if want := fleet.Settings.Endpoint + "/ui/"; got["url"] != want {
		t.Errorf("got %v, want %s", got, want)
	}
	clitest.Shell{Env: fleet.Env()}.Run(t, "ui", "--listen", "127.0.0.1:0").Expect(t, 1, "--listen", "--database")
}
