package service_test

import (
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func expectChips(t *testing.T, r api.Reservation, want string) {
	t.Helper()
	if got := strings.Join(dibstest.Cards(r.Allocations["default"]...), " "); got != want {
		t.Fatalf("%s has the chips %s, want %s", *r.Name, got, want)
	}
}

func TestNeuronChipsAreGrantedOnlyAsARunAndAWaiterGetsTheFirstThatOpens(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t, dibstest.Node("inf", "Inf2", 4))
	var singles []api.Reservation
	for range 4 {
		singles = append(singles, fleet.MustReserve("Inf2:1"))
	}
	dibstest.Delete[api.Reservation](fleet, singles[0].ID)
	dibstest.Delete[api.Reservation](fleet, singles[2].ID)

	_, err := fleet.Reserve("Inf2:2")
	dibstest.ExpectError(t, err, api.Busy, "only the longest run of free chips counts")
	waiter := fleet.MustReserve("Inf2:2", dibstest.Detached("1h"))
	dibstest.Delete[api.Reservation](fleet, singles[3].ID)
	expectChips(t, expectStatus(t, fleet, waiter.ID, api.Active), "inf/2 inf/3")
}

// The first release granted any free chips, so a database may hold a claim whose chips are not a run.
func TestAClaimOnScatteredNeuronChipsKeepsThemUntilItAsksForOthers(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t, dibstest.Node("inf", "Inf2", 8))
	id := fleet.MustReserve("Inf2:2", dibstest.TTL("1h")).ID
	runSQL(t, fleet, `UPDATE bodies SET
		holds = replace(holds, '"index":1,', '"index":5,'),
		body = replace(body, '"index":1,', '"index":5,')`)
	restart(fleet)
	const scattered = "inf/0 inf/5"
	expectChips(t, expectStatus(t, fleet, id, api.Active), scattered)

	renewed, err := renew(t, fleet, id, "2h")
	succeed(t, err)
	expectEnd(t, renewed, 2*time.Hour)
	expectChips(t, renewed, scattered)

	for _, edit := range []func(*api.Reservation){
		dibstest.Named("renamed"),
		dibstest.TTL("3h"),
		func(r *api.Reservation) { r.Requests[0].Resources.Memory = new(api.Quantity("8Gi")) },
	} {
		expectChips(t, dibstest.Edit(fleet, id, edit), scattered)
	}
	expectChips(t, fleet.MustReserve("Inf2:2"), "inf/1 inf/2")

	grown := dibstest.Edit(fleet, id, func(r *api.Reservation) {
		r.Requests[0].Resources.GPU = new(api.Quantity("Inf2:3"))
	})
	expectChips(t, grown, "inf/3 inf/4 inf/5")
}
