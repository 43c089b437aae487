// Package dibstest gives a test a real dibs of its own: the client, the
// handler, the service and a temporary database, with a clock that it controls.
package dibstest

import (
	"crypto/rand"
	"errors"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/server"
)

// Fleet is a database and a client of it.
type Fleet struct {
	Mode Mode
	// Database is the database's location. With no server, it is created by the first call.
	Database string
	// Settings reach the fleet as an administrator.
	Settings connect.Settings
	Client   *client.Client
	Clock    *Clock

	t testing.TB
}

// New makes a fleet in the mode that the environment chooses: see [Chosen].
func New(t testing.TB, instances ...api.ResourceInstance) *Fleet {
	t.Helper()
	return Chosen(t).New(t, instances...)
}

// New makes a fleet that lasts as long as the test. Given any instances, it
// creates them and the type [Server].
func (m Mode) New(t testing.TB, instances ...api.ResourceInstance) *Fleet {
	t.Helper()
	return m.Open(t, m.Engine.Database(t), instances...)
}

// Open is [Mode.New] on a database that the test has chosen.
func (m Mode) Open(t testing.TB, database string, instances ...api.ResourceInstance) *Fleet {
	t.Helper()
	f := &Fleet{Mode: m, Database: database, Clock: &Clock{}, t: t}
	f.Settings = f.serve()
	f.Client = f.open(f.Settings, connect.Hooks{})
	if len(instances) > 0 {
		Create(f, Server())
	}
	for _, instance := range instances {
		Create(f, instance)
	}
	return f
}

// Env is the environment in which a provider or a command uses the fleet.
func (f *Fleet) Env() map[string]string {
	if f.Mode.Network {
		return map[string]string{connect.EnvEndpoint: f.Settings.Endpoint, connect.EnvToken: f.Settings.Token}
	}
	return map[string]string{connect.EnvDatabase: f.Database}
}

// Connect opens the database once more, as another process would. Over the
// network, that process is another server.
func (f *Fleet) Connect(hooks connect.Hooks) *client.Client {
	f.t.Helper()
	return f.open(f.serve(), hooks)
}

// serve starts a server if the mode has one, and returns the settings that reach the database.
func (f *Fleet) serve() connect.Settings {
	f.t.Helper()
	if !f.Mode.Network {
		return connect.Settings{Database: f.Database}
	}
	token := rand.Text()
	config := server.Config{Database: f.Database, AdminToken: token, Now: f.Clock.Now}
	running, err := server.Start(f.t.Context(), config)
	f.must(err)
	f.t.Cleanup(func() { f.must(running.Close()) })
	return connect.Settings{Endpoint: running.URL, Token: token}
}

func (f *Fleet) open(settings connect.Settings, hooks connect.Hooks) *client.Client {
	f.t.Helper()
	hooks.Now = f.Clock.Now
	connection, err := connect.Open(settings, hooks)
	f.must(err)
	f.t.Cleanup(func() { f.must(connection.Close()) })
	return connection.Client
}

func (f *Fleet) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// Create makes an object, or fails the test.
func Create[T api.Object](f *Fleet, object T) T {
	f.t.Helper()
	created, err := client.Create(f.t.Context(), f.Client, object)
	f.must(err)
	return created
}

// Find reads an object by id or name, or fails the test.
func Find[T api.Object](f *Fleet, idOrName string) T {
	f.t.Helper()
	found, err := client.Find[T](f.t.Context(), f.Client, idOrName, "")
	f.must(err)
	return found
}

// Edit updates an object, or fails the test.
func Edit[T api.Object](f *Fleet, idOrName string, edit func(*T)) T {
	f.t.Helper()
	object := Find[T](f, idOrName)
	edit(&object)
	updated, err := client.Update(f.t.Context(), f.Client, object)
	f.must(err)
	return updated
}

// Delete removes an object, or fails the test.
func Delete[T api.Object](f *Fleet, idOrName string) {
	f.t.Helper()
	object := Find[T](f, idOrName)
	f.must(client.Delete[T](f.t.Context(), f.Client, api.MetaOf(&object).ID))
}

// All lists the objects of a kind, or fails the test.
func All[T api.Object](f *Fleet) []T {
	f.t.Helper()
	all, err := client.List[T](f.t.Context(), f.Client, api.Query{})
	f.must(err)
	return all
}

// Reserve asks for a GPU string.
func (f *Fleet) Reserve(gpu string, options ...func(*api.Reservation)) (api.Reservation, error) {
	return client.Create(f.t.Context(), f.Client, GPUs(gpu, options...))
}

// MustReserve asks for a GPU string, and fails the test if refused.
func (f *Fleet) MustReserve(gpu string, options ...func(*api.Reservation)) api.Reservation {
	f.t.Helper()
	return Create(f, GPUs(gpu, options...))
}

// Held is the number of cards of a model that are held now.
func (f *Fleet) Held(model string) float64 {
	f.t.Helper()
	capacity, err := f.Client.Capacity(f.t.Context(), nil)
	f.must(err)
	return capacity.Models[model].Held
}

// ExpectError fails the test unless err has the code and says each phrase, itself or in its hints.
func ExpectError(t testing.TB, err error, code api.Code, phrases ...string) {
	t.Helper()
	failure, ok := errors.AsType[*api.Error](err)
	if !ok || failure.Code != code {
		t.Fatalf("got %#v, want an error with the code %s", err, code)
	}
	sentences := []string{err.Error()}
	for _, next := range failure.Hints {
		sentences = append(sentences, hint.API.Text(next))
	}
	said := strings.Join(sentences, " ")
	for _, phrase := range phrases {
		if !strings.Contains(said, phrase) {
			t.Errorf("%q does not say %q", said, phrase)
		}
	}
}
