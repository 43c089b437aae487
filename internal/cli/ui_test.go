package cli_test

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestUILetsInOnlyTheHolderOfItsLinkAndServesNoAPI(t *testing.T) {
	t.Parallel()
	shell := clitest.Shell{Env: dibstest.LocalFile.New(t, dibstest.Node("gpu-01", "H100", 8)).Env()}
	running := shell.Start(t, "ui", "--listen", "127.0.0.1:0")
	link, err := url.Parse(running.Line())
	if err != nil {
		t.Fatal(err)
	}
	browser, site := newBrowser(t), "http://"+link.Host
	browser.expect(site, http.StatusUnauthorized)
	browser.expect(site+"/ui/fleet?key=GUESS", http.StatusUnauthorized)
	browser.expect(link.String(), http.StatusOK)
	browser.expect(site+"/ui/events", http.StatusOK)
	browser.expect(site+"/v1/capacity", http.StatusNotFound)
	shell.Run(t, "ui", "--listen", link.Host).Expect(t, 1, "Cannot listen", "--listen")
	running.Interrupt().Expect(t, 0, "Open this link")
	if tokens := shell.Must(t, "token", "list", "--json"); tokens != "[]\n" {
		t.Errorf("it made the tokens %s", tokens)
	}
}

func TestTwoUIsOnOneDatabaseDoNotSignEachOtherOut(t *testing.T) {
	t.Parallel()
	shell := clitest.Shell{Env: dibstest.LocalFile.New(t, dibstest.Node("gpu-01", "H100", 8)).Env()}
	first := shell.Start(t, "ui", "--listen", "127.0.0.1:0").Line()
	second := shell.Start(t, "ui", "--listen", "127.0.0.1:0").Line()
	firstAgain, _, _ := strings.Cut(first, "?")
	browser := newBrowser(t)
	for _, link := range []string{first, second, firstAgain} {
		browser.expect(link, http.StatusOK)
	}
}

// browser keeps cookies.
type browser struct {
	t *testing.T
	http.Client
}

func newBrowser(t *testing.T) *browser {
	jar, _ := cookiejar.New(nil) // it never fails
	return &browser{t, http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}}
}

func (b *browser) expect(link string, status int) {
	b.t.Helper()
	response, err := b.Get(link)
	if err != nil {
		b.t.Fatal(err)
	}
	if response.Body.Close(); response.StatusCode != status {
		b.t.Errorf("%s is %d, want %d", link, response.StatusCode, status)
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
