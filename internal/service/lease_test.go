package service_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// noon is when the clock of a [timedFleet] stands at first.
var noon = time.Date(2100, time.January, 5, 12, 0, 0, 0, time.UTC)

// timedFleet is one node of eight H100, and a clock that stands at noon.
func timedFleet(t *testing.T, more ...api.ResourceInstance) *dibstest.Fleet {
	t.Helper()
	fleet := dibstest.New(t, append(more, dibstest.Node("a", "H100", 8))...)
	fleet.Clock.Set(noon)
	return fleet
}

// restart makes the fleet's next call come from a process that knows nothing yet.
func restart(fleet *dibstest.Fleet) { fleet.Client = fleet.Connect(connect.Hooks{}) }

func expectStatus(t *testing.T, fleet *dibstest.Fleet, id string, want api.ClaimStatus) api.Reservation {
	t.Helper()
	r := dibstest.Find[api.Reservation](fleet, id)
	if r.Status != want {
		t.Fatalf("%s is %s, want %s (queue: %+v)", *r.Name, r.Status, want, r.Queue)
	}
	return r
}

func expectEnd(t *testing.T, r api.Reservation, afterNoon time.Duration) {
	t.Helper()
	if !r.ExpiresAt.Equal(noon.Add(afterNoon)) {
		t.Errorf("%s expires at %s, want %s", *r.Name, r.ExpiresAt, noon.Add(afterNoon))
	}
}

func renew(t *testing.T, fleet *dibstest.Fleet, id, ttl string) (api.Reservation, error) {
	t.Helper()
	return client.Renew[api.Reservation](t.Context(), fleet.Client, id, &ttl)
}

func TestAnExpiredLeaseFreesItsHardwareAndItsNameButKeepsItsRecord(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	first := fleet.MustReserve("H100:8", dibstest.Named("job"), dibstest.TTL("1m"))
	expectEnd(t, first, time.Minute)
	fleet.Clock.Advance(time.Minute - time.Microsecond)
	_, err := fleet.Reserve("H100:1")
	dibstest.ExpectError(t, err, api.Busy)

	fleet.Clock.Advance(time.Microsecond)
	restart(fleet)
	if held := fleet.Held("H100"); held != 0 {
		t.Errorf("%v cards are held after the expiry", held)
	}
	second := fleet.MustReserve("H100:8", dibstest.Named("job"))
	if diff := cmp.Diff(first.Allocations, expectStatus(t, fleet, first.ID, api.Expired).Allocations); diff != "" {
		t.Errorf("the record (-granted +expired):\n%s", diff)
	}
	if found := dibstest.Find[api.Reservation](fleet, "job"); found.ID != second.ID {
		t.Error("the name finds the expired claim")
	}
}

func TestALateReleaseRenewalOrEditNeverHarmsTheNextHolder(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	late := fleet.MustReserve("H100:8", dibstest.TTL("1m"))
	fleet.Clock.Advance(time.Hour)
	next := fleet.MustReserve("H100:8")

	_, err := renew(t, fleet, late.ID, "2h")
	dibstest.ExpectError(t, err, api.Conflict, "expired at 2100-01-05T12:01:00Z")
	late.TTL = new("1d")
	_, err = client.Update(t.Context(), fleet.Client, late)
	dibstest.ExpectError(t, err, api.Conflict, "expired")
	dibstest.Delete[api.Reservation](fleet, late.ID)

	expectStatus(t, fleet, next.ID, api.Active)
	_, err = fleet.Reserve("H100:1")
	dibstest.ExpectError(t, err, api.Busy)
}

func TestAClockThatStepsBackRevivesNoLease(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	lease := fleet.MustReserve("H100:8", dibstest.TTL("1m"))
	fleet.Clock.Advance(time.Hour)
	expectStatus(t, fleet, lease.ID, api.Expired) // only a read has seen it
	fleet.Clock.Set(noon)
	restart(fleet)
	expectStatus(t, fleet, lease.ID, api.Expired)
	expectEnd(t, fleet.MustReserve("H100:8", dibstest.TTL("1m")), time.Hour+time.Minute)
}

func TestARenewalOnlyLengthensAndAnEditOfTTLKeepsIt(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	planned := fleet.MustReserve("H100:2", dibstest.TTL("1h"))
	fleet.Clock.Advance(30 * time.Minute)
	for _, c := range []struct {
		ttl *string
		end time.Duration
	}{{new("10m"), time.Hour}, {nil, 90 * time.Minute}, {new("7d"), 168*time.Hour + 30*time.Minute}} {
		renewed, err := client.Renew[api.Reservation](t.Context(), fleet.Client, planned.ID, c.ttl)
		if err != nil || *renewed.TTL != "1h" || !cmp.Equal(renewed.Allocations, planned.Allocations) {
			t.Fatalf("got %+v, %v", renewed, err)
		}
		expectEnd(t, renewed, c.end)
	}

	planned.TTL = new("2h") // with the version and expires_at from before the renewals
	edited, err := client.Update(t.Context(), fleet.Client, planned)
	if err != nil {
		t.Fatal(err)
	}
	expectEnd(t, edited, 169*time.Hour+30*time.Minute)
	endless := dibstest.Edit(fleet, planned.ID, func(r *api.Reservation) { r.TTL = nil })
	if !endless.ExpiresAt.IsZero() {
		t.Errorf("with no ttl, it expires at %s", endless.ExpiresAt)
	}
}

