package ledger

import (
	"math"
	"slices"
	"unique"

	"github.com/tidwall/btree"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// FreeIndex sorts the nodes into buckets by what is free of their cards at all times,
// and each bucket by free CPU. With it, a decision on a large fleet can compare a few
// nodes from each bucket, and need not look at them all.
type FreeIndex struct {
	buckets map[BucketKey]*bucket
	// only has the nodes that a sample may offer. Nil allows all.
	only nodeSet
}

// BucketKey says what the nodes in a bucket have in common. For each of its banks, a
// node is in one bucket for its number of wholly free cards, and in one more for each
// size of remainder on its partly held cards.
type BucketKey struct {
	// Kind is the zero handle for nodes without cards.
	Kind       unique.Handle[CardKind]
	WholeCards int
	// Remainder is what is left of a partly held card, in ten-thousandths, rounded up to remainderStep.
	Remainder int64
	Idle      bool
}

const (
	// remainderStep is a twentieth of a card. It was chosen by judgement: a finer step
	// packs more exactly, and gives every decision more buckets to sample.
	remainderStep = api.WholeCard / 20
	// maxRejected bounds the nodes that one scan of a bucket may try in vain, which keeps
	// the cost of a sample independent of the size of the fleet.
	maxRejected = 16
	// usualKeys is enough for the buckets of an 8-card node, so that their list stays on the stack.
	usualKeys = 16
)

type bucket struct {
	// nodes locks itself, because two clones may copy it at the same time.
	nodes *btree.BTreeG[indexed]
	owner *owner
}

// indexed repeats the amounts by which a bucket is sorted, and the serial number, so that a scan follows no pointer.
type indexed struct {
	millis, memory int64
	serial         int32
	state          *NodeState
}

// indexingOf gives a node's item, and appends the keys of its buckets. It goes by the holds alone. Otherwise
// maintenance next month would take a node out of the index today.
func indexingOf(s *NodeState, keys []BucketKey) (indexed, []BucketKey) {
	open := s.WithoutClosures()
	return indexed{open.Free.Amounts.Millis, open.Free.Amounts.Memory, s.Node.serial, s}, appendKeys(keys, open)
}

func (a indexed) less(b indexed) bool {
	switch {
	case a.millis != b.millis:
		return a.millis < b.millis
	case a.memory != b.memory:
		return a.memory < b.memory
	default:
		return a.state != b.state && a.state.Node.Name < b.state.Node.Name
	}
}

// appendKeys appends the keys of the buckets that a node belongs in.
func appendKeys(keys []BucketKey, s *NodeState) []BucketKey {
	switch {
	case s.Node.OutOfService:
		return keys
	case len(s.Node.Banks) == 0: // Even if it is held whole, since a scan may find it free at another time.
		return append(keys, BucketKey{Idle: s.Free.Idle})
	case s.Free.HeldWhole:
		return keys
	}
	add := func(key BucketKey) {
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	for _, bank := range s.Node.Banks {
		whole := 0
		for i := bank.First; i < bank.End; i++ {
			left := s.Unheld(i)
			switch {
			case left <= 0 || s.Free.Cards[i].OutOfService:
			case left == api.WholeCard:
				whole++
			default:
				steps := (left + remainderStep - 1) / remainderStep
				add(BucketKey{Kind: bank.Kind, Remainder: steps * remainderStep})
			}
		}
		add(BucketKey{Kind: bank.Kind, WholeCards: whole, Idle: s.Free.Idle})
	}
	return keys
}

func (x FreeIndex) add(s *NodeState, writer *owner) {
	item, keys := indexingOf(s, make([]BucketKey, 0, usualKeys))
	for _, key := range keys {
		x.own(key, writer).Set(item)
	}
}

func (x FreeIndex) remove(s *NodeState, writer *owner) {
	item, keys := indexingOf(s, make([]BucketKey, 0, usualKeys))
	for _, key := range keys {
		nodes := x.own(key, writer)
		nodes.Delete(item)
		if nodes.Len() == 0 {
			delete(x.buckets, key)
		}
	}
}

// own returns the nodes of a bucket, ready to be changed. It makes the bucket if there is none.
func (x FreeIndex) own(key BucketKey, writer *owner) *btree.BTreeG[indexed] {
	b := x.buckets[key]
	switch {
	case b == nil:
		b = &bucket{btree.NewBTreeGOptions(indexed.less, btree.Options{Degree: treeDegree}), writer}
		x.buckets[key] = b
	case b.owner != writer:
		b = &bucket{b.nodes.Copy(), writer}
		x.buckets[key] = b
	}
	return b.nodes
}

// Sample offers nodes that have the wanted CPU and memory to try. From each bucket that
// suits, it offers nodes from the least free CPU upwards until try accepts one, and
// then likewise from the most free CPU downwards. The buckets come in no order.
func (x FreeIndex) Sample(wanted Amounts, suits func(BucketKey) bool, try func(*NodeState) bool) {
	var accepted *NodeState
	var rejected int
	visit := func(item indexed) bool {
		switch {
		case item.state == accepted || item.millis < wanted.Millis:
			return false
		case item.memory < wanted.Memory || (x.only != nil && !x.only.has(item.serial)):
			return true
		case try(item.state):
			accepted = item.state
			return false
		default:
			rejected++
			return rejected < maxRejected
		}
	}
	for key, b := range x.buckets {
		if !suits(key) {
			continue
		}
		accepted = nil
		rejected = 0
		b.nodes.Ascend(indexed{millis: wanted.Millis, memory: math.MinInt64}, visit)
		if accepted == nil && rejected < maxRejected {
			continue // The scan has seen every node that has enough CPU.
		}
		rejected = 0
		b.nodes.Reverse(visit)
	}
}

// Scan offers the nodes of each bucket that suits to try, whatever their CPU and memory, until it has accepted so
// many from that bucket. The buckets come in no order.
func (x FreeIndex) Scan(suits func(BucketKey) bool, enough int, try func(*NodeState) bool) {
	for key, b := range x.buckets {
		if !suits(key) {
			continue
		}
		accepted := 0
		b.nodes.Reverse(func(item indexed) bool {
			if (x.only == nil || x.only.has(item.serial)) && try(item.state) {
				accepted++
			}
			return accepted < enough
		})
	}
}
