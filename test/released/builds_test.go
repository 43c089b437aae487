//go:build released

package released

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/release"
)

const driverToken = "the-driver's-admin-token"

// driver is the running program in testdata/driver, which serves the release's API.
type driver struct {
	url     string
	openAPI *openAPI
}

func startDriver(t *testing.T) driver {
	t.Helper()
	source := release.Export(t)
	must(t, os.CopyFS(filepath.Join(source, "driver"), os.DirFS("testdata/driver")))

	// The go command caches a program that it runs, so only the first run of the test links it. The driver ends when
	// its input is closed, which a killed go command would not wait for.
	command := exec.CommandContext(context.WithoutCancel(t.Context()), "go", "run", "./driver", driverToken)
	command.Dir = source
	command.Stderr = os.Stderr
	input, err := command.StdinPipe()
	must(t, err)
	output, err := command.StdoutPipe()
	must(t, err)
	must(t, command.Start())
	t.Cleanup(func() {
		must(t, input.Close())
		must(t, command.Wait())
	})

	url, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		t.Fatalf("The release did not build or start: %v", err)
	}
	d := driver{url: strings.TrimSpace(url)}
	document, err := os.ReadFile(filepath.Join(source, "openapi.json"))
	must(t, err)
	must(t, json.Unmarshal(document, &d.openAPI))
	return d
}

// Ids, secrets and cursors differ between two databases. So a scenario calls an object by an alias, such as ID_7, and
// a caller by the name of its token. It writes lastCursor for the cursor that the last page gave.
const (
	admin      = "admin"
	lastCursor = "LAST_CURSOR"
)

var (
	aliasPattern  = regexp.MustCompile(`ID_\d+`)
	cursorPattern = regexp.MustCompile(`"next_cursor":"([^"]+)"`)
	uuidPattern   = regexp.MustCompile(`-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}`)
)

// build is one version of dibs, with a database of its own.
type build struct {
	t        *testing.T
	url      string
	header   http.Header
	setClock func(time.Time)
	// hasNotices is set for a build whose log has the actions expiring and degraded.
	hasNotices bool

	ids     map[string]string // by alias
	aliases map[string]string // by id
	secrets map[string]string // by caller
	cursor  string
}

func newBuild(t *testing.T, url, adminToken string) *build {
	return &build{
		t:       t,
		url:     url,
		header:  http.Header{},
		ids:     map[string]string{},
		aliases: map[string]string{},
		secrets: map[string]string{admin: adminToken},
	}
}

// databaseFile is the path for a new database. It is in memory where the system has a folder for that, since the
// scenarios otherwise spend a third of their time waiting for the disk.
func databaseFile(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "dibs-test-") //nolint:usetesting // t.TempDir cannot choose its parent
	if err != nil {
		dir = t.TempDir()
	}
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	return filepath.Join(dir, "dibs.db")
}

func releasedBuild(t *testing.T, d driver) *build {
	b := newBuild(t, d.url, driverToken)
	b.header.Set("Test-Database", databaseFile(t))
	b.setClock = func(now time.Time) { b.header.Set("Test-Clock", now.Format(time.RFC3339)) }
	t.Cleanup(b.closeDatabase)
	return b
}

// closeDatabase has the driver close the release's database, until the next request.
func (b *build) closeDatabase() {
	b.send(request{caller: admin, method: http.MethodPost, path: "/close"})
}

// upgradedBuild is this build on a copy of the release's database.
func upgradedBuild(t *testing.T, released *build) *build {
	released.closeDatabase()
	content, err := os.ReadFile(released.header.Get("Test-Database"))
	must(t, err)
	database := databaseFile(t)
	must(t, os.WriteFile(database, content, 0o600))

	b := openBuild(t, dibstest.SQLite, database)
	maps.Copy(b.ids, released.ids)
	maps.Copy(b.aliases, released.aliases)
	for caller, secret := range released.secrets {
		if caller != admin {
			b.secrets[caller] = secret
		}
	}
	return b
}

func currentBuild(t *testing.T) *build {
	if engine := dibstest.Chosen(t).Engine; engine != dibstest.SQLite {
		return openBuild(t, engine, engine.Database(t))
	}
	return openBuild(t, dibstest.SQLite, databaseFile(t))
}

func openBuild(t *testing.T, engine dibstest.Engine, database string) *build {
	fleet := dibstest.Mode{Engine: engine, Network: true}.Open(t, database)
	b := newBuild(t, fleet.Settings.Endpoint, fleet.Settings.Token)
	b.setClock = fleet.Clock.Set
	b.hasNotices = true
	return b
}

// request is what a scenario sends, written with aliases.
type request struct {
	caller, method, path string
	body                 object
	idempotencyKey       string
}

// send makes a request, and returns the status and body as they came.
func (b *build) send(r request) (int, string) {
	withIDs := func(text string) string {
		return aliasPattern.ReplaceAllStringFunc(text, func(alias string) string { return b.ids[alias] })
	}
	var body io.Reader
	if r.body != nil {
		body = strings.NewReader(withIDs(toJSON(r.body)))
	}
	url := b.url + strings.Replace(withIDs(r.path), lastCursor, b.cursor, 1)
	sent, err := http.NewRequestWithContext(context.WithoutCancel(b.t.Context()), r.method, url, body)
	must(b.t, err)
	sent.Header = b.header.Clone()
	sent.Header.Set("Authorization", "Bearer "+b.secrets[r.caller])
	sent.Header.Set("Content-Type", "application/json")
	if r.idempotencyKey != "" {
		sent.Header.Set("Idempotency-Key", r.idempotencyKey)
	}

	response, err := http.DefaultClient.Do(sent)
	must(b.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(b.t, err)
	b.aliases[response.Header.Get("Dibs-Database")] = "DATABASE"
	return response.StatusCode, string(text)
}

// sendAndAlias is send, with aliases for what differs between databases. An object that it creates gets newAlias.
func (b *build) sendAndAlias(r request, newAlias string) (int, string) {
	status, text := b.sendWithoutNotices(r)
	if status == http.StatusCreated || status == http.StatusAccepted {
		var created struct{ ID, Name, Secret string }
		must(b.t, json.Unmarshal([]byte(text), &created))
		if _, known := b.aliases[created.ID]; !known {
			b.aliases[created.ID] = newAlias
			b.ids[newAlias] = created.ID
		}
		if created.Secret != "" {
			b.secrets[created.Name] = created.Secret
			text = strings.Replace(text, created.Secret, "SECRET", 1)
		}
	}
	if match := cursorPattern.FindStringSubmatch(text); match != nil {
		b.cursor = match[1]
		text = strings.Replace(text, match[0], `"next_cursor":"`+lastCursor+`"`, 1)
	}
	return status, b.withAliases(text)
}

// withAliases replaces each known id. The pattern leaves out a UUID's first eight digits, because a pattern that
// starts with a fixed character is many times faster.
func (b *build) withAliases(text string) string {
	var result strings.Builder
	done := 0
	for _, match := range uuidPattern.FindAllStringIndex(text, -1) {
		start, end := max(match[0]-8, done), match[1]
		if alias, known := b.aliases[text[start:end]]; known {
			result.WriteString(text[done:start])
			result.WriteString(alias)
			done = end
		}
	}
	result.WriteString(text[done:])
	return result.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
