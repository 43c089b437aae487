package scheduler_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

// These tests hold each of demand.Strategies to coretest.RuleOf. They fail for a new strategy
// until the solver, the scheduler, the refusals and verify all know it.

// gangSize is the number of parts that a claim in these tests starts with.
const gangSize = 4

// gangOf spells a resource group whose parts take one card each.
func gangOf(strategy demand.Strategy, parts int) string {
	return group(string(strategy), slices.Repeat([]string{h100(1)}, parts)...)
}

// onEachTightFleet runs a test for each strategy, on each number of instances up to gangSize.
// The fleet has exactly gangSize cards, so a gang can only lie on all of its instances.
func onEachTightFleet(t *testing.T, test func(t *testing.T, l *coretest.Lab, s demand.Strategy, instances int)) {
	for _, strategy := range demand.Strategies() {
		for instances := 1; instances <= gangSize; instances++ {
			t.Run(fmt.Sprint(strategy, "/", instances), func(t *testing.T) {
				l := coretest.Identical(t, instances-1, cards("H100", 1))
				l.Put(h100Server("rest", gangSize-(instances-1)))
				test(t, l, strategy, instances)
			})
		}
	}
}

func TestEveryStrategyIsCheckedByVerify(t *testing.T) {
	onEachTightFleet(t, func(t *testing.T, l *coretest.Lab, strategy demand.Strategy, instances int) {
		holds, _ := l.Try("", l.Request(gangOf(demand.None, gangSize)))
		err := l.Verify(l.Request(gangOf(strategy, gangSize)), holds)
		if allowed := coretest.RuleOf(strategy).Allows(gangSize, instances); allowed != (err == nil) {
			t.Errorf("the rule allows %s: %t; verify says: %v", layout(holds), allowed, err)
		}
	})
}

func TestEveryStrategyIsObeyedByANewClaim(t *testing.T) {
	onEachTightFleet(t, func(_ *testing.T, l *coretest.Lab, strategy demand.Strategy, instances int) {
		gang := gangOf(strategy, gangSize)
		if coretest.RuleOf(strategy).Allows(gangSize, instances) {
			l.Hold("gang", gang)
		} else {
			l.Refuses("gang", gang, api.Infeasible, "There is room for", "under "+string(strategy))
		}
	})
}

func TestEveryStrategyIsObeyedByAClaimThatChangesToIt(t *testing.T) {
	onEachTightFleet(t, func(_ *testing.T, l *coretest.Lab, strategy demand.Strategy, instances int) {
		l.Hold("gang", gangOf(demand.None, gangSize))
		gang := gangOf(strategy, gangSize)
		if coretest.RuleOf(strategy).Allows(gangSize, instances) {
			l.Hold("gang", gang)
		} else {
			l.Refuses("gang", gang, api.Infeasible)
		}
	})
}

func TestEveryStrategyIsObeyedByAClaimThatGrows(t *testing.T) {
	for added := 1; added <= 2; added++ {
		onEachTightFleet(t, func(_ *testing.T, l *coretest.Lab, strategy demand.Strategy, instances int) {
			rule := coretest.RuleOf(strategy)
			if !rule.Allows(gangSize, instances) {
				return
			}
			l.Hold("gang", gangOf(strategy, gangSize))
			for i := range added {
				l.Put(h100Server(fmt.Sprint("added-", i), 1))
			}
			grown := gangOf(strategy, gangSize+added)
			if rule.Allows(gangSize+added, instances+added) {
				l.Hold("gang", grown)
			} else {
				l.Refuses("gang", grown, api.Infeasible, string(strategy))
			}
		})
	}
}

func TestEveryStrategyGetsTheNumberOfInstancesThatItPrefers(t *testing.T) {
	for _, strategy := range demand.Strategies() {
		l := coretest.Identical(t, gangSize, cards("H100", 2))
		l.Put(h100Server("roomy", gangSize))
		got := coretest.CountInstances(l.Reserve(gangOf(strategy, gangSize)))
		rule := coretest.RuleOf(strategy)
		if (rule.PrefersFewest && got != 1) || (rule.PrefersMost && got != gangSize) {
			t.Errorf("%s put %d parts on %d instances", strategy, gangSize, got)
		}
	}
}
