package arrange

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// groupClass is the groups of one level that have equal parts, and so need not be told apart.
type groupClass struct {
	groups [][]part
	wanted room // by each group
	// shapes has the index of the shape of each part of a group, ascending.
	shapes []int
	// domains are those that a group may go to, in the order in which they are tried.
	domains []*domain
}

// groupSearch assigns the groups of one level to domains, by backtracking. Each domain then places its own parts.
type groupSearch struct {
	*search
	depth   int
	classes []*groupClass
	// loads has what each domain is given so far, and used lists the domains that have anything.
	loads map[*domain]load
	used  []*domain
	// tried has the placement of each load that has been tried, which is nil if it did not fit.
	tried map[loadKey]*placement
}

// load is the groups in one domain.
type load struct {
	parts  partSet
	placed *placement
	// groups tells which groups it has.
	groups string
}

type loadKey struct {
	domain *domain
	groups string
}

// placeGroups places some parts so that each of their groups lies in one of some domains.
func (s *search) placeGroups(depth int, set []*domain, parts partSet) *placement {
	g := groupSearch{search: s, depth: depth, loads: map[*domain]load{}, tried: map[loadKey]*placement{}}
	g.classes = s.classesOf(depth, set, parts)
	var best *placement
	g.assignClass(0, func() bool {
		best = g.placeAssigned()
		return best != nil
	})
	if best == nil {
		return nil
	}
	least := s.bound(depth, set, parts)
	s.improve(func() {
		if s.mayImprove(best, least) {
			g.assignClass(0, func() bool {
				best = better(best, g.placeAssigned())
				return !s.mayImprove(best, least)
			})
		}
	})
	return best
}

// classesOf sorts the groups of some parts into classes. Those with the fewest domains to go to come first, and
// then those with the largest parts. A group with a kept part is a class by itself.
func (s *search) classesOf(depth int, set []*domain, parts partSet) []*groupClass {
	level := s.levels[depth]
	var classes []*groupClass
	byShapes := map[string]*groupClass{}
	sameGroup := func(a, b part) bool { return level.GroupOf(a.position) == level.GroupOf(b.position) }
	for group := range ledger.Runs(parts.parts, sameGroup) {
		kept := level.keptGroups[level.GroupOf(group[0].position)]
		shapes, key := describeGroup(group)
		class := byShapes[key]
		if class == nil || kept != nil {
			one := newPartSet(group)
			class = &groupClass{wanted: one.wanted, shapes: shapes, domains: s.domainsFor(depth, set, one, kept)}
			classes = append(classes, class)
		}
		if kept == nil {
			byShapes[key] = class
		}
		class.groups = append(class.groups, group)
	}
	slices.SortStableFunc(classes, func(a, b *groupClass) int {
		return cmp.Or(len(a.domains)-len(b.domains), slices.Compare(a.shapes, b.shapes))
	})
	return classes
}

// describeGroup lists the indexes of a group's shapes, and gives a key that is equal for groups of equal parts.
func describeGroup(group []part) (shapes []int, key string) {
	names := make([]string, len(group))
	for i, p := range group {
		shapes = append(shapes, p.shape.index)
		names[i] = strconv.Itoa(p.shape.index) + p.shape.Filter.Key // Its filter may have been narrowed.
	}
	slices.Sort(shapes)
	slices.Sort(names)
	return shapes, strings.Join(names, "\x00")
}

// domainsFor lists the domains that one group may go to. kept is the domain of its kept parts, or nil.
func (s *search) domainsFor(depth int, set []*domain, group partSet, kept *domain) []*domain {
	switch {
	case kept != nil && slices.Contains(set, kept):
		return []*domain{kept}
	case kept != nil:
		return nil
	case s.levels[depth].Rule == demand.Distinct:
		_, set = splitKept(set)
	}
	var domains []*domain
	for _, c := range s.completions(depth, nil, set, group) {
		domains = append(domains, c.domain)
	}
	return domains
}

