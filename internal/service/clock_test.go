package service_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

const year = 365 * 24 * time.Hour

// jumpClock makes the real clock fast for one write, which leaves the ledger's clock that far ahead.
func jumpClock(fleet *dibstest.Fleet, by time.Duration) {
	fleet.Clock.Advance(by)
	dibstest.Edit(fleet, api.DefaultProject, func(*api.Project) {})
	fleet.Clock.Advance(-by)
}

func expectClockAhead(t *testing.T, fleet *dibstest.Fleet, want time.Duration) {
	t.Helper()
	status, err := fleet.Client.Status(t.Context())
	succeed(t, err)
	snapshot, err := fleet.Client.Fleet(t.Context())
	succeed(t, err)
	if status.ClockAheadSeconds != want.Seconds() || snapshot.ClockAheadSeconds != want.Seconds() {
		t.Errorf("the clock is said to be %v and %v seconds ahead, want %v",
			status.ClockAheadSeconds, snapshot.ClockAheadSeconds, want.Seconds())
	}
}

func resetClock(t *testing.T, fleet *dibstest.Fleet) api.ClockReset {
	t.Helper()
	reset, err := fleet.Client.ResetClock(t.Context())
	succeed(t, err)
	return reset
}

func TestAClockThatWasAYearFastIsReportedAndCanBeReset(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		fleet := dibstest.Mode{Engine: engine}.New(t, dibstest.Node("a", "H100", 8))
		fleet.Clock.Set(noon)
		ended := fleet.MustReserve("H100:8", dibstest.TTL("1d"))
		jumpClock(fleet, year)
		meanwhile := fleet.MustReserve("H100:8", dibstest.TTL("1h"))
		waiter := fleet.MustReserve("H100:8", dibstest.Detached("30m"))
		next := fleet.MustReserve("H100:8", dibstest.Detached("2h"), dibstest.TTL("1h"))
		expectClockAhead(t, fleet, year)

		follower := fleet.Client
		restart(fleet)
		want := api.ClockReset{Now: noon, MovedBackSeconds: year.Seconds(), Claims: 3}
		if got := resetClock(t, fleet); got != want {
			t.Errorf("the reset gave %+v, want %+v", got, want)
		}
		fleet.Client = follower
		expectClockAhead(t, fleet, 0)
		expectStatus(t, fleet, ended.ID, api.Expired)
		moved := expectStatus(t, fleet, meanwhile.ID, api.Active)
		expectEnd(t, moved, time.Hour)
		if !moved.HeldFrom.Equal(noon) || !moved.CreatedAt.Equal(noon) || moved.Version != meanwhile.Version {
			t.Errorf("the lease is now %+v", moved.Claim)
		}
		_, err := fleet.Reserve("H100:1", dibstest.TTL("1m"))
		dibstest.ExpectError(t, err, api.Busy)

		fleet.Clock.Advance(time.Hour)
		expectGone(t, fleet, waiter.ID)
		expectEnd(t, expectStatus(t, fleet, next.ID, api.Active), 2*time.Hour)
		if again := resetClock(t, fleet); again != (api.ClockReset{Now: noon.Add(time.Hour)}) {
			t.Errorf("a second reset gave %+v", again)
		}
	})
}

func TestAClockWithinFiveMinutesIsNotReported(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	jumpClock(fleet, api.MaxClockAhead)
	expectClockAhead(t, fleet, 0)
}

