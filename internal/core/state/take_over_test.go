package state_test

import (
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func (f *fleet) claim(id string) *ledger.Claim {
	f.t.Helper()
	claim := f.state.Ledger().Claim(id)
	if claim == nil {
		f.t.Fatalf("%s holds nothing", id)
	}
	return claim
}

func TestATakeOverKeepsTheHardwareAndTheLeaseFromARival(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 4)
	f.ask("old", gpus(4), ttl("1h"))
	f.ask("rival", gpus(1), waits, priority(5))
	had := f.claim("old")
	f.advanceTo(minutes(20))

	coretest.WantError(t, f.takeOver("old", "larger", gpus(8), ttl("1h"), waits), api.Infeasible)
	coretest.WantError(t, f.takeOver("old", "longer", gpus(4), ttl("2h"), waits), api.Busy)
	f.must(f.takeOver("old", "new", gpus(4), ttl("1h")))
	coretest.WantSame(t, f.claim("new").Holds, had.Holds)
	coretest.WantSame(t, f.claim("new").During, had.During)
	f.expect(api.ActionDeleted, "old")
	f.expect(api.ActionGranted)

	f.must(f.takeOver("new", "smaller", gpus(3), ttl("1h")))
	f.expect(api.ActionGranted, "rival")
}

func TestATakeOverIsNoWayAroundANoticeOrAMaxTTL(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 4)
	f.project("p", "'max_ttl': '1h', 'grace': '10m'")
	f.ask("old", gpus(4), in("p"), ttl("1h"), preemptible)
	f.advanceTo(minutes(30))
	coretest.WantError(t, f.takeOver("old", "longer", gpus(4), ttl("61m"), preemptible), api.OverQuota)

	f.ask("urgent", gpus(4), waits, priority(1))
	coretest.WantError(t, f.takeOver("old", "safe", gpus(4), ttl("1h")), api.Conflict)
	f.must(f.takeOver("old", "new", gpus(4), ttl("1h"), preemptible))
	f.advanceTo(minutes(40))
	f.expect(api.ActionPreempted, "old")
	f.expect(api.ActionExpired, "new")
	f.expect(api.ActionGranted, "urgent")
}

func TestATakeOverOfAWaiterKeepsItsPlaceOnlyForTheSameDemand(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 4)
	f.ask("holder", gpus(4))
	f.ask("first", gpus(4), waits)
	f.ask("second", gpus(4), waits)
	f.advanceTo(minutes(30))

	f.must(f.takeOver("first", "same", gpus(4), waits))
	coretest.WantSame(t, f.standing("same").Position, 1)
	coretest.WantSame(t, f.standing("same").Waiter.GivesUpAt, noon.Add(24*time.Hour))
	coretest.WantError(t, f.takeOver("same", "impatient", gpus(4)), api.Busy)
	f.must(f.takeOver("same", "other", gpus(3), waits))
	coretest.WantSame(t, f.standing("other").Position, 2)
	f.expect(api.ActionDeleted, "first", "same")
}

func TestAGroupIsTakenOverOnlyWhileNothingIsInside(t *testing.T) {
	t.Parallel()
	const bundles, inside = "'bundles': [{'GPU/H100/count': 2}]", "'resource_group': 'group'"
	f := newFleet(t, 4)
	f.ask("group", bundles)
	f.ask("inner", gpus(2), inside)
	f.ask("waiter", gpus(4), inside, waits)
	coretest.WantError(t, f.takeOver("group", "new", bundles), api.InUse)
	coretest.WantError(t, f.takeOver("inner", "outer", gpus(2)), api.Conflict)
	f.must(f.takeOver("inner", "next", gpus(2), inside))

	f.must(f.release("next"))
	f.must(f.takeOver("group", "new", bundles))
	f.expect(api.ActionDeleted, "inner", "next", "waiter", "group")
}
