package state_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

// driftingFleet has one gang under a topology, on servers that fail and change their racks and spines.
// The gang is a reservation, or a group with a reservation inside.
type driftingFleet struct {
	*fleet
	random    *rand.Rand
	isGroup   bool
	groupSize int
	rules     string
}

const driftingServers = 7

func newDriftingFleet(t *testing.T, seed uint64) *driftingFleet {
	f := &driftingFleet{random: rand.New(rand.NewPCG(seed, 0))}
	f.fleet = newFleet(logged{t, seed, &f.fleet})
	put[api.ResourceType](f.fleet, "server", "'attributes': [{'name': 'rack'}, {'name': 'spine'}]")
	for i := range driftingServers {
		f.rewire(i)
	}
	f.licences("flexlm", 4)
	f.isGroup = f.random.IntN(2) == 0
	f.groupSize = pick(f.random, 1, 2)
	f.rules = f.anyRules(f.groupSize)
	return f
}

// rewire puts a server in any rack and spine, or in none.
func (f *driftingFleet) rewire(server int) {
	attributes := fmt.Sprintf("'spine': 's%d'", pick(f.random, 1, 1, 2))
	if f.random.IntN(10) > 0 {
		attributes += fmt.Sprintf(", 'rack': 'r%d'", f.random.IntN(3))
	}
	f.server(fmt.Sprint("n", server), []string{"H100", "H100", "A100"}[server%3], 2, "'attributes': {"+attributes+"}")
}

func (f *driftingFleet) anyRules(groupSize int) string {
	byRack := coretest.Level("rack", pick(f.random, "same", "fewest", "distinct"), groupSize)
	bySpine := coretest.Level("spine", pick(f.random, "same", "fewest"), pick(f.random, 1, groupSize))
	levels := pick(f.random, coretest.Levels(byRack), coretest.Levels(bySpine, byRack))
	return levels + pick(f.random, "", "", ", 'strategy': 'SPREAD'", ", 'same_model': true")
}

func (f *driftingFleet) anyGang() string {
	parts := f.groupSize * (1 + f.random.IntN(3))
	if f.isGroup {
		bundles := []string{"{'GPU/.+/count': 1}"}
		for range parts - 1 {
			bundles = append(bundles, fmt.Sprintf("{'GPU/.+/count': %d}", pick(f.random, 1, 1, 2)))
		}
		return "'bundles': [" + strings.Join(bundles, ", ") + "]"
	}
	const format = "'requests': [{'name': 'b', 'selector': {'quantity': %d, 'max_quantity': %d}, 'resources': {%s}}%s]"
	seat := pick(f.random, "", "", ", "+oneSeat("a"), ", "+oneSeat("c"))
	resources := pick(f.random, "'gpu': 1", "'gpu': 1", "'gpu': 2", "'device': {'names': ['A100', 'H100']}")
	return fmt.Sprintf(format, parts, parts+pick(f.random, 0, f.groupSize), resources, seat)
}

// step does one thing, which may be refused. It reports whether that was a repair which moved something.
func (f *driftingFleet) step() bool {
	if f.state.Ledger().Claim("gang") == nil {
		_ = f.try("gang", f.anyGang(), f.rules)
		return false
	}
	server := f.random.IntN(driftingServers)
	switch f.random.IntN(10) {
	case 0, 1, 2:
		f.rewire(server)
	case 3:
		f.down(fmt.Sprint("n", server))
		f.up(fmt.Sprint("n", (server+1)%driftingServers))
		f.up(fmt.Sprint("n", (server+2)%driftingServers))
	case 4, 5:
		_ = f.edit("gang", f.anyGang(), pick(f.random, f.rules, f.rules, f.rules, f.anyRules(f.groupSize)))
	case 6:
		const inner = "'resource_group': 'gang', 'requests': [{'selector': {'quantity': 2}, 'resources': {'gpu': 1}}]"
		if f.isGroup && f.state.Ledger().Claim("inner") == nil {
			_ = f.try("inner", inner, f.anyRules(pick(f.random, 1, 2)))
		}
	default:
		return f.checkRepair(pick(f.random, "gang", "gang", "inner"))
	}
	return false
}

func (f *driftingFleet) checkRepair(id string) bool {
	if f.state.Ledger().Claim(id) == nil {
		return false
	}
	problems, lay := f.problems(id), f.lies(id)
	if f.repair(id) != nil {
		return false
	}
	if left := f.problems(id); left != "" {
		f.t.Fatalf("%s %v had %s on %s. It is repaired on %s, and has %s",
			id, f.spec(id).Claim.Demand.Topology, problems, lay, f.lies(id), left)
	}
	return problems != ""
}

// The harness fails on any placement that does not pass its check.
func TestAfterAttributesHaveDriftedEditsPassTheirCheckAndRepairsLeaveNoProblem(t *testing.T) {
	t.Parallel()
	repairs := 0
	for _, seed := range seeds(100) {
		f := newDriftingFleet(t, seed)
		for range 30 {
			if f.step() {
				repairs++
			}
		}
	}
	if repairs < 50 {
		t.Errorf("the histories had only %d repairs", repairs)
	}
}
