package state_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

const (
	h100ElseA100 = "'requests': [{'resources': {'device': {'names': ['H100', 'A100'], 'quantity': 2}}}]"
	twoA100s     = "'requests': [{'resources': {'gpu': 'A100:2'}}]"
	anHoursWait  = "'wait': '1h'"
)

func withTwoModels(t *testing.T) *fleet {
	f := newFleet(t)
	f.server("h", "H100", 2)
	f.server("a", "A100", 2)
	return f
}

func TestAWaiterDoesNotPreemptForItsPreferredModelWhileAnotherIsFree(t *testing.T) {
	f := withTwoModels(t)
	f.ask("sweep", gpus(2), preemptible)
	f.ask("urgent", h100ElseA100, priority(10), anHoursWait)
	f.expect(api.ActionPreempted)
	coretest.WantSame(t, f.lies("urgent"), "a:0,1")

	f.must(f.release("sweep"))
	f.must(f.edit("urgent", h100ElseA100, priority(10), anHoursWait))
	coretest.WantSame(t, f.lies("urgent"), "a:0,1")
}

func TestAWaiterPreemptsOnAnyModelThatItLists(t *testing.T) {
	f := withTwoModels(t)
	f.ask("training", gpus(2))
	f.ask("sweep", twoA100s, preemptible)
	f.ask("urgent", h100ElseA100, priority(10), anHoursWait)
	f.expect(api.ActionPreempted, "sweep")
	f.advanceTo(minutes(5))
	coretest.WantSame(t, f.lies("urgent"), "a:0,1")
}

func TestAWaiterForACardPreemptsOnlyItsHolder(t *testing.T) {
	for card, victim := range map[string]string{"0": "first", "1": "second"} {
		f := withTwoModels(t)
		f.ask("first", gpus(1), preemptible)
		f.ask("second", gpus(1), preemptible)
		byIndex := "'requests': [{'selector': {'instance': 'h'}, " +
			"'resources': {'device': {'name': 'H100', 'indices': [" + card + "]}}}]"
		f.ask("urgent", byIndex, priority(10), anHoursWait)
		f.expect(api.ActionPreempted, victim)
		f.advanceTo(minutes(5))
		coretest.WantSame(t, f.lies("urgent"), "h:"+card)
	}
}

func TestAWaiterForACardWaitsUntilThatCardIsFree(t *testing.T) {
	f := withTwoModels(t)
	f.ask("first", gpus(1))
	f.ask("second", gpus(1))
	f.ask("waiter", anHoursWait,
		"'requests': [{'selector': {'instance': 'h'}, 'resources': {'device': {'name': 'H100', 'indices': [1]}}}]")
	f.must(f.release("first"))
	coretest.WantSame(t, f.lies("waiter"), "")
	f.reload()
	f.must(f.release("second"))
	coretest.WantSame(t, f.lies("waiter"), "h:1")
}

func TestARepairedGroupUnderSameModelKeepsTheModelThatAReservationInsideUses(t *testing.T) {
	f := newFleet(t)
	f.server("old", "H100", 2)
	f.ask("outer", "'same_model': true, 'bundles': [{'GPU/.+/count': 1}, {'GPU/.+/count': 1}]")
	f.ask("inner", "'resource_group': 'outer'", gpus(1))
	f.server("a", "A100", 2)
	f.server("h1", "H100", 1)
	f.down("old")
	coretest.WantError(t, f.repair("outer"), api.Infeasible)
	f.server("h2", "H100", 1)
	f.must(f.repair("outer"))
	coretest.WantSame(t, f.lies("outer"), "h1:0 h2:0")
}

func TestAReservationByIndicesDoesNotFollowItsBundleToAnotherCard(t *testing.T) {
	f := withTwoModels(t)
	f.ask("outer", "'bundles': [{'GPU/H100/count': 1}]")
	f.ask("inner", "'resource_group': 'outer'",
		"'requests': [{'selector': {'instance': 'h'}, 'resources': {'device': {'name': 'H100', 'indices': [0]}}}]")
	f.down("h", 0)
	coretest.WantError(t, f.repair("outer"), api.InUse, "choice of cards")
}
