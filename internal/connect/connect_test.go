package connect_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/server"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestGivenSettingsWinOverTheEnvironment(t *testing.T) {
	served := map[string]string{
		connect.EnvEndpoint: "https://env",
		connect.EnvToken:    "env",
		connect.EnvCAFile:   "env.pem",
		connect.EnvProject:  "env",
	}
	local := map[string]string{connect.EnvDatabase: "env.db", connect.EnvToken: "env"}
	for _, c := range []struct {
		env         map[string]string
		given, want connect.Settings
	}{
		{
			served,
			connect.Settings{},
			connect.Settings{Endpoint: "https://env", Token: "env", CAFile: "env.pem", Project: "env"},
		},
		{
			served,
			connect.Settings{Token: "own", CAFile: "own.pem", Project: "own"},
			connect.Settings{Endpoint: "https://env", Token: "own", CAFile: "own.pem", Project: "own"},
		},
		{served, connect.Settings{Database: "own.db"}, connect.Settings{Database: "own.db", Project: "env"}},
		{local, connect.Settings{}, connect.Settings{Database: "env.db"}},
		{local, connect.Settings{Endpoint: "https://own"}, connect.Settings{Endpoint: "https://own", Token: "env"}},
	} {
		if got := c.given.Or(func(name string) string { return c.env[name] }); got != c.want {
			t.Errorf("%+v in %v: got %+v, want %+v", c.given, c.env, got, c.want)
		}
	}
}

func TestFaultySettingsAreRefusedWithoutShowingSecrets(t *testing.T) {
	const endpoint = "https://127.0.0.1:1"
	_, keyFile := dibstest.Certificate(t)
	for _, c := range []struct {
		settings connect.Settings
		phrase   string
	}{
		{connect.Settings{Endpoint: endpoint, Database: "dibs.db"}, "not both"},
		{connect.Settings{Token: "hunter2"}, "DIBS_ENDPOINT"},
		{connect.Settings{Database: "dibs.db", Token: "hunter2"}, "token: A database is opened with no server"},
		{connect.Settings{Database: "dibs.db", CAFile: "ca.pem"}, "ca_file: A database is opened with no server"},
		{connect.Settings{Endpoint: "127.0.0.1:7419"}, "such as https://"},
		{connect.Settings{Endpoint: "postgres://me:hunter2@127.0.0.1/dibs"}, "belongs in database"},
		{connect.Settings{Endpoint: "https://me:hunter2@127.0.0.1"}, "as token"},
		{connect.Settings{Endpoint: endpoint + "?token=hunter2"}, "as token"},
		{connect.Settings{Endpoint: endpoint + "/v1/"}, "Remove /v1"},
		{connect.Settings{Endpoint: endpoint, Token: "Bearer hunter2"}, "one word"},
		{connect.Settings{Endpoint: endpoint, CAFile: "missing.pem"}, "missing.pem"},
		{connect.Settings{Endpoint: endpoint, CAFile: keyFile}, "holds no certificate"},
	} {
		_, err := connect.Open(c.settings, connect.Hooks{})
		dibstest.ExpectError(t, err, api.Invalid, c.phrase)
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q shows the secret", err)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type openFunc func(connect.Settings, connect.Hooks) (*connect.Connection, error)

// try makes one call with the settings.
func try(t *testing.T, open openFunc, settings connect.Settings) error {
	t.Helper()
	connection, err := open(settings, connect.Hooks{})
	must(t, err)
	defer func() { must(t, connection.Close()) }()
	_, err = connection.Client.Capacity(t.Context(), nil)
	return err
}

func TestAServerIsTrustedOnlyThroughItsCertificate(t *testing.T) {
	certFile, keyFile := dibstest.Certificate(t)
	otherCert, _ := dibstest.Certificate(t)
	config := server.Config{Database: dibstest.SQLite.Database(t), TLSCert: certFile, TLSKey: keyFile}
	running, err := server.Start(t.Context(), config)
	must(t, err)
	defer running.Close()
	pem, err := os.ReadFile(certFile)
	must(t, err)
	fromNotepad := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(fromNotepad, []byte("\ufeff"+strings.ReplaceAll(string(pem), "\n", "\r\n")), 0o600))

	must(t, try(t, connect.Open, connect.Settings{Endpoint: running.URL, Token: running.FirstToken, CAFile: certFile}))
	pasted := connect.Settings{Endpoint: running.URL + "/", Token: running.FirstToken + "\r\n", CAFile: fromNotepad}
	must(t, try(t, connect.Open, pasted))
	for _, caFile := range []string{"", otherCert} {
		err := try(t, connect.Open, connect.Settings{Endpoint: running.URL, Token: running.FirstToken, CAFile: caFile})
		if err == nil || !strings.Contains(err.Error(), "set the CA file (DIBS_CA_FILE)") {
			t.Errorf("with the CA file %q, got %v", caFile, err)
		}
	}
}

func TestHTTPSToAPlainServerSaysSo(t *testing.T) {
	settings := dibstest.Mode{Engine: dibstest.SQLite, Network: true}.New(t).Settings
	settings.Endpoint = strings.Replace(settings.Endpoint, "http:", "https:", 1)
	if err := try(t, connect.Open, settings); err == nil || !strings.Contains(err.Error(), "does not speak TLS") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyOpenCreatesTheDefaultDatabase(t *testing.T) {
	t.Chdir(t.TempDir())
	err := try(t, connect.OpenExisting, connect.Settings{})
	dibstest.ExpectError(t, err, api.WrongDatabase, "dibs.db")
	if !slices.Contains(api.ErrorOf(err).Hints, api.Hint{ID: api.HintUseOtherDatabase}) {
		t.Errorf("got the hints %v", api.ErrorOf(err).Hints)
	}
	if _, err := os.Stat("dibs.db"); err == nil {
		t.Error("OpenExisting made a database")
	}
	must(t, try(t, connect.Open, connect.Settings{}))
	must(t, try(t, connect.OpenExisting, connect.Settings{Database: "dibs.db"}))
}
