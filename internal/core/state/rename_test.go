package state_test

import (
	"fmt"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func onInstance(name string, cards int) string {
	return fmt.Sprintf("'requests': [{'selector': {'instance': '%s'}, 'resources': {'gpu': %d}}]", name, cards)
}

func TestHoldsQuotasAndWaitersFollowARenamedInstance(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 4, 4)
	f.project("p", "'quota': {'devices': {'H100': 4}}")
	f.ask("group", "'bundles': [{'GPU/H100/count': 4}], 'selector': {'instance': 'n0'}", in("p"), ttl("1h"))
	f.ask("inner", gpus(1), "'resource_group': 'group'")
	f.ask("waiter", onInstance("n0", 4), waits)

	coretest.WantError(t, f.rename("n0", "n1"), api.Conflict)
	f.must(f.rename("n0", "spare"))
	f.must(f.rename("n1", "n0"))
	f.must(f.rename("n0", "n1")) // The two have swapped their names.
	f.reload()

	coretest.WantSame(t, f.claim("group").Holds[0].Instance, "n1")
	coretest.WantSame(t, f.claim("inner").Holds[0].Instance, "n1")
	f.expect(api.ActionGranted)
	coretest.WantError(t, f.try("more", gpus(1), in("p")), api.OverQuota)
	f.must(f.renew("group", 0))
	f.advanceTo(minutes(60))
	coretest.WantSame(t, f.claim("waiter").Holds[0].Instance, "n1")
}

func TestAWaiterKeepsWhatItHasPreemptedForOnARenamedInstance(t *testing.T) {
	t.Parallel()
	for _, hardware := range []string{gpus(4), onInstance("n0", 4)} {
		f := newFleet(t, 4)
		f.ask("victim", gpus(4), preemptible)
		f.ask("urgent", hardware, waits, priority(1))
		want := *f.state.Queue().Plan("urgent")
		want.Holds = ledger.WithInstanceRenamed(want.Holds, "n0", "new")

		f.must(f.rename("n0", "new"))
		if !want.Preempts {
			t.Fatalf("the plan is %+v", want)
		}
		coretest.WantSame(t, *f.state.Queue().Plan("urgent"), want)
	}
}

func TestARenameThatAlsoRemovesHeldCardsIsRefused(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 4)
	f.ask("holder", gpus(4))
	smaller := parse[api.ResourceInstance](f, "new", "'type': 'server', 'devices': [{'model': 'H100', 'count': 2}]")
	smaller.ID = "n0"
	coretest.WantError(t, f.do(state.Put{Object: smaller}), api.InUse)
}
