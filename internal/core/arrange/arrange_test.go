package arrange_test

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

// fleetOf has so many 8-card nodes in each rack, which is named like "s1/r2". Its first node is "s1/r2/0".
func fleetOf(t coretest.Failer, racks map[string]int) *coretest.Lab {
	l := coretest.NewLab(t)
	for rack, nodes := range racks {
		for i := range nodes {
			l.Put(node(fmt.Sprint(rack, "/", i), rack))
		}
	}
	return l
}

func node(name, spineAndRack string, attributes ...string) string {
	spine, rack, _ := strings.Cut(spineAndRack, "/")
	attributes = append(attributes, fmt.Sprintf("'spine': '%s', 'rack': '%s'", spine, rack))
	return coretest.H100Server(name, 8, "'attributes': {"+strings.Join(attributes, ", ")+"}")
}

func level(attribute, rule string) string { return coretest.Level(attribute, rule, 1) }

func gang(nodes int, levels ...string) string {
	return fmt.Sprintf("{%s, 'requests': [{'selector': {'quantity': %d}}]}", coretest.Levels(levels...), nodes)
}

func racksOf(holds []api.Hold) []string {
	racks := make([]string, len(holds))
	for i, h := range holds {
		racks[i] = path.Dir(h.Instance)
	}
	return racks
}

func wantRacks(t *testing.T, holds []api.Hold, want string) {
	t.Helper()
	coretest.WantSame(t, strings.Join(racksOf(holds), " "), want)
}

func TestAColocatedClaimThatOneNodeCanTakeLeavesTheRoomierRackWhole(t *testing.T) {
	for _, small := range []string{
		"'requests': [{'resources': {'gpu': 8}}]",
		"'requests': [{'selector': {'type': 'server'}}]",
		"'bundles': [{'GPU/H100/count': 4}, {'GPU/H100/count': 3}]",
		"'strategy': 'STRICT_PACK', 'bundles': [{'GPU/H100/count': 4}, {'GPU/H100/count': 4}]",
	} {
		for _, padding := range []int{0, 200} { // A large fleet is sampled from its index.
			l := fleetOf(t, map[string]int{"s/big": 2, "s/small": 1})
			for i := range padding {
				l.Put(coretest.Server(fmt.Sprint("padding-", i)))
			}
			coretest.WantSame(t, racksOf(l.Reserve("{'colocate_by': 'rack', " + small + "}"))[0], "s/small")
			wantRacks(t, l.Reserve(gang(2, level("rack", "same"))), "s/big s/big")
		}
	}
}

func TestOneRackElseOneSpineTakesTheDomainsWithTheLeastRoom(t *testing.T) {
	l := fleetOf(t, map[string]int{"a/r1": 5, "a/r2": 4, "a/r3": 2, "b/r1": 3, "b/r2": 3, "c/r1": 1})
	levels := []string{level("spine", "same"), level("rack", "fewest")}
	for nodes, want := range map[int]string{
		1: "c/r1",
		3: "b/r1 b/r1 b/r1",
		4: "a/r2 a/r2 a/r2 a/r2",
		6: "b/r1 b/r1 b/r1 b/r2 b/r2 b/r2",
		7: "a/r1 a/r1 a/r1 a/r1 a/r1 a/r3 a/r3",
	} {
		holds, _ := l.Try("", l.Request(gang(nodes, levels...)))
		wantRacks(t, holds, want)
	}
	l.Refuses("", gang(12, levels...), api.Infeasible, `There is room for 11 such parts under colocation by "spine"`)
}

func TestARefusalCountsWhatGroupsAndDistinctValuesLeaveRoomFor(t *testing.T) {
	l := fleetOf(t, map[string]int{"a/r1": 5, "a/r2": 3, "a/r3": 1})
	l.Put(coretest.H100Server("unracked", 8))
	l.Refuses("", gang(4, level("rack", "distinct")), api.Infeasible,
		`room for 3 such parts under the rule of a distinct "rack" for each part`,
		`1 without a value of "rack" for the topology`)
	l.Refuses("", gang(8, coretest.Level("rack", "fewest", 2)), api.Infeasible,
		`room for 6 such parts under the rule of one "rack" for each 2 parts`)
	l.Hold("other", coretest.Whole("'instance': 'a/r2/0'"))
	l.Refuses("", gang(6, coretest.Level("rack", "distinct", 3)), api.Busy,
		`room for 3 such parts under the rule of a distinct "rack" for each 3 parts now`)
}

func TestAClaimGrowsInItsOwnDomainsFirstAndMovesNothing(t *testing.T) {
	l := fleetOf(t, map[string]int{"a/r1": 3, "a/r2": 6, "b/r1": 4})
	levels := []string{level("spine", "fewest"), level("rack", "fewest")}
	wantRacks(t, l.Hold("gang", gang(2, levels...)), "b/r1 b/r1")
	wantRacks(t, l.Hold("gang", gang(4, levels...)), "b/r1 b/r1 b/r1 b/r1")
	wantRacks(t, l.Hold("gang", gang(6, levels...)), "b/r1 b/r1 b/r1 b/r1 a/r1 a/r1")
}

func TestANewTopologyOnALargeClaimMovesOnlyThePartsThatBreakIt(t *testing.T) {
	racks := map[string]int{"a/r00": 2}
	for i := 1; i <= 14; i++ {
		racks[fmt.Sprintf("a/r%02d", i)] = 1
	}
	l := fleetOf(t, racks)
	before := l.Hold("gang", gang(14))
	after := l.Hold("gang", gang(14, level("rack", "distinct")))
	moved := 0
	for i := range before {
		if !before[i].Equal(after[i]) {
			moved++
		}
	}
	coretest.WantSame(t, moved, 1)
}

func TestEarlierPreferencesCountForMoreAndEachRequestHasItsOwn(t *testing.T) {
	for _, padding := range []int{0, 200} {
		l := coretest.NewLab(t,
			node("neither/0", "s/r1"), node("second/0", "s/r1", "'fabric': 'roce'"),
			node("first/0", "s/r1", "'ports': '8'"), node("both/0", "s/r1", "'ports': '8'", "'fabric': 'roce'"))
		for i := range padding {
			l.Put(coretest.Server(fmt.Sprint("padding/", i), "'drain': true"))
		}
		two, _ := l.Try("", l.Request(`{'requests': [
			{'name': 'a', 'selector': {'prefer': ['!ports', 'fabric == roce']}},
			{'name': 'b', 'selector': {'prefer': ['ports >= 4', 'fabric == ib']}}]}`))
		wantRacks(t, two, "second first")
		for _, want := range []string{"both", "first", "second", "neither"} {
			wantRacks(t, l.Reserve(coretest.Whole("'prefer': ['ports >= 4', 'fabric == roce']")), want)
		}
	}
}
