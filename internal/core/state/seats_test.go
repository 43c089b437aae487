package state_test

import (
	"fmt"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fairshare"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func (f *fleet) licences(name string, count int) {
	const format = "'type': 'server', 'devices': [{'class': 'CUSTOM', 'model': 'matlab', 'count': %d}]"
	put[api.ResourceInstance](f, name, fmt.Sprintf(format, count))
}

func seats(count int) string {
	return fmt.Sprintf("'requests': [{'resources': {'device': {'class': 'CUSTOM', 'name': 'matlab', 'quantity': %d}}}]",
		count)
}

// oneSeat spells a request with a name.
func oneSeat(name string) string {
	return "{'name': '" + name + "', 'resources': {'device': {'class': 'CUSTOM', 'name': 'matlab'}}}"
}

func TestSeatsAreCountedButAreNoCards(t *testing.T) {
	f := newFleet(t, 2)
	cardsOnly := fairshare.SizeOfFleet(f.state.Ledger())
	f.licences("flexlm", 20)
	f.ask("most", seats(18))
	coretest.WantError(t, f.try("more", seats(3)), api.Busy, "3 matlab seats", "2 matlab seats free")
	f.ask("cards", "'requests': [{'resources': {'gpu': 2}}]")
	coretest.WantError(t, f.try("bare", "'requests': [{'resources': {'gpu': 1}}]"), api.Busy)
	coretest.WantError(t, f.try("pattern", "'bundles': [{'GPU/.+/count': 1}]"), api.Busy)

	l := f.state.Ledger()
	coretest.WantSame(t, l.Mix().Holds, 1)
	coretest.WantSame(t, fairshare.SizeOf(l.HoldsOf("most")) == fairshare.Size{}, true)
	share := fairshare.Use{Cards: api.WholeCard}
	coretest.WantSame(t, share.DominantShare(fairshare.SizeOfFleet(l)), share.DominantShare(cardsOnly))
}

func TestAQuotaBoundsSeatsOnlyIfItListsTheirModel(t *testing.T) {
	f := newFleet(t, 2)
	f.licences("flexlm-1", 4)
	f.licences("flexlm-2", 4)
	f.project("unlisted", "'quota': {'devices': {'H100': 1}}")
	f.project("listed", "'quota': {'devices': {'matlab': 3}}")
	f.ask("first", seats(2), in("listed"))
	coretest.WantError(t, f.try("second", seats(2), in("listed")), api.OverQuota, "matlab: the quota is 3 seats")
	f.ask("whole", "'requests': [{'selector': {'instance': 'flexlm-2'}}]", in("unlisted"), ttl("1h"))
	f.ask("waiter", seats(4), in("unlisted"), waits)
	f.ask("next", "'requests': [{'selector': {'instance': 'flexlm-2'}}]", in("unlisted"), waits)
	f.advanceTo(minutes(60))
	f.must(f.release("waiter"))
	f.expect(api.ActionGranted, "waiter", "next")
	coretest.WantSame(t, f.state.Ledger().Held(f.state.Ledger().Claim("first")),
		[]ledger.Charge{{Resource: ledger.SeatsOf("matlab"), Amount: 2 * api.WholeCard}})
}

func TestAQuotaOfSeatsDoesNotHideThatAWaiterForAnyCardBorrows(t *testing.T) {
	f := lending(t)
	f.licences("flexlm", 20)
	f.project("b", "'quota': {'devices': {'H100': 1, 'matlab': 20}}, 'borrow': {'devices': {'H100': 7}}")
	f.ask("first", gpus(8), in("a"), preemptible)
	f.ask("second", "'requests': [{'resources': {'gpu': 4}}]", in("b"), preemptible, priority(1), waits)
	// As a borrower, it may take what another has borrowed at a lower priority. Within its quota, it could not fit.
	f.expect(api.ActionPreempted, "first")
}

func TestInstancesOfATypeAreBorrowedAndTakenBack(t *testing.T) {
	f := newFleet(t, 1, 1)
	terms := "'quota': {'instances_by_type': {'server': 1}}, 'borrow': {'instances_by_type': {'server': 1}}"
	f.project("a", terms)
	f.project("b", terms)
	const anyInstance = "'requests': [{'selector': {}}]"
	f.ask("own", anyInstance, in("a"))
	coretest.WantError(t, f.try("beyond", anyInstance, in("a")), api.OverQuota, "may borrow")
	f.ask("borrowed", anyInstance, in("a"), preemptible)

	f.ask("borrower", "'requests': [{'selector': {'quantity': 2}}]", in("b"), preemptible, waits)
	f.expect(api.ActionPreempted)
	f.ask("owner", anyInstance, in("b"), waits)
	f.must(f.release("borrower"))
	f.ask("held-back", anyInstance, in("b"), waits)
	f.ask("other", anyInstance, waits)
	f.advanceTo(minutes(10))
	f.expect(api.ActionPreempted, "borrowed")
	f.expect(api.ActionGranted, "owner")
	coretest.WantSame(t, f.standing("other").Position, 1)
}
