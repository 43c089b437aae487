package coretest

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// rankOf gives the rank of a [verdict], and reports whether the parts obey the topology.
func (o Oracle) rankOf(d demand.Demand, chosen [][]Way) (rank []int, obeys bool) {
	bound := withoutSeats(d, chosen)
	for depth, level := range d.Topology {
		domainOfGroup := map[int]string{}
		var domains []string
		for position, ways := range bound {
			for _, h := range ways[0] {
				domain, hasValues := domainOf(o.instance(h.Instance), d.Topology[:depth+1])
				group := position / level.GroupSize
				had, isKnown := domainOfGroup[group]
				isSplit := isKnown && had != domain && (level.Rule == demand.Distinct || level.GroupSize > 1)
				if !hasValues || isSplit {
					return nil, false
				}
				domainOfGroup[group] = domain
				if !slices.Contains(domains, domain) {
					domains = append(domains, domain)
				}
			}
		}
		tooMany := level.Rule == demand.Same && len(domains) > 1
		tooFew := level.Rule == demand.Distinct && len(domains) < len(domainOfGroup)
		if tooMany || tooFew {
			return nil, false
		}
		rank = append(rank, len(domains))
	}
	return append(rank, o.missesOfFirstPreference(d, chosen)), true
}

// withoutSeats leaves out the parts that ask only for seats, unless all do.
func withoutSeats(d demand.Demand, chosen [][]Way) [][]Way {
	var others [][]Way
	for position, part := range d.Parts {
		hasSeats := len(part.Devices) > 0 && part.Devices[0].Classes[0] == api.Custom
		if !hasSeats || part.CPUMillis+part.MemoryBytes+part.DiskBytes > 0 {
			others = append(others, chosen[position])
		}
	}
	if others == nil {
		return chosen
	}
	return others
}

func domainOf(instance demand.Instance, levels demand.Topology) (name string, hasValues bool) {
	for _, level := range levels {
		value := instance.Attributes[level.Attribute]
		if value == "" {
			return "", false
		}
		name += value + "/"
	}
	return name, true
}

// missesOfFirstPreference takes every preference to have the form NAME == VALUE.
func (o Oracle) missesOfFirstPreference(d demand.Demand, chosen [][]Way) int {
	misses := 0
	for position, ways := range chosen {
		prefer := d.Parts[position].Selector.Prefer
		if len(prefer) > 0 && o.instance(ways[0][0].Instance).Attributes[prefer[0].Attribute] != prefer[0].Values[0] {
			misses++
		}
	}
	return misses
}

// NewTopologyScene is [NewScene] with up to five instances in racks and spines. The same rack names occur in
// both spines, and half of the instances have the fabric roce.
func NewTopologyScene(t *rapid.T, among ...Theme) *Scene {
	s := &Scene{Lab: NewLab(t), Drawer: newDrawer(t, among...)}
	for _, name := range []string{"a", "b", "c", "d", "e"}[:Pick(t, 3, 4, 5, 5)] {
		instance := s.ParseInstance(s.DrawInstance(name))
		instance.Attributes = map[string]string{
			"spine": Pick(t, "s1", "s1", "s2"), "rack": Pick(t, "r1", "r2", "r3"), "fabric": Pick(t, "ib", "roce"),
		}
		if s.OneIn(12) {
			delete(instance.Attributes, Pick(t, "spine", "rack"))
		}
		if s.CheckInstance(instance, Noon) == nil {
			s.Logf("%s %v %d cores %+v", name, instance.Attributes, len(instance.Cores), instance.Cards)
			s.PutInstance(instance)
			s.Instances = append(s.Instances, instance)
		}
	}
	if s.OneIn(2) {
		s.Offer("other", s.DrawSpec(2).String())
	}
	if s.OneIn(4) {
		s.DrawQuota()
	}
	return s
}

// TopologyRules draws a strategy and one or two topology levels that are valid for a number of parts.
func (d Drawer) TopologyRules(parts int) string {
	sizes := slices.DeleteFunc([]int{1, 1, 2, 3, 4}, func(size int) bool { return parts%size != 0 })
	rules := []string{"same", "fewest", "fewest", "distinct"}
	strategies := []string{"PACK", "PACK", "PACK", "SPREAD", "STRICT_SPREAD", "None", "STRICT_PACK"}
	var levels []string
	for _, attribute := range Pick(d.T, []string{"rack"}, []string{"spine", "rack"}, []string{"spine", "rack"}) {
		rule, size := Pick(d.T, rules...), Pick(d.T, sizes...)
		levels = append(levels, Level(attribute, rule, size))
		if rule == "distinct" {
			rules = rules[1:]
			strategies = slices.DeleteFunc(strategies, func(s string) bool { return s == "STRICT_PACK" })
		}
		if rule == "distinct" || (rule == "fewest" && size > 1) {
			sizes = slices.DeleteFunc(sizes, func(narrower int) bool { return size%narrower != 0 })
		}
	}
	return fmt.Sprintf("'strategy': '%s', %s", Pick(d.T, strategies...), Levels(levels...))
}

// Level spells a topology level.
func Level(attribute, rule string, groupSize int) string {
	return fmt.Sprintf("{'attribute': '%s', 'rule': '%s', 'group_size': %d}", attribute, rule, groupSize)
}

// Levels spells the topology levels of a claim.
func Levels(levels ...string) string {
	return "'topology_levels': [" + strings.Join(levels, ", ") + "]"
}
