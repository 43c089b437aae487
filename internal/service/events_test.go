package service_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// largeGroup is a group of many small bundles, whose JSON takes some hundreds of kilobytes.
func largeGroup(fleet *dibstest.Fleet) api.ResourceGroup {
	bundles := slices.Repeat([]api.Bundle{{"CPU": 10, "Memory": 1}}, 2000)
	return dibstest.Create(fleet, api.ResourceGroup{Claim: api.Claim{TTL: new("1h")}, Bundles: bundles})
}

// storedBytes is the size of all the database's rows.
func storedBytes(t *testing.T, fleet *dibstest.Fleet) int64 {
	t.Helper()
	var backup bytes.Buffer
	_, err := store.Backup(t.Context(), fleet.Database, &backup)
	succeed(t, err)
	rows, err := gzip.NewReader(&backup)
	succeed(t, err)
	size, err := io.Copy(io.Discard, rows)
	succeed(t, err)
	return size
}

func TestARenewalStoresOnlyWhatChangedButItsEventShowsTheWholeClaim(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	group := largeGroup(fleet)
	before := storedBytes(t, fleet)
	fleet.Clock.Advance(time.Minute)
	renewed, err := client.Renew[api.ResourceGroup](t.Context(), fleet.Client, group.ID, nil)
	succeed(t, err)
	fleet.Clock.Advance(2 * time.Hour)
	expired := dibstest.Find[api.ResourceGroup](fleet, group.ID)
	if grown := storedBytes(t, fleet) - before; grown > 1000 {
		t.Errorf("a renewal and an expiry added %d bytes to a database of %d", grown, before)
	}
	if !renewed.UpdatedAt.Equal(noon.Add(time.Minute)) || !renewed.ExpiresAt.Equal(noon.Add(61*time.Minute)) {
		t.Errorf("the renewal was at %s, until %s", renewed.UpdatedAt, renewed.ExpiresAt)
	}
	dibstest.Delete[api.ResourceGroup](fleet, group.ID)

	var shown []api.ResourceGroup
	for _, event := range eventsOf(t, fleet, group.ID) {
		var object api.ResourceGroup
		succeed(t, json.Unmarshal(event.Object, &object))
		object.DatabaseID = group.DatabaseID
		shown = append(shown, object)
	}
	if diff := cmp.Diff([]api.ResourceGroup{group, renewed, expired, expired}, shown); diff != "" {
		t.Errorf("the events' objects (-replies +events):\n%.2000s", diff)
	}
}

func TestAPageOfEventsIsBoundedInBytes(t *testing.T) {
	t.Parallel()
	const renewals = 12
	fleet := timedFleet(t)
	group := largeGroup(fleet)
	for range renewals {
		fleet.Clock.Advance(time.Second)
		_, err := client.Renew[api.ResourceGroup](t.Context(), fleet.Client, group.ID, nil)
		succeed(t, err)
	}

	dibs := openService(t, fleet)
	for _, query := range []api.EventQuery{{Kind: group.Kind()}, {Object: group.ID, Newest: true}} {
		pages, events := 0, 0
		for pages == 0 || query.Cursor != "" {
			page, err := dibs.Events(t.Context(), service.Admin("test"), query, nil)
			succeed(t, err)
			size := 0
			for _, event := range page.Items {
				size += len(event.Object)
			}
			if size > api.MaxEventPageBytes {
				t.Errorf("a page has %d bytes", size)
			}
			pages, events, query.Cursor = pages+1, events+len(page.Items), page.NextCursor
		}
		if pages < 2 || events != renewals+1 {
			t.Errorf("%+v: got %d events on %d pages", query, events, pages)
		}
	}
}