func TestAResetMovesOnlyWhatWasCountedFromTheWrongTime(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	untouched := fleet.MustReserve("H100:1", dibstest.TTL("3h"))
	extended := fleet.MustReserve("H100:1", dibstest.TTL("3h"))
	barelyExtended := fleet.MustReserve("H100:1", dibstest.TTL("3h"))
	notExtended := fleet.MustReserve("H100:1", dibstest.TTL("3h"))
	lengthened := fleet.MustReserve("H100:1", dibstest.TTL("3h"))
	begun := fleet.MustReserve("H100:1", dibstest.Booked(noon.Add(time.Hour), "5h"))
	jumpClock(fleet, 2*time.Hour)
	booked := fleet.MustReserve("H100:1", dibstest.Booked(noon.Add(4*time.Hour), "1h"))
	renewals := map[string]string{extended.ID: "5h", barelyExtended.ID: "2h", notExtended.ID: "1m", lengthened.ID: "5h"}
	for id, ttl := range renewals {
		_, err := renew(t, fleet, id, ttl)
		succeed(t, err)
	}
	dibstest.Edit(fleet, lengthened.ID, dibstest.TTL("4h"))

	resetClock(t, fleet)
	expectEnd(t, expectStatus(t, fleet, untouched.ID, api.Active), 3*time.Hour)
	expectEnd(t, expectStatus(t, fleet, extended.ID, api.Active), 5*time.Hour)
	expectEnd(t, expectStatus(t, fleet, barelyExtended.ID, api.Active), 3*time.Hour)
	expectEnd(t, expectStatus(t, fleet, notExtended.ID, api.Active), 3*time.Hour)
	expectEnd(t, expectStatus(t, fleet, lengthened.ID, api.Active), 6*time.Hour)
	expectEnd(t, expectStatus(t, fleet, begun.ID, api.Scheduled), 6*time.Hour)
	expectEnd(t, expectStatus(t, fleet, booked.ID, api.Scheduled), 5*time.Hour)
}

func TestANoticeGivenUnderTheWrongClockKeepsItsGraceAndItsMinimumRunTime(t *testing.T) {
	t.Parallel()
	for minRuntime, end := range map[string]time.Duration{"0s": 10 * time.Minute, "3h": 3 * time.Hour} {
		fleet := timedFleet(t)
		dibstest.Create(fleet, api.Project{Name: "batch", Grace: new("10m"), MinRuntime: &minRuntime})
		preemptible := func(r *api.Reservation) { r.Preemptible = new(true) }
		victim := fleet.MustReserve("H100:8", dibstest.InProject("batch"), preemptible)
		jumpClock(fleet, 2*time.Hour)
		urgent := func(r *api.Reservation) { r.Priority = new(int64(1)) }
		waiter := fleet.MustReserve("H100:8", dibstest.Detached("1d"), urgent)

		resetClock(t, fleet)
		noticed := expectStatus(t, fleet, victim.ID, api.Active)
		expectEnd(t, noticed, end)
		expected := expectStatus(t, fleet, waiter.ID, api.Pending).Queue.ExpectedStart
		if !noticed.PreemptedAt.Equal(noon) || !expected.Equal(noon.Add(end)) {
			t.Errorf("the notice is of %s, and the waiter expects to start at %s", noticed.PreemptedAt, expected)
		}
		restart(fleet)
		fleet.Clock.Advance(end)
		expectStatus(t, fleet, waiter.ID, api.Active)
	}
}

func TestAResetKeepsAReservationInsideItsGroup(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	inGroup := func(claim api.Claim) string {
		group := dibstest.Create(fleet, api.ResourceGroup{Claim: claim, Bundles: []api.Bundle{{"GPU/H100/count": 2}}})
		inside := func(r *api.Reservation) { r.ResourceGroup = &group.ID }
		return fleet.MustReserve("H100:1", dibstest.TTL("3h"), inside).ID
	}
	booked := api.Claim{TTL: new("5h"), StartsAt: new(noon.Add(time.Hour).Format(time.RFC3339))}
	bookedBefore := inGroup(booked)
	jumpClock(fleet, 2*time.Hour)
	bookedMeanwhile, meanwhile := inGroup(booked), inGroup(api.Claim{TTL: new("5h")})

	resetClock(t, fleet)
	expectEnd(t, expectStatus(t, fleet, bookedBefore, api.Scheduled), 4*time.Hour)
	expectEnd(t, expectStatus(t, fleet, bookedMeanwhile, api.Scheduled), 4*time.Hour)
	expectEnd(t, expectStatus(t, fleet, meanwhile, api.Active), 3*time.Hour)
}

