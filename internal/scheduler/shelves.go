package scheduler

import (
	"cmp"
	"slices"
	"strings"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// shelves sorts the machines by what is free on them, so that a decision can
// weigh a few of each sort, however many there are.
type shelves map[label][]shelved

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

func compareShelved(a, b shelved) int {
	switch {
	case a.millis != b.millis:
		return cmp.Compare(a.millis, b.millis)
	case a.memory != b.memory:
		return cmp.Compare(a.memory, b.memory)
	default:
		return strings.Compare(a.site.Name, b.site.Name)
	}
}

func labelsOf(s *site, labels []label) []label {
	if s.Drain || s.room.taken {
		return nil
	}
	if len(s.banks) == 0 {
		return append(labels, label{idle: s.room.idle})
	}
	for _, b := range s.banks {
		whole := 0
		for i := b.first; i < b.end; i++ {
			switch left := s.unheld(i); {
			case left <= 0 || s.room.cards[i].drained:
			case left == api.WholeCard:
				whole++
			default:
				labels = append(labels, label{kind: b.kind, hole: int((left + holeStep - 1) / holeStep)})
			}
		}
		labels = append(labels, label{kind: b.kind, whole: whole, idle: s.room.idle})
	}
	return labels
}

func (sh shelves) add(s *site) {
	item := shelved{s.room.millis, s.room.memory, s}
	for _, l := range labelsOf(s, make([]label, 0, 16)) {
		shelf := sh[l]
		if i, found := slices.BinarySearchFunc(shelf, item, compareShelved); !found {
			sh[l] = slices.Insert(shelf, i, item)
		}
	}
}

func (sh shelves) remove(s *site) {
	item := shelved{s.room.millis, s.room.memory, s}
	for _, l := range labelsOf(s, make([]label, 0, 16)) {
		shelf := sh[l]
		if i, found := slices.BinarySearchFunc(shelf, item, compareShelved); found && len(shelf) == 1 {
			delete(sh, l)
		} else if found {
			sh[l] = slices.Delete(shelf, i, i+1)
		}
	}
}

func (sh shelves) clone() shelves {
	copied := make(shelves, len(sh))
	for l, shelf := range sh {
		copied[l] = slices.Clone(shelf)
	}
	return copied
}

// sample offers weigh, from each shelf that suits a load, the machines with the
// least and the most CPU to spare that it accepts. Shelves come in no order.
func (sh shelves) sample(l *load, weigh func(*site) bool) {
	for shelfLabel, shelf := range sh {
		if !l.suits(shelfLabel) {
			continue
		}
		first, _ := slices.BinarySearchFunc(shelf, l.takes.millis, func(s shelved, millis int64) int { return cmp.Compare(s.millis, millis) })
		shelf = shelf[first:]
		tightest := walk(shelf, 0, +1, l.takes.memory, weigh)
		if rest := shelf[min(tightest+1, len(shelf)):]; len(rest) > 0 {
			walk(rest, len(rest)-1, -1, l.takes.memory, weigh)
		}
	}
}

// walk goes along a shelf until weigh accepts a machine, and says where it stopped.
func walk(shelf []shelved, at, step int, memory int64, weigh func(*site) bool) int {
	for passed := 0; at >= 0 && at < len(shelf) && passed < mostPassedOver; at += step {
		if shelf[at].memory < memory {
			continue
		}
		if weigh(shelf[at].site) {
			break
		}
		passed++
	}
	return at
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
