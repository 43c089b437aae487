package server_test

import (
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/server"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

const adminSecret = "the-administrators-secret"

// site is a server on loopback, reached with bare HTTP.
type site struct {
	*server.Server
	t      *testing.T
	config server.Config
	clock  *dibstest.Clock
	log    *logBuffer
	admin  caller
}

// newSite serves an empty database, with the config as each edit leaves it.
func newSite(t *testing.T, edits ...func(*server.Config)) *site {
	t.Helper()
	s := &site{t: t, clock: &dibstest.Clock{}, log: &logBuffer{}}
	s.config = server.Config{
		Database: dibstest.Chosen(t).Engine.Database(t), AdminToken: adminSecret, Now: s.clock.Now,
		Log: slog.New(slog.NewJSONHandler(s.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	for _, edit := range edits {
		edit(&s.config)
	}
	return s.another()
}

func on(t *testing.T, engine dibstest.Engine) func(*server.Config) {
	return func(c *server.Config) { c.Database = engine.Database(t) }
}

// another starts one more server on the site's database.
func (s *site) another() *site {
	s.t.Helper()
	next := *s
	var err error
	if next.Server, err = server.Start(s.t.Context(), s.config); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		if err := next.Close(); err != nil {
			s.t.Error(err)
		}
	})
	next.admin = next.as(adminSecret)
	return &next
}

// withFleet adds the node gpu-01 with eight H100, and the projects ml and rival.
func (s *site) withFleet() *site {
	s.t.Helper()
	create(s.admin, dibstest.Server())
	create(s.admin, dibstest.Node("gpu-01", "H100", 8))
	create(s.admin, api.Project{Name: "ml"})
	create(s.admin, api.Project{Name: "rival"})
	return s
}

func (s *site) as(secret string) caller { return caller{t: s.t, url: s.URL, secret: secret} }

func memberOf(project string) api.Token {
	return api.Token{Name: project + "-ci", Role: api.Member, Project: &project}
}

func (s *site) holderOf(token api.Token) caller {
	s.t.Helper()
	return s.as(create(s.admin, token).Secret)
}

type caller struct {
	t           *testing.T
	url, secret string
	header      http.Header
}

func (c caller) with(name, value string) caller {
	c.header = c.header.Clone()
	if c.header == nil {
		c.header = http.Header{}
	}
	c.header.Set(name, value)
	return c
}

// do sends a body that is nil, text, a reader, or a value to encode.
func (c caller) do(method, path string, body any) answer {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, c.reader(body))
	must(c.t, err)
	request.Header.Set("Content-Type", "application/json")
	if c.secret != "" {
		request.Header.Set("Authorization", "Bearer "+c.secret)
	}
	for name := range c.header {
		request.Header.Set(name, c.header.Get(name))
	}
	response, err := http.DefaultClient.Do(request)
	must(c.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(c.t, err)
	return answer{
		t:      c.t,
		asked:  method + " " + path,
		status: response.StatusCode,
		header: response.Header,
		body:   string(text),
	}
}

func (c caller) reader(body any) io.Reader {
	switch body := body.(type) {
	case nil:
		return nil
	case string:
		return strings.NewReader(body)
	case io.Reader:
		return body
	}
	text, err := json.Marshal(body)
	must(c.t, err)
	return bytes.NewReader(text)
}

func (c caller) get(path string) answer {
	c.t.Helper()
	return c.do(http.MethodGet, path, nil)
}

func (c caller) post(object api.Object) answer {
	c.t.Helper()
	return c.do(http.MethodPost, object.Kind().Route(), object)
}

func create[T api.Object](c caller, object T) T {
	c.t.Helper()
	return decode[T](c.post(object).is(http.StatusCreated))
}

func remove[T api.Object](c caller, object T) answer {
	c.t.Helper()
	return c.do(http.MethodDelete, pathOf(object), nil)
}

func pathOf[T api.Object](object T) string {
	return object.Kind().Route() + "/" + api.MetaOf(&object).ID
}

func list[T any](c caller, path string) api.Page[T] {
	c.t.Helper()
	return decode[api.Page[T]](c.get(path).is(http.StatusOK))
}

type answer struct {
	t           *testing.T
	asked, body string
	status      int
	header      http.Header
}

func (a answer) is(status int) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("%s: got %d %s, want %d", a.asked, a.status, a.body, status)
	}
	return a
}

// fails checks for a whole problem with the code, whose text has each phrase.
func (a answer) fails(code api.Code, phrases ...string) answer {
	a.t.Helper()
	problem := decode[api.Error](a.is(code.Status()))
	if a.header.Get("Content-Type") != "application/problem+json" || a.header.Get(api.HeaderDatabase) == "" ||
		problem.Status != a.status || problem.Title == "" || problem.Detail == "" {
		a.t.Errorf("%s: not a whole problem: %v %s", a.asked, a.header, a.body)
	}
	dibstest.ExpectError(a.t, &problem, code, phrases...)
	return a
}

func (a answer) hides(secrets ...string) answer {
	a.t.Helper()
	for _, secret := range secrets {
		if strings.Contains(a.body, secret) {
			a.t.Errorf("%s shows %q: %s", a.asked, secret, a.body)
		}
	}
	return a
}

func (a answer) shows(phrases ...string) answer {
	a.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(a.body, phrase) {
			a.t.Errorf("%s does not show %q: %s", a.asked, phrase, a.body)
		}
	}
	return a
}

func decode[T any](a answer) T {
	a.t.Helper()
	var value T
	if err := json.Unmarshal([]byte(a.body), &value); err != nil {
		a.t.Fatalf("%s: %v in %s", a.asked, err, a.body)
	}
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
