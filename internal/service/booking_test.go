package service_test

import (
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestABookedCardIsLentOnlyForWhatEndsInTime(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t, dibstest.Node("b", "T4", 1))
	booking := fleet.MustReserve("T4:1", dibstest.Named("demo"), dibstest.Booked(noon.Add(2*time.Hour), "1h"))
	fleet.Clock.Advance(105 * time.Minute)
	restart(fleet)
	const named = `"demo" (booked from 2100-01-05T14:00:00Z until 2100-01-05T15:00:00Z)`
	_, err := fleet.Reserve("T4:1", dibstest.TTL("30m"))
	dibstest.ExpectError(t, err, api.Busy, named, "fits from 2100-01-05T15:00:00Z")
	_, err = fleet.Reserve("T4:1")
	dibstest.ExpectError(t, err, api.Busy, named)
	if held := fleet.Held("T4"); held != 0 {
		t.Errorf("%v cards are held before the booking starts", held)
	}

	short := fleet.MustReserve("T4:1", dibstest.TTL("10m"))
	_, err = renew(t, fleet, short.ID, "16m")
	dibstest.ExpectError(t, err, api.Busy, named)
	if _, err := renew(t, fleet, short.ID, "15m"); err != nil {
		t.Error(err)
	}
	fleet.Clock.Advance(15 * time.Minute)
	expectStatus(t, fleet, booking.ID, api.Active)
}

func TestABookingThatHasBegunSurvivesARestartAndAClockThatStepsBack(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	booking := fleet.MustReserve("H100:8", dibstest.Named("demo"), dibstest.Booked(noon.Add(time.Hour), "1h"))
	fleet.Clock.Advance(90 * time.Minute)
	dibstest.Create(fleet, api.Project{Name: "marks-the-time"})
	fleet.Clock.Set(noon)
	restart(fleet)
	_, err := fleet.Reserve("H100:1", dibstest.TTL("10m"))
	dibstest.ExpectError(t, err, api.Busy, `"demo" (until 2100-01-05T14:00:00Z)`)
	instance := dibstest.Find[api.ResourceInstance](fleet, "a")
	err = client.Delete[api.ResourceInstance](t.Context(), fleet.Client, instance.ID)
	dibstest.ExpectError(t, err, api.InUse, `"demo" (until 2100-01-05T14:00:00Z)`)
	expectStatus(t, fleet, booking.ID, api.Active)
}

func TestTheStartThatARefusalGivesCanBeBooked(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	fleet.Clock.Advance(time.Millisecond)
	fleet.MustReserve("H100:8", dibstest.TTL("1h"))
	_, err := fleet.Reserve("H100:1", dibstest.TTL("1h"))
	dibstest.ExpectError(t, err, api.Busy, "fits from 2100-01-05T13:00:01Z")
	fleet.MustReserve("H100:1", dibstest.Booked(noon.Add(time.Hour+time.Second), "1h"))
}
