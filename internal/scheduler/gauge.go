package scheduler

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// bulk is amounts that add up over parts and over sites.
type bulk [6]int64

// The amounts in a bulk.
const (
	bulkCards = iota
	bulkMillis
	bulkMemory
	bulkDisk
	bulkCores
	bulkParts
)

func (b bulk) plus(other bulk) bulk {
	for i := range b {
		b[i] = sum(b[i], other[i])
	}
	return b
}

func (b bulk) minus(other *bulk) bulk {
	for i := range b {
		b[i] -= other[i]
	}
	return b
}

func (b *bulk) covers(other *bulk) bool {
	for i := range b {
		if b[i] < other[i] {
			return false
		}
	}
	return true
}

func bulkOf(sh *shape) bulk {
	return bulk{sh.cards, sh.takes.millis, sh.takes.memory, sh.takes.disk, sh.takes.cores, 1}
}

// gauge measures how much of a room some shapes could use.
type gauge struct {
	shapes []*shape
	needs  []*need
	wanted bulk // by all the parts
	grain  bulk // whatever the parts take is a multiple of this
}

func newGauge(shapes []*shape) *gauge {
	g := &gauge{shapes: shapes}
	seen := map[*need]bool{}
	for _, sh := range shapes {
		takes := bulkOf(sh)
		for i := range takes {
			g.wanted[i] += takes[i] * int64(len(sh.parts))
		}
		for i := bulkMillis; i < len(takes); i++ {
			g.grain[i] = gcd(g.grain[i], takes[i])
		}
		for _, n := range sh.needs {
			if !seen[n] && n.Kind != demand.Share {
				seen[n], g.needs, g.grain[bulkCards] = true, append(g.needs, n), gcd(g.grain[bulkCards], n.size)
			}
		}
	}
	slices.SortStableFunc(g.needs, func(a, b *need) int { return int(a.size - b.size) })
	return g
}

// offer is the most of each amount that the parts could take from a site.
func (g *gauge) offer(s *site) bulk {
	r := &s.room
	offer := bulk{g.usableCards(s), r.millis, r.memory, r.disk, r.cores, g.wanted[bulkParts]}
	if len(g.shapes) == 1 {
		offer[bulkParts] = g.shapes[0].copies(s.machine, r)
	}
	for i, amount := range offer {
		if offer[i] = min(amount, g.wanted[i]); offer[i] < g.wanted[i] && i != bulkCards {
			offer[i] -= offer[i] % g.grain[i]
		}
	}
	return offer
}

func (g *gauge) usableCards(s *site) int64 {
	var usable int64
	for i := range s.banks {
		b := &s.banks[i]
		smallest := slices.IndexFunc(g.needs, func(n *need) bool { return n.servedBy(b.kind) })
		if smallest < 0 {
			continue
		}
		for _, c := range s.room.cards[b.first:b.end] {
			if free := int64(c.free); !c.drained && free >= g.needs[smallest].size {
				usable += free - int64(int32(free)%int32(g.grain[bulkCards]))
			}
		}
	}
	return usable
}

// share is the part of the whole claim that an offer has room for, judged by its scarcest amount.
func (g *gauge) share(offer bulk) float64 {
	share := 1.0
	for i, wanted := range g.wanted {
		if wanted > 0 {
			share = min(share, float64(offer[i])/float64(wanted))
		}
	}
	return share
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
