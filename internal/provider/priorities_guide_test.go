package provider_test

import (
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestTheGuidesBorrowerGivesWayToATeamWithinItsQuota(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t)
	w := fleet.Example("guides/priorities")
	w.Apply()
	waiter := fleet.MustReserve("H100:8", dibstest.InProject("speech"), dibstest.Detached("1h"))
	output := w.Run("plan", "-detailed-exitcode")
	if !acctest.Says("No changes", "Claim was pre-empted", "dibs_reservation.sweep[").MatchString(output) ||
		strings.Contains(output, "similar warning") {
		t.Errorf("want one notice and no change:\n%s", output)
	}

	fleet.Clock.Set(dibstest.Find[api.Reservation](fleet.Fleet, waiter.ID).Queue.ExpectedStart)
	if status := dibstest.Find[api.Reservation](fleet.Fleet, waiter.ID).Status; status != api.Active {
		t.Errorf("at its expected start, the waiter is %s", status)
	}
}