func TestALeaseThatWouldBeOverIsRefused(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	old := fleet.MustReserve("H100:1")
	fleet.Clock.Advance(3 * time.Hour)
	old.TTL = new("1h")
	_, err := client.Update(t.Context(), fleet.Client, old)
	dibstest.ExpectError(t, err, api.Invalid, "ttl to more than 3h")
	_, err = fleet.Reserve("H100:1", dibstest.Booked(noon, "1h"))
	dibstest.ExpectError(t, err, api.Invalid, "would have ended at 2100-01-05T13:00:00Z")
	begun := fleet.MustReserve("H100:1", dibstest.Booked(noon, "4h"))
	expectEnd(t, expectStatus(t, fleet, begun.ID, api.Active), 4*time.Hour)
}

func TestABookingIsScheduledThenActiveThenExpired(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	booking := fleet.MustReserve("H100:8", dibstest.Booked(noon.Add(time.Hour), "1h"))
	expectEnd(t, dibstest.Edit(fleet, booking.ID, dibstest.Booked(noon.Add(2*time.Hour), "1h")), 3*time.Hour)
	dibstest.Edit(fleet, "a", func(i *api.ResourceInstance) { i.Devices[0].DrainedIndices = []int64{7} })
	if drained := expectStatus(t, fleet, booking.ID, api.Scheduled).Drained; !cmp.Equal(drained, []string{"a"}) {
		t.Errorf("drained = %q", drained)
	}
	for _, want := range []api.ClaimStatus{api.Scheduled, api.Active, api.Expired} {
		fleet.Clock.Advance(time.Hour)
		restart(fleet)
		expectStatus(t, fleet, booking.ID, want)
	}
}

func TestAProjectBoundsLeasesWaitsAndBookings(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	older := fleet.MustReserve("H100:1")
	dibstest.Edit(fleet, api.DefaultProject, func(p *api.Project) {
		p.MaxTTL, p.MaxWait, p.MaxAdvance = new("2h"), new("10m"), new("1d")
	})
	for says, options := range map[string][]func(*api.Reservation){
		"need an end":        nil,
		"would last 2h1s":    {dibstest.TTL("7201s")},
		"max_wait of 10m":    {dibstest.TTL("1h"), dibstest.Waiting("11m")},
		"2100-01-06T12:00:0": {dibstest.Booked(noon.Add(25*time.Hour), "1h")},
	} {
		_, err := fleet.Reserve("H100:1", options...)
		dibstest.ExpectError(t, err, api.OverQuota, says)
	}
	fleet.MustReserve("H100:1", dibstest.Booked(noon.Add(24*time.Hour), "2h"), dibstest.Waiting("10m"))
	dibstest.Edit(fleet, older.ID, func(r *api.Reservation) { r.Labels = map[string]string{"still": "allowed"} })

	lease := fleet.MustReserve("H100:1", dibstest.TTL("90m"))
	fleet.Clock.Advance(time.Hour)
	_, err := renew(t, fleet, lease.ID, "61m")
	dibstest.ExpectError(t, err, api.OverQuota, "renewals included", "2100-01-05T14:00:00Z")
	expectEnd(t, expectStatus(t, fleet, lease.ID, api.Active), 90*time.Minute)
}

func TestAReservationNeverOutlivesItsGroup(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	gang := dibstest.Create(fleet, api.ResourceGroup{
		Claim:   api.Claim{StartsAt: new("2100-01-05T14:00:00+01:00"), TTL: new("1h")},
		Bundles: []api.Bundle{{"GPU/H100/count": 8}},
	})
	inside := func(r *api.Reservation) { r.ResourceGroup = &gang.ID }
	endless, short := fleet.MustReserve("H100:1", inside), fleet.MustReserve("H100:1", inside, dibstest.TTL("10m"))
	expectEnd(t, expectStatus(t, fleet, endless.ID, api.Scheduled), 2*time.Hour)
	expectEnd(t, short, 70*time.Minute)
	_, err := fleet.Reserve("H100:1", inside, dibstest.Booked(noon.Add(2*time.Hour), "1h"))
	dibstest.ExpectError(t, err, api.Invalid, "Booking outside its group")

	if _, err := client.Renew[api.ResourceGroup](t.Context(), fleet.Client, gang.ID, new("3h")); err != nil {
		t.Fatal(err)
	}
	fleet.Clock.Advance(150 * time.Minute)
	expectEnd(t, expectStatus(t, fleet, endless.ID, api.Active), 3*time.Hour)
	fleet.Clock.Advance(time.Hour)
	expectEnd(t, expectStatus(t, fleet, endless.ID, api.Expired), 3*time.Hour)
	_, err = fleet.Reserve("H100:1", inside)
	dibstest.ExpectError(t, err, api.Conflict, "expired")
	restart(fleet)
	fleet.MustReserve("H100:8")
}
