package state_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

// racked has servers whose names start with their rack, as "a1" does with the rack "a".
func racked(t *testing.T, names ...string) *fleet {
	f := newFleet(t)
	for _, name := range names {
		f.server(name, "H100", 1, rack(name[:1]))
	}
	return f
}

func byRack(rule string, groupSize int) string {
	return coretest.Levels(coretest.Level("rack", rule, groupSize))
}

func TestARepairKeepsAPartWithItsGroupAndOutOfTheOtherGroupsRacks(t *testing.T) {
	t.Parallel()
	f := racked(t, "a1", "a2", "b1", "b2")
	f.ask("gang", wholeNodes(4), byRack("distinct", 2))
	f.server("a3", "H100", 1, rack("a"))
	f.server("c1", "H100", 1, rack("c"))
	f.down("b1")
	coretest.WantError(t, f.repair("gang"), api.Infeasible, `a distinct "rack" for each 2 parts`)
	f.server("b3", "H100", 1, rack("b"))
	f.must(f.repair("gang"))
	coretest.WantSame(t, f.lies("gang"), "a1 a2 b3 b2")
}

func TestTheNodeThatWasMovedIsTheOneThatBreaksATopology(t *testing.T) {
	t.Parallel()
	for topology, want := range map[string]string{
		byRack("distinct", 1): "default[0] a1 topology_level",
		byRack("fewest", 1):   "",
	} {
		f := racked(t, "a1", "b1")
		f.ask("gang", wholeNodes(2), topology)
		f.spec("gang").Claim.Demand.GrantedWith = map[string]map[string]string{"a1": {"rack": "a"}, "b1": {"rack": "b"}}
		f.server("a1", "H100", 1, rack("b"))
		f.server("c1", "H100", 1, rack("c"))
		coretest.WantSame(t, f.problems("gang"), want)
		f.must(f.renew("gang", 0))
		f.must(f.repair("gang"))
		coretest.WantSame(t, f.problems("gang"), "")
	}
}

func TestAClaimWithGroupsShrinksWithoutBreakingThem(t *testing.T) {
	t.Parallel()
	f := racked(t, "a1", "a2", "b1", "b2", "c1", "c2")
	f.ask("gang", wholeNodes(6), byRack("fewest", 2))
	f.down("a2")
	f.must(f.edit("gang", wholeNodes(4), byRack("fewest", 2)))
	coretest.WantSame(t, f.lies("gang"), "c1 c2 b1 b2")
}

func TestAWaiterTakesTheFirstRoomThatItsTopologyAllows(t *testing.T) {
	t.Parallel()
	for topology, start := range map[string]int{
		byRack("fewest", 1): 20, byRack("distinct", 1): 20, byRack("same", 1): 30, byRack("fewest", 2): 30,
	} {
		f := racked(t, "a1", "a2", "b1")
		for name, length := range map[string]string{"a1": "10m", "b1": "20m", "a2": "30m"} {
			f.ask("on-"+name, "'requests': [{'selector': {'instance': '"+name+"'}}]", ttl(length))
		}
		f.ask("gang", wholeNodes(2), topology, waits)
		coretest.WantSame(t, f.expectedStarts()["gang"], minutes(start))
		f.advanceTo(minutes(60))
		coretest.WantSame(t, f.lastEvent("gang", api.ActionGranted).At, minutes(start))
	}
}