// assignClass assigns the groups of the classes from an index on, in every way. After each way it calls done, and
// stops if that reports true. It reports whether it has stopped so.
func (g *groupSearch) assignClass(class int, done func() bool) bool {
	if class == len(g.classes) {
		return done()
	}
	c := g.classes[class]
	// after has, for each domain, how many groups of the class the domains from that one on have room for.
	after := make([]int, len(c.domains)+1)
	for i, d := range slices.Backward(c.domains) {
		after[i] = after[i+1] + g.groupsWithin(d, c)
	}
	return g.problem.Steps.Spend(len(c.domains)*solve.StepsToVisit) && g.assignGroups(class, 0, 0, after, done)
}

// groupsWithin is an upper bound on how many more groups of a class a domain can take.
func (g *groupSearch) groupsWithin(d *domain, c *groupClass) int {
	had, isUsed := g.loads[d]
	most := len(c.groups)
	if g.levels[g.depth].Rule == demand.Distinct {
		most = 1
		if isUsed && !d.isKept { // Groups that are kept in one domain may each be completed there.
			return 0
		}
	}
	left := d.room.less(&had.parts.wanted)
	return left.times(&c.wanted, most)
}

// assignGroups assigns the groups of a class from one on to its domains from one on, and then the later classes.
func (g *groupSearch) assignGroups(class, group, firstDomain int, after []int, done func() bool) bool {
	c := g.classes[class]
	left := len(c.groups) - group
	if left == 0 {
		return g.assignClass(class+1, done)
	}
	for i := firstDomain; after[i] >= left && g.problem.Steps.Spend(1); i++ {
		d := c.domains[i]
		fewest := max(left-after[i+1], 1)
		for count := min(after[i]-after[i+1], left); count >= fewest && !g.problem.Steps.Exhausted(); count-- {
			undo, fits := g.add(d, class, group, count)
			stopped := fits && g.assignGroups(class, group+count, i+1, after, done)
			undo()
			if stopped {
				return true
			}
		}
	}
	return false
}

// add gives a domain so many groups of a class, from one on, and reports whether its load then fits.
func (g *groupSearch) add(d *domain, class, first, count int) (undo func(), fits bool) {
	had, isUsed := g.loads[d]
	added := slices.Concat(g.classes[class].groups[first : first+count]...)
	next := load{
		parts:  newPartSet(slices.Concat(had.parts.parts, added)),
		groups: had.groups + strconv.Itoa(class) + ":" + strconv.Itoa(first) + "+" + strconv.Itoa(count) + " ",
	}
	g.problem.Steps.Spend((len(next.parts.parts) + 1) * solve.StepsToAssign)
	key := loadKey{d, next.groups}
	placed, isKnown := g.tried[key]
	if !isKnown {
		placed = g.placeBelow(g.depth, []*domain{d}, next.parts)
		g.tried[key] = placed
	}
	next.placed = placed

	g.loads[d] = next
	if isUsed {
		return func() { g.loads[d] = had }, placed != nil
	}
	g.used = append(g.used, d)
	return func() {
		delete(g.loads, d)
		g.used = g.used[:len(g.used)-1]
	}, placed != nil
}

// placeAssigned joins the placements of the domains. If the quota or the strategy does not allow those together,
// it places all the parts at once, each in its domain. It returns nil if that fails too.
func (g *groupSearch) placeAssigned() *placement {
	joined := &placement{}
	for _, d := range g.used {
		joined.parts = append(joined.parts, g.loads[d].placed.parts...)
	}
	if !g.problem.AllowsTogether(joined.parts) {
		var parts []part
		for _, d := range g.used {
			parts = append(parts, narrowed(g.loads[d].parts.parts, g.conditions(d))...)
		}
		joined = g.placeBelow(g.depth, slices.Clone(g.used), newPartSet(parts))
	}
	if joined != nil {
		joined.cost = g.costOf(g.depth, joined.parts)
	}
	return joined
}