func TestAfterAResetASilentWaiterIsDroppedOnTime(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	fleet.MustReserve("H100:8")
	jumpClock(fleet, year)
	waiter := fleet.MustReserve("H100:8", dibstest.Waiting("1h"))
	resetClock(t, fleet)
	fleet.Clock.Advance(api.AskWithin + 11*time.Second)
	expectGone(t, fleet, waiter.ID)
}

func TestATokenMadeUnderTheWrongClockKeepsItsLifetimeOnEveryServer(t *testing.T) {
	t.Parallel()
	fleet := dibstest.Mode{Engine: dibstest.Chosen(t).Engine, Network: true}.New(t)
	fleet.Clock.Set(noon)
	jumpClock(fleet, year)
	token := dibstest.Create(fleet, api.Token{Name: "short", Role: api.Admin, TTL: new("1h")})
	settings := connect.Settings{Endpoint: fleet.Settings.Endpoint, Token: token.Secret}
	holder, err := connect.Open(settings, connect.Hooks{})
	succeed(t, err)
	defer holder.Close()
	_, err = client.Create(t.Context(), holder.Client, api.Project{Name: "before"})
	succeed(t, err)

	restart(fleet)
	if moved := resetClock(t, fleet).Tokens; moved != 1 {
		t.Errorf("%d tokens were moved", moved)
	}
	fleet.Clock.Advance(59 * time.Minute)
	_, err = client.Create(t.Context(), holder.Client, api.Project{Name: "in-time"})
	succeed(t, err)
	fleet.Clock.Advance(time.Minute)
	_, err = client.Create(t.Context(), holder.Client, api.Project{Name: "late"})
	dibstest.ExpectError(t, err, api.Unauthenticated, "expired")
}

func TestAWrongClockThatABackupCarriedCanBeReset(t *testing.T) {
	t.Parallel()
	first := timedFleet(t)
	jumpClock(first, year)
	lease := first.MustReserve("H100:8", dibstest.TTL("1h"))
	var backup bytes.Buffer
	_, err := store.Backup(t.Context(), first.Database, &backup)
	succeed(t, err)
	location := dibstest.Postgres.Database(t)
	_, err = store.Restore(t.Context(), location, bytes.NewReader(backup.Bytes()))
	succeed(t, err)

	fleet := dibstest.Mode{Engine: dibstest.Postgres}.Open(t, location)
	fleet.Clock.Set(noon)
	expectClockAhead(t, fleet, year)
	resetClock(t, fleet)
	expectEnd(t, expectStatus(t, fleet, lease.ID, api.Active), time.Hour)
}

func TestAWrongClockNeitherHastensNorStopsThePruningOfEvents(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	churn := func() []api.Event {
		for range 40 {
			succeed(t, client.Delete[api.Reservation](t.Context(), fleet.Client, fleet.MustReserve("H100:1").ID))
		}
		var events []api.Event
		for event, err := range fleet.Client.Events(t.Context(), api.EventQuery{}) {
			succeed(t, err)
			events = append(events, event)
		}
		return events
	}
	recent := fleet.MustReserve("H100:1")
	jumpClock(fleet, year)
	if !slices.ContainsFunc(churn(), func(e api.Event) bool { return e.ID == recent.ID }) {
		t.Error("a recent event was pruned")
	}

	resetClock(t, fleet)
	isReset := func(e api.Event) bool { return e.Kind == api.KindClock && e.Action == string(api.ActionReset) }
	events := churn()
	if !slices.ContainsFunc(events, isReset) {
		t.Error("the reset has no event")
	}
	if !slices.IsSortedFunc(events, func(a, b api.Event) int { return a.At.Compare(b.At) }) {
		t.Error("the events are not in the order of their times")
	}
	fleet.Clock.Advance(store.Retention + time.Hour)
	if oldest := churn()[0]; oldest.Revision <= events[len(events)-1].Revision {
		t.Errorf("the event %d of %s is still kept", oldest.Revision, oldest.At)
	}
}
