package scheduler

import (
	"math"
	"slices"
	"unique"

	"github.com/tidwall/btree"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// shelves sorts the machines by what is free on them, so that a decision can
// weigh a few of each sort, however many there are.
type shelves map[label]*btree.BTreeG[shelved]

// label says what the machines on a shelf have in common. A machine is on one
// shelf for the whole cards of each bank, and on one for each size of hole.
type label struct {
	kind  unique.Handle[kind] // zero for machines without cards
	whole int                 // wholly free cards
	hole  int                 // what is left of a partly held card, in holeSteps, rounded up
	idle  bool
}

const (
	holeStep = api.WholeCard / 20
	// mostPassedOver bounds the machines that one look at a shelf may reject.
	mostPassedOver = 16
)

// shelved repeats the amounts by which a shelf is sorted, to keep them in cache.
type shelved struct {
	millis, memory int64
	site           *site
}

func (a shelved) less(b shelved) bool {
	switch {
	case a.millis != b.millis:
		return a.millis < b.millis
	case a.memory != b.memory:
		return a.memory < b.memory
	default:
		return a.site != b.site && a.site.Name < b.site.Name
	}
}

func labelsOf(s *site, labels []label) []label {
	if s.drained || s.room.taken {
		return nil
	}
	if len(s.banks) == 0 {
		return append(labels, label{idle: s.room.idle})
	}
	add := func(l label) {
		if !slices.Contains(labels, l) {
			labels = append(labels, l)
		}
	}
	for _, b := range s.banks {
		whole := 0
		for i := b.first; i < b.end; i++ {
			switch left := s.unheld(i); {
			case left <= 0 || s.room.cards[i].drained:
			case left == api.WholeCard:
				whole++
			default:
				add(label{kind: b.kind, hole: int((left + holeStep - 1) / holeStep)})
			}
		}
		add(label{kind: b.kind, whole: whole, idle: s.room.idle})
	}
	return labels
}

func (sh shelves) add(s *site) {
	for _, l := range labelsOf(s, make([]label, 0, 16)) {
		shelf := sh[l]
		if shelf == nil {
			shelf = btree.NewBTreeGOptions(shelved.less, btree.Options{Degree: 16})
			sh[l] = shelf
		}
		shelf.Set(shelved{s.room.millis, s.room.memory, s})
	}
}

func (sh shelves) remove(s *site) {
	for _, l := range labelsOf(s, make([]label, 0, 16)) {
		shelf := sh[l]
		if shelf.Delete(shelved{s.room.millis, s.room.memory, s}); shelf.Len() == 0 {
			delete(sh, l)
		}
	}
}

// clone shares the trees' nodes until either side writes. A tree locks itself for that.
func (sh shelves) clone() shelves {
	copied := make(shelves, len(sh))
	for l, shelf := range sh {
		copied[l] = shelf.Copy()
	}
	return copied
}

// sample offers weigh, from each shelf that suits a load, the machines with the
// least and the most CPU to spare that it accepts. Shelves come in no order.
func (sh shelves) sample(l *load, weigh func(*site) bool) {
	var tightest *site
	var passed int
	goOn := func(item shelved) bool {
		switch {
		case item.site == tightest || item.millis < l.takes.millis:
			return false
		case item.memory < l.takes.memory:
			return true
		case weigh(item.site):
			tightest = item.site
			return false
		default:
			passed++
			return passed < mostPassedOver
		}
	}
	for shelfLabel, shelf := range sh {
		if l.suits(shelfLabel) {
			tightest, passed = nil, 0
			shelf.Ascend(shelved{millis: l.takes.millis, memory: math.MinInt64}, goOn)
			passed = 0
			shelf.Reverse(goOn)
		}
	}
}

// suits reports whether the machines with a label are worth a look for the load.
func (l *load) suits(shelf label) bool {
	lead := l.shapes[0]
	switch {
	case lead.Whole:
		return shelf.idle
	case len(lead.needs) == 0:
		return shelf.hole == 0
	case shelf.kind == unique.Handle[kind]{} || !lead.needs[0].servedBy(shelf.kind):
		return false
	case lead.needs[0].takesWholeCards():
		return shelf.whole >= lead.needs[0].pieces*l.counts[0]
	default:
		return shelf.whole > 0 || int64(shelf.hole*holeStep) >= max(lead.needs[0].size, 1)
	}
}
