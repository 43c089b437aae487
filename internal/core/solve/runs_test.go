package solve_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

// neuronServer has chips of which some are drained, which breaks their runs as holds would.
func neuronServer(name, model string, count int, drained string) string {
	return coretest.Server(name, coretest.Cards(model, count, "'drained_indices': ["+drained+"]"))
}

func chips(model string, count int) string {
	return coretest.Portion(fmt.Sprintf("'device': {'name': '%s', 'quantity': %d}", model, count))
}

func TestNeuronChipsAreGrantedAsOneRun(t *testing.T) {
	l := coretest.NewLab(t, neuronServer("a", "Inf2", 8, "0, 2, 6"))
	coretest.WantLayout(t, l.Reserve(chips("Inf2", 2)), "a:3,4")
	l.Refuses("", chips("Inf2", 2), api.Busy)
	coretest.WantLayout(t, l.Reserve(chips("Inf2", 1)), "a:1")
}

func TestAResizedNeuronPartKeepsItsChipsInOneRun(t *testing.T) {
	l := coretest.NewLab(t, neuronServer("a", "Inf2", 8, ""))
	l.Hold("first", chips("Inf2", 4))
	l.Hold("resized", chips("Inf2", 2))
	l.Drop("first")
	coretest.WantLayout(t, l.Hold("resized", chips("Inf2", 3)), "a:3,4,5")
}

func TestTrn1GrantsFourOrEightChipsOnlyAligned(t *testing.T) {
	l := coretest.NewLab(t, neuronServer("a", "Trn1", 16, "0"))
	coretest.WantLayout(t, l.Reserve(chips("Trn1", 8)), "a:8,9,10,11,12,13,14,15")
	coretest.WantLayout(t, l.Reserve(chips("Trn1", 4)), "a:4,5,6,7")

	l = coretest.NewLab(t, neuronServer("a", "Trn1", 8, ""))
	l.Reserve(chips("Trn1", 1))
	l.Reserve(chips("Trn1", 4))
	l.Refuses("", chips("Trn1", 4), api.Busy)
}

func TestAGangOfNeuronPartsFindsTheRunsThatFitThemAll(t *testing.T) {
	bundle := func(count int) string { return fmt.Sprintf("{'NPU/Inf2/count': %d}", count) }

	// The 3 fits first in the run of four, which the two 2s need.
	l := coretest.NewLab(t, neuronServer("a", "Inf2", 8, "4"))
	holds := l.Reserve(coretest.Group("STRICT_PACK", bundle(3), bundle(2), bundle(2)))
	coretest.WantLayout(t, holds[:1], "a:5,6,7")

	// The nodes a and b have more free chips than c, but only c has two runs.
	l = coretest.NewLab(t,
		neuronServer("a", "Inf2", 8, "1, 3, 5"),
		neuronServer("b", "Inf2", 8, "1, 3, 5"),
		neuronServer("c", "Inf2", 8, "2, 3, 4, 5"))
	coretest.WantLayout(t, l.Reserve(coretest.Group("STRICT_PACK", bundle(2), bundle(2))), "c:0,1 c:6,7")
	l.Refuses("", coretest.Group("PACK", bundle(2), bundle(2), bundle(2)), api.Busy)
}

// runsFit tries every position of every part. free has the nodes' chips in a row, with an unusable one between nodes.
func runsFit(free []bool, sizes []int) bool {
	if len(sizes) == 0 {
		return true
	}
	for first := 0; first+sizes[0] <= len(free); first++ {
		if slices.Contains(free[first:first+sizes[0]], false) {
			continue
		}
		rest := slices.Clone(free)
		clear(rest[first : first+sizes[0]])
		if runsFit(rest, sizes[1:]) {
			return true
		}
	}
	return false
}

func TestNeuronGangsAreGrantedExactlyWhenTheirRunsFit(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		const chipsPerNode = 6
		var servers []string
		var free []bool
		for node := range rapid.IntRange(1, 3).Draw(rt, "nodes") {
			var drained []string
			for chip := range chipsPerNode {
				isFree := rapid.IntRange(0, 3).Draw(rt, "chip") > 0
				free = append(free, isFree)
				if !isFree {
					drained = append(drained, fmt.Sprint(chip))
				}
			}
			free = append(free, false)
			name := fmt.Sprint("n", node)
			servers = append(servers, neuronServer(name, "Inf2", chipsPerNode, strings.Join(drained, ",")))
		}
		sizes := rapid.SliceOfN(rapid.IntRange(1, 3), 1, 5).Draw(rt, "sizes")
		var bundles []string
		for _, size := range sizes {
			// The CPU never runs out. It only varies the order in which the solver takes the parts.
			millis := 1000 * rapid.IntRange(1, 6).Draw(rt, "cores")
			bundles = append(bundles, fmt.Sprintf("{'NPU/Inf2/count': %d, 'CPU': %d}", size, millis))
		}

		l := coretest.NewLab(t, servers...)
		holds, refusal := l.Try("", l.Request(coretest.Group("PACK", bundles...)))
		if fits := runsFit(free, sizes); fits != (refusal == nil) {
			rt.Fatalf("the runs fit: %t, but got %s, %+v", fits, coretest.Layout(holds), refusal)
		}
		for _, h := range holds {
			if h.Devices[len(h.Devices)-1].Index-h.Devices[0].Index != len(h.Devices)-1 {
				rt.Fatalf("a part of %s has a gap", coretest.Layout(holds))
			}
		}
	})
}
