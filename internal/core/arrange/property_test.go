package arrange_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestMain(m *testing.M) { coretest.Main(m) }

// themes leaves out MIG, whose positions are too many for the oracle on five instances.
var themes = slices.Delete(slices.Clone(coretest.Themes), 2, 3)

func drawClaim(s *coretest.Scene, mostParts int) coretest.Spec {
	claim := s.DrawSpec(mostParts)
	claim.Rules = s.TopologyRules(len(claim.Parts))
	return claim
}

func TestAClaimIsPlacedExactlyWhenBruteForceCanAndInTheFewestDomains(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s := coretest.NewTopologyScene(t, themes...)
		s.Agrees(drawClaim(s, 4).String())
	})
}

func TestTheVerdictAndTheDomainsAreTheSameInAnyOrderOfParts(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s := coretest.NewTopologyScene(t, themes...)
		claim := s.DrawSpec(5)
		claim.Rules = s.TopologyRules(1) // The order says what a group is.
		outcome := func() string {
			r := s.Request(claim.String())
			holds, refusal := s.Try("new", r)
			return fmt.Sprint(coretest.CodeOf(holds, refusal), domainCounts(s.Lab, r.Demand.Topology, holds))
		}
		first := outcome()
		claim.Parts = rapid.Permutation(claim.Parts).Draw(t, "order")
		coretest.WantSame(t, outcome(), first)
	})
}

func TestAnEditKeepsWhatItCanAndObeysTheTopology(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s := coretest.NewTopologyScene(t, themes...)
		claim := drawClaim(s, 3)
		claim.Parts = claim.Parts[:min(len(claim.Parts), 2)]
		claim.Rules = s.TopologyRules(len(claim.Parts))
		if !s.Offer("claim", claim.String()) {
			return
		}
		before := s.Requests["claim"].Demand
		check := s.CheckKeeps
		if s.OneIn(2) {
			for range len(claim.Parts) {
				claim.Parts = append(claim.Parts, s.Part(claim))
			}
		} else {
			claim.Rules = s.TopologyRules(len(claim.Parts))
		}
		s.Log("edit", claim)
		edit := s.Request(claim.String())
		if !edit.Demand.SameRules(before) {
			check = s.CheckMovesFewest
		}
		check(s.OracleFor("claim", ""), edit, coretest.ByPart(before, s.Holds["claim"]))
	})
}

func TestAsManyEqualPartsMeetAPreferenceAsTheFewestDomainsAllow(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s := coretest.NewTopologyScene(t, themes[0], themes[1])
		parts := coretest.Pick(t, 1, 2, 3, 4)
		rules := coretest.Pick(t, s.Rules(), s.TopologyRules(1))
		bundles := slices.Repeat([]string{s.Part(coretest.Spec{IsGroup: true})}, parts)
		rules += ", 'selector': {'prefer': ['fabric == roce']}"
		s.Agrees(coretest.Spec{IsGroup: true, Rules: rules, Parts: bundles}.String())
	})
}

func TestPreferencesChangeNeitherTheVerdictNorTheNumberOfDomains(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s := coretest.NewTopologyScene(t, themes...)
		r := s.Request(drawClaim(s, 5).String())
		plain, refusal := s.Try("new", r)
		prefer := s.Request(coretest.Whole("'prefer': ['fabric == roce', 'rack != r1', '@instance == e']"))
		for i := range r.Demand.Parts {
			r.Demand.Parts[i].Selector.Prefer = prefer.Demand.Parts[0].Selector.Prefer[i%3:]
		}
		preferring, again := s.Try("new", r)
		coretest.WantSame(t, coretest.CodeOf(preferring, again), coretest.CodeOf(plain, refusal))
		topology := r.Demand.Topology
		coretest.WantSame(t, domainCounts(s.Lab, topology, preferring), domainCounts(s.Lab, topology, plain))
	})
}

// This fleet is too large for the oracle, so the test tries every set of racks by itself.
func TestUpToSixteenNodesLieInTheFewestSpinesAndThenRacksAsNeighbours(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		racks := map[string]int{}
		for i := range 10 {
			racks[fmt.Sprintf("s%d/r%d", coretest.Pick(t, 1, 2, 3, 4), i)] = coretest.Pick(t, 1, 1, 2, 2, 3, 4, 5, 7)
		}
		size := coretest.Pick(t, 1, 1, 2, 3)
		nodes := size * rapid.IntRange(1, 16/size).Draw(t, "groups")
		l := fleetOf(t, racks)
		r := l.Request(gang(nodes, level("spine", "fewest"), coretest.Level("rack", "fewest", size)))
		holds, _ := l.Try("", r)
		coretest.WantSame(t, domainCounts(l, r.Demand.Topology, holds), fewestSpinesAndRacks(racks, nodes, size))
		if !slices.IsSorted(racksOf(holds)) {
			t.Fatalf("the parts of one rack are no neighbours: %v", racksOf(holds))
		}
	})
}

func fewestSpinesAndRacks(racks map[string]int, nodes, groupSize int) []int {
	names := slices.Sorted(maps.Keys(racks))
	best := []int{0, 0}
	for set := range 1 << len(names) {
		spines := map[string]bool{}
		var room, count int
		for i, name := range names {
			if set&(1<<i) != 0 {
				spine, _, _ := strings.Cut(name, "/")
				spines[spine] = true
				room += racks[name] / groupSize * groupSize
				count++
			}
		}
		if counts := []int{len(spines), count}; room >= nodes && (best[0] == 0 || slices.Compare(counts, best) < 0) {
			best = counts
		}
	}
	return best
}

func domainCounts(l *coretest.Lab, topology demand.Topology, holds []api.Hold) []int {
	var counts []int
	for depth := range topology {
		domains := map[string]bool{}
		for _, h := range holds {
			domains[l.State(h.Instance).Node.Domain(topology[:depth+1])] = true
		}
		counts = append(counts, len(domains))
	}
	return counts
}
