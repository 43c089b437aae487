// Command driver serves the release's API on loopback, with a clock that the client sets. The test copies it into the
// release's source, so it is written against the packages as they were then.
//
// It prints its URL, and ends when its standard input does. Each request names its database in the header
// Test-Database, and the time in Test-Clock. The only argument is the administrator's token.
package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/server"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// fleet is one open database.
type fleet struct {
	now     atomic.Pointer[time.Time]
	store   *store.Store
	handler http.Handler
}

type driver struct {
	adminToken string

	mu     sync.Mutex
	fleets map[string]*fleet
}

func main() {
	listening := httptest.NewServer(&driver{adminToken: os.Args[1], fleets: map[string]*fleet{}})
	fmt.Println(listening.URL)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func (d *driver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	database := r.Header.Get("Test-Database")
	if r.URL.Path == "/close" {
		d.close(database)
		return
	}
	now, err := time.Parse(time.RFC3339, r.Header.Get("Test-Clock"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	f, err := d.open(database, now)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	f.handler.ServeHTTP(w, r)
}

// open sets the clock of a database, which it opens on first use.
func (d *driver) open(database string, now time.Time) (*fleet, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if f, ok := d.fleets[database]; ok {
		f.now.Store(&now)
		return f, nil
	}

	f := &fleet{}
	f.now.Store(&now)
	clock := func() time.Time { return *f.now.Load() }
	db, err := store.Open(context.Background(), database, store.Options{Now: clock})
	if err != nil {
		return nil, err
	}
	f.store = db
	f.handler = server.New(service.New(db), server.Options{AdminToken: d.adminToken})
	d.fleets[database] = f
	return f, nil
}

func (d *driver) close(database string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if f, ok := d.fleets[database]; ok {
		_ = f.store.Close() // the test deletes the file next
		delete(d.fleets, database)
	}
}
