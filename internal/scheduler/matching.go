package scheduler

import "slices"

const unowned = -1

// matching gives hosts one part each, as many as can be, by augmenting paths.
// Equal parts are one vertex, which may own several hosts.
type matching struct {
	fitter
	shapes []*shape
	hosts  []*host
	// takes and sizes rule out most pairs without a look at the sites.
	takes, sizes []bulk
	owners       []int // for each host, a shape or unowned
	owned        []int // the hosts that have an owner
	// next is where each shape goes on looking for an unowned host. An owned one
	// stays owned, so no shape need look twice.
	next    []int
	visited []bool
}

// match returns the owner of each host, and how many have one. Earlier hosts are preferred.
func (d *domain) match(hosts []*host) (owners []int, matched int) {
	m := &matching{
		fitter: d.fitter(), shapes: d.shapes, hosts: hosts, owners: slices.Repeat([]int{unowned}, len(hosts)),
		next: make([]int, len(d.shapes)), visited: make([]bool, len(d.shapes)),
	}
	for _, h := range hosts {
		m.sizes = append(m.sizes, h.offer)
	}
	for i, sh := range d.shapes {
		m.takes = append(m.takes, bulkOf(sh))
		// What a failed search visited leads nowhere until the matching changes.
		for given := 0; given < len(sh.parts) && len(m.owned) < len(hosts) && m.augment(i); given++ {
			clear(m.visited)
		}
	}
	return m.owners, len(m.owned)
}

// augment finds a shape one more host, if need be by finding its owner another.
func (m *matching) augment(shape int) bool {
	m.visited[shape] = true
	first := m.next[shape]
	h := first
	for h < len(m.hosts) && (m.owners[h] != unowned || !m.suits(h, shape)) {
		h++
	}
	m.next[shape] = h
	if m.steps.spend(1 + (h-first)/4); h < len(m.hosts) {
		m.owners[h], m.owned = shape, append(m.owned, h)
		return true
	}
	if !m.steps.spend(len(m.owned) / 4) {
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
	sh := m.shapes[shape]
	return m.sizes[host].covers(&m.takes[shape]) &&
		slices.ContainsFunc(m.hosts[host].candidates, func(c candidate) bool { return m.fits(c.site, &c.room, sh) && sh.allows(c.site) })
}
