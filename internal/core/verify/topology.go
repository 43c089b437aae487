package verify

import (
	"fmt"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// topologyIsObeyed checks each level of the topology. It excuses the instances that an edit stays on, whose
// attributes may have changed since the grant.
func (c *checker) topologyIsObeyed() error {
	topology := c.request.Demand.Topology
	for depth, level := range topology {
		groups := c.groupsAt(topology[:depth+1])
		if !liesInOneDomainEach(groups, level) || (level.Rule == demand.Distinct && !areDistinct(groups)) {
			return fmt.Errorf("the instances do not obey the rule %s for %q", level.Rule, level.Attribute)
		}
	}
	return nil
}

// groupDomains has the domains of one group of parts: those of the instances that it joins, and those of the
// instances that it stays on.
type groupDomains struct {
	joined, stayed map[string]bool
}

// groupsAt describes the groups of the narrowest of some levels, by their numbers.
func (c *checker) groupsAt(levels demand.Topology) map[int]groupDomains {
	sameGroups := c.request.Demand.SameGroups(c.request.Before)
	groups := map[int]groupDomains{}
	isExempt := c.request.Demand.ExemptRequests()
	rank := 0
	for holds := range ledger.Runs(c.holds, samePart) {
		if isExempt[holds[0].Part.Request] {
			continue
		}
		number := levels[len(levels)-1].GroupOf(rank)
		rank++
		if groups[number].joined == nil {
			groups[number] = groupDomains{map[string]bool{}, map[string]bool{}}
		}
		for _, h := range holds {
			domain := c.node(h.Instance).Domain(levels)
			if c.old[h.Instance] == nil || !sameGroups {
				groups[number].joined[domain] = true
			} else if domain != "" {
				groups[number].stayed[domain] = true
			}
		}
	}
	return groups
}

func liesInOneDomainEach(groups map[int]groupDomains, level demand.Level) bool {
	for _, group := range groups {
		for domain := range group.joined {
			isApart := len(group.joined) > 1 || (len(group.stayed) > 0 && !group.stayed[domain])
			if domain == "" || (isApart && level.Forbids()) {
				return false
			}
		}
	}
	return true
}

// areDistinct reports whether each group that has come to a domain has that to itself.
func areDistinct(groups map[int]groupDomains) bool {
	users := map[string]int{}
	for _, group := range groups {
		for domain := range group.stayed {
			users[domain]++
		}
	}
	for _, group := range groups {
		for domain := range group.joined {
			if !group.stayed[domain] && users[domain] > 0 {
				return false
			}
			users[domain]++
		}
	}
	return true
}
