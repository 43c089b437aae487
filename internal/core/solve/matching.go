package solve

import "slices"

// unmatched is the owner of a host that has no part.
const unmatched = -1

// hostsPerStep is how many hosts the matching passes over in a step. Most take one comparison of integers.
const hostsPerStep = 4

// matching is a maximum bipartite matching of parts to hosts, by augmenting paths (Kuhn's
// algorithm). The parts of one shape are a single vertex, which may own several hosts.
type matching struct {
	fitter Fitter
	shapes []*Shape
	hosts  []*host
	// takes and offers, by shape and by host, rule out most pairs without a look at the nodes.
	takes, offers []resourceVector
	owners        []int // for each host, the index of a shape, or unmatched
	owned         []int // the hosts that have an owner
	// nextHost is where each shape goes on looking for a host without an owner. A host
	// never loses its owner without getting another, so no shape has to look twice.
	nextHost []int
	visited  []bool // by shape
}

// matchToNewHosts gives one part each to as many as possible of the hosts that the claim
// is not on yet, and prefers earlier hosts. It returns those hosts and the owner of each.
// No layout opens more nodes than that, so it also sets bestPossible.
func (hs *hostSet) matchToNewHosts() (hosts []*host, owners []int) {
	hosts = slices.DeleteFunc(slices.Clone(hs.hosts), func(h *host) bool { return h.kept })
	shapes := hs.problem.Shapes
	m := &matching{
		fitter:   hs.problem.newFitter(),
		shapes:   shapes,
		hosts:    hosts,
		owners:   slices.Repeat([]int{unmatched}, len(hosts)),
		nextHost: make([]int, len(shapes)),
		visited:  make([]bool, len(shapes)),
	}
	for _, h := range hosts {
		m.offers = append(m.offers, h.offer)
	}
	for i, sh := range shapes {
		m.takes = append(m.takes, vectorOf(sh))
		for given := 0; given < sh.Count() && len(m.owned) < len(hosts) && m.augment(i); given++ {
			// After a failure the marks stay, since those shapes lead nowhere until the matching changes.
			clear(m.visited)
		}
	}
	hs.bestPossible = len(m.owned)
	return hosts, m.owners
}

// augment finds one more host for a shape, if necessary by finding another for that host's owner.
func (m *matching) augment(shape int) bool {
	m.visited[shape] = true
	first := m.nextHost[shape]
	free := first
	for free < len(m.hosts) && (m.owners[free] != unmatched || !m.suits(free, shape)) {
		free++
	}
	m.nextHost[shape] = free
	m.fitter.steps.Spend(1 + (free-first)/hostsPerStep)
	if free < len(m.hosts) {
		m.owners[free] = shape
		m.owned = append(m.owned, free)
		return true
	}

	if !m.fitter.steps.Spend(len(m.owned) / hostsPerStep) {
		return false
	}
	for _, h := range m.owned {
		if owner := m.owners[h]; !m.visited[owner] && m.suits(h, shape) && m.augment(owner) {
			m.owners[h] = shape
			return true
		}
	}
	return false
}

func (m *matching) suits(host, shape int) bool {
	if !m.offers[host].covers(&m.takes[shape]) {
		return false
	}
	candidates := m.hosts[host].candidates
	for i := range candidates {
		if m.fitter.CanTake(candidates[i].state, m.shapes[shape]) {
			return true
		}
	}
	return false
}
