package demand

import (
	"fmt"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Topology says how a claim's parts lie over the values of some attributes, the widest first.
//
// A domain is the instances that share their values at one level and at all wider ones. So the rack "r1" of one
// spine and the rack "r1" of another are two domains. An instance that lacks any of the values is in none.
type Topology []Level

// Level is one attribute of a [Topology].
type Level struct {
	Attribute string
	Rule      Rule
	// GroupSize is how many consecutive parts share a domain. It is 1 under [Same], where all do.
	GroupSize int
}

// Rule says how the groups of parts are spread over the domains of a [Level].
type Rule string

// The rules.
const (
	Same     Rule = "same"     // all in one domain
	Fewest   Rule = "fewest"   // in as few as possible
	Distinct Rule = "distinct" // each in its own
)

// Rules lists every rule.
func Rules() []Rule { return []Rule{Same, Fewest, Distinct} }

// IsColocation reports whether the topology is one level of [Same], which is what colocate_by means.
func (t Topology) IsColocation() bool { return len(t) == 1 && t[0].Rule == Same }

// Shared is the levels at which all the parts lie in one domain. Those end with the narrowest level of [Same].
func (t Topology) Shared() Topology {
	end := len(t)
	for end > 0 && t[end-1].Rule != Same {
		end--
	}
	return t[:end]
}

// LargestGroup is the largest group size of any level, or 1. Every other one divides it.
func (t Topology) LargestGroup() int {
	largest := 1
	for _, level := range t {
		largest = max(largest, level.GroupSize)
	}
	return largest
}

// GroupOf numbers the sets of parts that must share a domain of the level, given the rank of a part.
// See [Demand.Ranks].
func (l Level) GroupOf(rank int) int {
	if l.Rule == Same {
		return 0
	}
	return rank / l.GroupSize
}

// Forbids reports whether the level rules out any placement on instances that have its attribute.
func (l Level) Forbids() bool { return l.Rule != Fewest || l.GroupSize > 1 }

// SameGroups reports whether two demands have the same rules, and the parts that both have are in the same groups.
// While that holds, parts that stay where they are obey the topology as well as they did before.
func (d Demand) SameGroups(other Demand) bool {
	if !d.SameRules(other) || d.endsExemption(other) {
		return false
	}
	if d.Topology.LargestGroup() == 1 {
		return true
	}
	parts, otherParts := d.RankedParts(), other.RankedParts()
	common := min(len(parts), len(otherParts))
	return slices.EqualFunc(parts[:common], otherParts[:common], Part.Equal)
}

var levelsAt = api.Root.Field("topology_levels")

// levels reads colocate_by and the topology levels. It returns nil if a level has a problem or an unknown field.
func (c *checker) levels(claim api.Claim) Topology {
	colocateAt := api.Root.Field("colocate_by")
	attribute := c.optionalName(colocateAt, "attribute name", claim.ColocateBy)
	switch {
	case claim.ColocateBy != nil && len(claim.TopologyLevels) > 0:
		detail := "Colocating by an attribute is short for one topology level with the rule same, " +
			"so a claim cannot have both. Write it as a level beside the others."
		c.fail(colocateAt, "Colocation beside topology levels", detail, removeField(colocateAt))
		return nil
	case attribute != "":
		return Topology{{Attribute: attribute, Rule: Same, GroupSize: 1}}
	case !c.fewEnough(levelsAt, "topology levels", len(claim.TopologyLevels), api.MaxTopologyLevels):
		return nil
	}

	before := c.failures
	var topology Topology
	for i, written := range claim.TopologyLevels {
		topology = append(topology, c.level(levelsAt.Index(i), written, topology))
	}
	if c.failures > before || c.unknown.Touches(levelsAt) {
		return nil
	}
	for i := range topology {
		c.checkNesting(i, topology)
	}
	if c.failures > before {
		return nil
	}
	return topology
}

// level reads one topology level, which comes after some wider ones.
func (c *checker) level(at api.Path, written api.TopologyLevel, wider Topology) Level {
	attributeAt := at.Field("attribute")
	isRepeated := slices.ContainsFunc(wider, func(other Level) bool { return other.Attribute == written.Attribute })
	if c.name(attributeAt, "attribute name", written.Attribute) && isRepeated {
		c.failf(attributeAt, "Duplicate topology level",
			"Another level has the attribute %s. Remove one of them.", spell.Quote(written.Attribute))
	}
	rule, _ := oneOf(c, at.Field("rule"), "topology rule", written.Rule, Rules())
	size, _ := c.optionalBetween(at.Field("group_size"), "group size", written.GroupSize, 1, 1, api.MaxParts)
	if rule == Same {
		size = 1
	}
	return Level{Attribute: written.Attribute, Rule: rule, GroupSize: int(size)}
}

// checkNesting checks that the groups of the level at an index fit inside those of the wider levels.
func (c *checker) checkNesting(index int, topology Topology) {
	level := topology[index]
	at := levelsAt.Index(index)
	for _, wider := range topology[:index] {
		hasGroups := wider.Rule == Distinct || wider.GroupSize > 1
		switch {
		case wider.Rule == Distinct && level.Rule == Same:
			c.failf(at.Field("rule"), "Impossible topology",
				"Parts in distinct values of %s cannot share one %s inside it. List the widest level first. To keep "+
					"each group in one %[2]s, give this level the rule distinct and the same group size.",
				spell.Quote(wider.Attribute), spell.Quote(level.Attribute))
			return
		case hasGroups && wider.GroupSize%level.GroupSize != 0:
			c.failf(at.Field("group_size"), "Groups do not nest",
				"A group of %d parts in one %s does not divide a group of %s in one %s. "+
					"List the widest level first, and make its group size a multiple of this one.",
				level.GroupSize, spell.Quote(level.Attribute),
				spell.Count(wider.GroupSize, "part"), spell.Quote(wider.Attribute))
			return
		}
	}
}

// fitTopology checks the topology against the parts, which are listed at a path. It has the elastic requests grow
// by whole groups.
func (c *checker) fitTopology(partsAt api.Path, d *Demand) {
	if c.failures > 0 || c.unknown.Touches(partsAt) { // The number of parts may be wrong.
		return
	}
	for i, level := range d.Topology {
		if problem := d.problemWithGroupsOf(level.GroupSize); problem != "" {
			c.failf(levelsAt.Index(i).Field("group_size"), "Incomplete group", "%s", problem)
			d.Topology = nil
			return
		}
		if level.Rule == Distinct && d.Strategy == StrictPack && len(d.RankedParts()) > level.GroupSize {
			c.failf(api.Root.Field("strategy"), "Impossible strategy",
				"STRICT_PACK puts all parts on one instance, but they must have distinct values of %s. "+
					"Choose another strategy.", spell.Quote(level.Attribute))
		}
	}
	isExempt := d.ExemptRequests()
	for i, e := range d.Elastic {
		if !isExempt[e.Request] {
			d.Elastic[i].Step = d.Topology.LargestGroup()
		}
	}
}

// problemWithGroupsOf says why the parts do not make whole groups of a size, or is "".
func (d Demand) problemWithGroupsOf(size int) string {
	isExempt := d.ExemptRequests()
	if count := len(d.RankedParts()); count%size != 0 {
		parts := spell.Count(count, "part")
		if len(isExempt) > 0 {
			parts += " besides its seats"
		}
		return fmt.Sprintf("The claim has %s, which is no multiple of the group size of %d. Change one of the two.",
			parts, size)
	}
	for _, e := range d.Elastic {
		if (e.Most-e.Least)%size != 0 && !isExempt[e.Request] {
			return fmt.Sprintf("The request %s grows by groups of %d, so it cannot go from %d parts to %d. "+
				"Make its maximum quantity %d, or change the group size.",
				spell.Quote(e.Request), size, e.Least, e.Most, e.Most+size-(e.Most-e.Least)%size)
		}
	}
	return ""
}

// RecordGrant fills in GrantedWith from the allocations of a claim.
func (d *Demand) RecordGrant(claim api.Object) {
	if len(d.Topology) == 0 {
		return
	}
	d.GrantedWith = map[string]map[string]string{}
	for _, allocation := range api.AllocationsOf(claim) {
		d.GrantedWith[allocation.Instance] = allocation.Attributes
	}
}
