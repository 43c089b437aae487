// Package webhooktest is a receiver of webhooks on loopback. It verifies each message with the library of the
// Standard Webhooks specification.
package webhooktest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Path follows the host in a receiver's URL. Like that of a chat tool, it must appear in no log and no error.
const Path = "/hooks/hidden-path?token=hidden-query"

// Message is one post.
type Message struct {
	ID        string    `json:"-"`
	Body      []byte    `json:"-"`
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Text      string    `json:"text"`
	Data      Data      `json:"data"`
}

// Data has the fields of the data of every type of message.
type Data struct {
	api.Event
	FirstRevision int64    `json:"first_revision"`
	Omitted       []string `json:"omitted"`
}

// Answer gives the status of the reply to a message, whose headers it may set.
type Answer func(Message, http.Header) int

// Receiver records what it is sent. It answers a wrong signature with 401, and by default all else with 204.
type Receiver struct {
	URL string

	mutex               sync.Mutex
	secret              string
	answer              Answer
	attempted, accepted []Message
	// changed is closed and replaced at each attempt.
	changed chan struct{}
}

// New starts a receiver with a secret of its own, which lasts as long as the test.
func New(t testing.TB) *Receiver {
	t.Helper()
	r := &Receiver{secret: api.NewWebhookSecret(), changed: make(chan struct{})}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.URL = server.URL + Path
	return r
}

// Webhook is one that posts to the receiver, with its secret.
func (r *Receiver) Webhook(name string, events ...string) api.Webhook {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return api.Webhook{Name: name, URL: new(r.URL), Secret: new(r.secret), Events: events}
}

// SetSecret changes the secret with which messages are verified.
func (r *Receiver) SetSecret(secret string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.secret = secret
}

// AnswerBy changes how the receiver answers. The function may block.
func (r *Receiver) AnswerBy(answer Answer) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.answer = answer
}

// AnswerWith gives every later message one status.
func (r *Receiver) AnswerWith(status int) {
	r.AnswerBy(func(Message, http.Header) int { return status })
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mutex.Lock()
	secret, answer := r.secret, r.answer
	r.mutex.Unlock()

	message := Message{ID: request.Header.Get(standardwebhooks.HeaderWebhookID)}
	message.Body, _ = io.ReadAll(request.Body) // A body that was cut off has the wrong signature.
	verifier, err := standardwebhooks.NewWebhook(secret)
	status := http.StatusNoContent
	switch {
	case err != nil || verifier.Verify(message.Body, request.Header) != nil:
		status = http.StatusUnauthorized
	case request.RequestURI != Path || json.Unmarshal(message.Body, &message) != nil:
		status = http.StatusBadRequest
	case answer != nil:
		status = answer(message, w.Header())
	}
	r.record(message, status)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, "This reply repeats "+Path)
}

func (r *Receiver) record(message Message, status int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.attempted = append(r.attempted, message)
	if status < http.StatusMultipleChoices {
		r.accepted = append(r.accepted, message)
	}
	close(r.changed)
	r.changed = make(chan struct{})
}

// Attempted lists every message that has been answered.
func (r *Receiver) Attempted() []Message {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clone(r.attempted)
}

// Accepted lists the messages that have been answered with a success.
func (r *Receiver) Accepted() []Message {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clone(r.accepted)
}

// Await waits until a wanted message has been accepted, and returns the first such.
func (r *Receiver) Await(t testing.TB, wanted func(Message) bool) Message {
	t.Helper()
	giveUp := time.After(2 * time.Minute)
	for {
		r.mutex.Lock()
		accepted, changed := r.accepted, r.changed
		r.mutex.Unlock()
		if i := slices.IndexFunc(accepted, wanted); i >= 0 {
			return accepted[i]
		}
		select {
		case <-changed:
		case <-giveUp:
			t.Fatalf("the wanted message is not among the %d that came", len(accepted))
		}
	}
}
