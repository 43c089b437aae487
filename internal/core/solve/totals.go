package solve

import (
	"cmp"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// resourceVector has the quantities that add up over parts and over nodes.
type resourceVector [6]int64

// The dimensions of a resourceVector.
const (
	dimCards = iota // in ten-thousandths
	dimMillis
	dimMemory
	dimDisk
	dimCores
	dimParts
)

func vectorOf(sh *Shape) resourceVector {
	return resourceVector{sh.cards, sh.Takes.Millis, sh.Takes.Memory, sh.Takes.Disk, sh.Takes.Cores, 1}
}

func (v resourceVector) plus(other resourceVector) resourceVector {
	for i := range v {
		v[i] = ledger.Sum(v[i], other[i])
	}
	return v
}

func (v resourceVector) minus(other *resourceVector) resourceVector {
	for i := range v {
		v[i] -= other[i]
	}
	return v
}

func (v *resourceVector) covers(other *resourceVector) bool {
	for i := range v {
		if v[i] < other[i] {
			return false
		}
	}
	return true
}

// Totals is what some shapes need in all. It measures how much of a node they could use.
type Totals struct {
	shapes []*Shape
	// needs has each distinct need that has a size, the smallest first.
	needs  []*Need
	wanted resourceVector
	// unit is the greatest common divisor of what the parts take. Any remainder of it is of no use to them.
	unit resourceVector
}

// NewTotals adds up shapes.
func NewTotals(shapes []*Shape) *Totals {
	t := &Totals{shapes: shapes}
	seen := map[*Need]bool{}
	for _, sh := range shapes {
		for dim, takes := range vectorOf(sh) {
			t.wanted[dim] += takes * int64(sh.Count())
			if dim != dimCards {
				t.unit[dim] = gcd(t.unit[dim], takes)
			}
		}
		for _, need := range sh.Needs {
			for _, n := range need.eachChoice() {
				if !seen[n] && n.Device.Kind != demand.Share {
					seen[n] = true
					t.needs = append(t.needs, n)
					t.unit[dimCards] = gcd(t.unit[dimCards], n.size)
				}
			}
		}
	}
	slices.SortStableFunc(t.needs, func(a, b *Need) int { return cmp.Compare(a.size, b.size) })
	return t
}

// Cards is what all the parts take of cards, in ten-thousandths.
func (t *Totals) Cards() int64 { return t.wanted[dimCards] }

// Amounts is what all the parts take besides cards.
func (t *Totals) Amounts() ledger.Amounts {
	w := &t.wanted
	return ledger.Amounts{Millis: w[dimMillis], Cores: w[dimCores], Memory: w[dimMemory], Disk: w[dimDisk]}
}

// offerOf is the most of each dimension that the parts could take from a node or bundle.
func (t *Totals) offerOf(s *ledger.NodeState) resourceVector {
	free := &s.Free.Amounts
	offer := resourceVector{t.UsableCards(s), free.Millis, free.Memory, free.Disk, free.Cores, t.wanted[dimParts]}
	if len(t.shapes) == 1 {
		offer[dimParts] = t.shapes[0].copies(s.Node, &s.Free)
	}
	for dim := range offer {
		offer[dim] = min(offer[dim], t.wanted[dim])
		if offer[dim] < t.wanted[dim] && dim != dimCards {
			offer[dim] -= offer[dim] % t.unit[dim]
		}
	}
	return offer
}

// UsableCards is how much of the free cards the parts could use, in ten-thousandths.
func (t *Totals) UsableCards(s *ledger.NodeState) int64 {
	var usable int64
	for i := range s.Node.Banks {
		b := &s.Node.Banks[i]
		smallest := slices.IndexFunc(t.needs, func(n *Need) bool { return n.ServedBy(b.Kind) })
		if smallest < 0 {
			continue
		}
		for _, c := range s.Free.Cards[b.First:b.End] {
			free := int32(c.Fraction) // Division is quicker in 32 bits.
			if !c.OutOfService && int64(free) >= t.needs[smallest].size {
				usable += int64(free - free%int32(t.unit[dimCards]))
			}
		}
	}
	return usable
}

// shareOf is the part of the whole claim that an offer has room for, judged by its scarcest dimension.
func (t *Totals) shareOf(offer resourceVector) float64 {
	share := 1.0
	for dim, wanted := range t.wanted {
		if wanted > 0 {
			share = min(share, float64(offer[dim])/float64(wanted))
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
