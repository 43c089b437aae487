package history_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/history"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestALimitLeavesThePastCompleteFromTheTimeThatItNames(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, dibstest.Node("gpu-01", "H100", 1))
	start := time.Now().UTC().Truncate(time.Hour).Add(2 * time.Hour)
	hour := func(n int) time.Time { return start.Add(time.Duration(n) * time.Hour) }
	for i := range 5 {
		fleet.Clock.Set(hour(i))
		made := fleet.MustReserve("H100:1", dibstest.Named(fmt.Sprint("c", i)))
		fleet.Clock.Advance(30 * time.Minute)
		dibstest.Delete[api.Reservation](fleet, made.ID)
	}
	db, err := store.Open(t.Context(), fleet.Database, store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	head, err := db.Head(t.Context())
	if err != nil {
		t.Fatal(err)
	}

	hours := func(from, to int) ledger.Window { return ledger.Window{Start: hour(from), End: hour(to)} }
	for _, c := range []struct {
		window    ledger.Window
		limits    history.Limits
		claims    []string
		knownFrom time.Time
	}{
		{hours(1, 3), history.Limits{Events: 8, Versions: 2}, []string{"c1", "c2"}, time.Time{}},
		{hours(0, 5), history.Limits{Events: 4, Versions: 9}, []string{"c3", "c4"}, hour(3)},
		{hours(0, 4), history.Limits{Events: 99, Versions: 2}, []string{"c2", "c3"}, hour(1).Add(30 * time.Minute)},
	} {
		log, err := history.Read(t.Context(), db.Reader, head.Revision, c.window, c.limits)
		if err != nil {
			t.Fatal(err)
		}
		past := log.Past(state.New(slices.Values([]state.Object(nil))), hour(5))
		var claims []string
		for _, claim := range past.Claims {
			claims = append(claims, claim.Name)
		}
		if !slices.Equal(claims, c.claims) || !past.KnownFrom.Equal(c.knownFrom) {
			t.Errorf("%+v has %q from %v, want %q from %v", c.limits, claims, past.KnownFrom, c.claims, c.knownFrom)
		}
	}
}
