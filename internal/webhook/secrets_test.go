package webhook_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/server"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/webhooktest"
)

// ask sends a request to the API with a token, and returns the reply's body.
func (l *lab) ask(token, method, path, body string) string {
	handler := server.New(service.New(l.db), server.Options{AdminToken: "admin"})
	request := httptest.NewRequestWithContext(l.t.Context(), method, path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(api.HeaderIdempotencyKey, "the same key")
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, request)
	return reply.Body.String()
}

func TestTheSecretIsShownOnceAndTheURLOnlyOnTheWebhookItself(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	body := fmt.Sprintf(`{"name": "chat", "url": %q, "events": ["*"]}`, l.receiver.URL)
	var created api.Webhook
	must(t, json.Unmarshal([]byte(l.ask("admin", http.MethodPost, "/v1/webhooks", body)), &created))
	l.receiver.SetSecret(*created.Secret)
	dibstest.Edit(l.Fleet, "chat", func(w *api.Webhook) { w.URL, w.Project = nil, new(api.DefaultProject) })
	l.send()
	l.expect("webhook.updated chat")

	const newKey = "bmV3IGtleSBvZiB0d2VudHktZm91ciBi"
	dibstest.Edit(l.Fleet, "chat", func(w *api.Webhook) { w.Secret = new("whsec_" + newKey) })
	l.send()
	l.expectStatus(api.DeliveryFailing, "401")

	keys := []string{strings.TrimPrefix(*created.Secret, "whsec_"), newKey}
	for _, reply := range []string{
		l.ask("admin", http.MethodPost, "/v1/webhooks", body),
		l.ask("admin", http.MethodGet, "/v1/webhooks", ""),
		l.ask("admin", http.MethodGet, "/v1/webhooks/"+created.ID, ""),
	} {
		if !strings.Contains(reply, "hidden-path") || strings.Contains(reply, "secret") {
			t.Errorf("a reply must have the URL and no secret: %s", reply)
		}
	}
	for path, shows := range map[string]string{
		"/v1/events": `"kind":"webhook"`, "/v1/fleet": `"name":"chat"`, "/v1/status": "401",
		"/metrics": `dibs_webhooks{status="failing"} 1`,
	} {
		reply := l.ask("admin", http.MethodGet, path, "")
		expectHidden(t, path, reply, keys...)
		if !strings.Contains(reply, shows) {
			t.Errorf("%s does not show %s: %s", path, shows, reply)
		}
	}
	expectHidden(t, "the log", l.log.String(), keys...)
	expectHidden(t, "a message", string(l.receiver.Accepted()[0].Body), keys...)
}

func TestOnlyAdministratorsLearnOfAWebhook(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	webhook := l.receiver.Webhook("skunkworks")
	webhook.Project = new(api.DefaultProject)
	dibstest.Create(l.Fleet, webhook)
	for _, token := range []api.Token{
		{Name: "board", Role: api.Viewer}, {Name: "ci", Role: api.Member, Project: new(api.DefaultProject)},
	} {
		secret := dibstest.Create(l.Fleet, token).Secret
		for _, path := range []string{"/v1/events", "/v1/events?kind=webhook", "/v1/fleet", "/v1/status", "/metrics"} {
			expectHidden(t, path, l.ask(secret, http.MethodGet, path, ""), "skunkworks")
		}
	}
}

func TestAFailureWithoutAReplyQuotesNothingOfTheURL(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(connection, r.RequestURI+"\r\n\r\n")
			_ = connection.Close()
		}
	}))
	defer echo.Close()

	for host, phrase := range map[string]string{untrusted.URL: "certificate", echo.URL: "protocol"} {
		webhook := dibstest.Create(l.Fleet, api.Webhook{Name: phrase, URL: new(host + webhooktest.Path)})
		result, err := l.Client.TestWebhook(t.Context(), webhook.ID)
		must(t, err)
		expectHidden(t, "the error", result.Error)
		if result.Delivered || !strings.Contains(result.Error, phrase) {
			t.Errorf("got %+v, want an error with %q", result, phrase)
		}
	}
}

func TestABadWebhookIsRefusedOnItsFieldAndNotQuoted(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	const path = webhooktest.Path
	for phrase, edit := range map[string]func(*api.Webhook){
		"url: A new webhook needs a URL":  func(w *api.Webhook) { w.URL = nil },
		"url: The URL must start with":    func(w *api.Webhook) { w.URL = new("localhost" + path) },
		"url: The URL has no host":        func(w *api.Webhook) { w.URL = new("https://" + path) },
		"url: The URL cannot be read":     func(w *api.Webhook) { w.URL = new("https://localhost:x" + path) },
		"url: The port of the URL":        func(w *api.Webhook) { w.URL = new("https://localhost:70000" + path) },
		"url: The URL has a space":        func(w *api.Webhook) { *w.URL += "\n" },
		"secret: The secret does not":     func(w *api.Webhook) { w.Secret = new("hidden-path") },
		"secret: What follows whsec_":     func(w *api.Webhook) { w.Secret = new("whsec_hidden-path") },
		"secret: The secret encodes 3":    func(w *api.Webhook) { w.Secret = new("whsec_YWJj") },
		"events: With an empty list":      func(w *api.Webhook) { w.Events = []string{} },
		`Did you mean "expiring"`:         func(w *api.Webhook) { w.Events = []string{"expirng"} },
		`events[1]: There is no event`:    func(w *api.Webhook) { w.Events = []string{"*", "project.expired"} },
		`events[0]: "claim" is not a`:     func(w *api.Webhook) { w.Events = []string{"claim.created"} },
		`project: There is no project "x`: func(w *api.Webhook) { w.Project = new("x") },
	} {
		webhook := l.receiver.Webhook("chat")
		edit(&webhook)
		_, err := client.Create(t.Context(), l.Client, webhook)
		dibstest.ExpectError(t, err, api.Invalid, phrase)
		expectHidden(t, "the error", err.Error())
	}
	if rows, err := l.db.Webhooks(t.Context()); err != nil || len(rows) > 0 {
		t.Errorf("%d refused webhooks were stored (%v)", len(rows), err)
	}
}
