package webhook_test

import (
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/webhooktest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/webhook"
)

// noon is when every test begins.
var noon = time.Date(2030, time.March, 4, 12, 0, 0, 0, time.UTC)

// lab is a fleet on a stopped clock, which no server serves. A test steps a dispatcher by hand.
type lab struct {
	*dibstest.Fleet
	t          *testing.T
	db         *store.Store
	dispatcher *webhook.Dispatcher
	receiver   *webhooktest.Receiver
	// log may be read only while no post is under way.
	log *strings.Builder
}

func newLab(t *testing.T) *lab {
	t.Helper()
	l := openLab(t, dibstest.Chosen(t).Engine.Database(t))
	dibstest.Create(l.Fleet, dibstest.Server())
	dibstest.Create(l.Fleet, dibstest.Node("gpu-01", "H100", 8))
	return l
}

func openLab(t *testing.T, database string) *lab {
	t.Helper()
	l := &lab{Fleet: dibstest.Mode{}.Open(t, database), t: t, receiver: webhooktest.New(t), log: &strings.Builder{}}
	l.Clock.Set(noon)
	db, err := store.Open(t.Context(), database, store.Options{Now: l.Clock.Now})
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	l.db = db
	l.dispatcher = l.newDispatcher()
	return l
}

// newDispatcher stands for another server.
func (l *lab) newDispatcher() *webhook.Dispatcher {
	d := webhook.NewDispatcher(l.db, slog.New(slog.NewTextHandler(l.log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	l.t.Cleanup(d.Wait)
	return d
}

// subscribe creates the webhook "chat".
func (l *lab) subscribe(events ...string) api.Webhook {
	return dibstest.Create(l.Fleet, l.receiver.Webhook("chat", events...))
}

func (l *lab) send() { l.sendBy(l.dispatcher) }

func (l *lab) sendBy(d *webhook.Dispatcher) {
	l.t.Helper()
	must(l.t, d.Step(l.t.Context()))
	d.Wait()
}

// sendAfter lets time pass first.
func (l *lab) sendAfter(pause time.Duration) {
	l.t.Helper()
	l.Clock.Advance(pause)
	l.send()
}

func (l *lab) reserve(names ...string) {
	for _, name := range names {
		l.MustReserve("H100:1", dibstest.Named(name))
	}
}

func (l *lab) delivery() api.Delivery { return *dibstest.Find[api.Webhook](l.Fleet, "chat").Delivery }

// expect checks all that the receiver has accepted. Each message is given as its type and its object's name.
func (l *lab) expect(want ...string) {
	l.t.Helper()
	var got []string
	for _, message := range l.receiver.Accepted() {
		got = append(got, strings.TrimSpace(message.Type+" "+message.Data.Name))
	}
	if !slices.Equal(got, want) {
		l.t.Fatalf("the receiver has accepted %q, want %q\n%s", got, want, l.log)
	}
}

func (l *lab) expectAttempts(want int) {
	l.t.Helper()
	if got := len(l.receiver.Attempted()); got != want {
		l.t.Fatalf("the receiver has seen %d attempts, want %d\n%s", got, want, l.log)
	}
}

func (l *lab) expectStatus(want api.DeliveryStatus, phrase string) {
	l.t.Helper()
	if got := l.delivery(); got.Status != want || !strings.Contains(got.Warning, phrase) {
		l.t.Fatalf("the delivery is %+v, want the status %s and a warning with %q", got, want, phrase)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectHidden(t *testing.T, where, text string, secrets ...string) {
	t.Helper()
	for _, secret := range append(secrets, "hidden-path", "hidden-query") {
		if strings.Contains(text, secret) {
			t.Errorf("%s shows %q:\n%s", where, secret, text)
		}
	}
}
