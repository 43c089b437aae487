package ledger

import (
	"cmp"
	"math"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Room is what is free on a node, as totals. It ignores which cards are free, their models and their
// modes, so it is an upper bound: a part that it cannot take does not fit, and any other may.
type Room struct {
	Millis, Memory, Disk int64
	// Cards is in ten-thousandths. WholeCards counts the cards of which nothing is held.
	Cards, WholeCards int64
	// Idle is 1 if nothing is held, and otherwise 0.
	Idle int64
}

// Covers reports whether r has at least as much of everything as another.
func (r *Room) Covers(other *Room) bool {
	return r.Cards >= other.Cards && r.WholeCards >= other.WholeCards && r.Millis >= other.Millis &&
		r.Memory >= other.Memory && r.Idle >= other.Idle && r.Disk >= other.Disk
}

// Times is how often another room fits in r. It stops at a number that no claim reaches.
func (r *Room) Times(each *Room) int64 {
	var times int64 = math.MaxInt32
	limit := func(total, one int64) {
		if one > 0 {
			times = min(times, total/one)
		}
	}
	limit(r.Millis, each.Millis)
	limit(r.Memory, each.Memory)
	limit(r.Disk, each.Disk)
	limit(r.Cards, each.Cards)
	limit(r.WholeCards, each.WholeCards)
	limit(r.Idle, each.Idle)
	return times
}

// LowerTo leaves of each resource no more than another room has.
func (r *Room) LowerTo(other *Room) {
	r.Millis = min(r.Millis, other.Millis)
	r.Memory = min(r.Memory, other.Memory)
	r.Disk = min(r.Disk, other.Disk)
	r.Cards = min(r.Cards, other.Cards)
	r.WholeCards = min(r.WholeCards, other.WholeCards)
	r.Idle = min(r.Idle, other.Idle)
}

// RaiseTo gives r as much of each resource as another room has, if that is more.
func (r *Room) RaiseTo(other *Room) {
	r.Millis = max(r.Millis, other.Millis)
	r.Memory = max(r.Memory, other.Memory)
	r.Disk = max(r.Disk, other.Disk)
	r.Cards = max(r.Cards, other.Cards)
	r.WholeCards = max(r.WholeCards, other.WholeCards)
	r.Idle = max(r.Idle, other.Idle)
}

// Timeline is the room of a node over all time. Each step lasts until the next. With it, a search
// for a start rules out most nodes and times without solving anything.
type Timeline []timelineStep

type timelineStep struct {
	at   int64
	room Room
}

// Timeline is the room that the state's holds leave.
func (s *NodeState) Timeline() Timeline {
	if cached := s.timeline.Load(); cached != nil {
		return *cached
	}
	timeline := s.timelineOf(s.Entries)
	s.timeline.Store(&timeline)
	return timeline
}

// TimelineWith is Timeline with backfill holds counted as held.
func (s *NodeState) TimelineWith(backfill []Entry) Timeline {
	if len(backfill) == 0 {
		return s.Timeline()
	}
	return s.timelineOf(slices.Concat(s.Entries, backfill))
}

// RoomDuring is the least room at any instant of a span, with backfill holds counted as held.
func (s *NodeState) RoomDuring(span Span, backfill []Entry) Room {
	overlaps := func(e Entry) bool { return e.Claim.span.Overlaps(span) }
	if !slices.ContainsFunc(backfill, overlaps) {
		return s.Timeline().During(span)
	}
	entries := s.EntriesDuring(span)
	for _, e := range backfill {
		if overlaps(e) {
			entries = append(entries, e)
		}
	}
	return s.timelineOf(entries).During(span)
}

// RoomBeside is the room that some holds leave of the vacant node or bundle, whatever their times.
func (s *NodeState) RoomBeside(entries []Entry) Room {
	held := newHeldTotals(s)
	for _, e := range entries {
		held.add(e.Hold, +1)
	}
	return held.room()
}

func (s *NodeState) timelineOf(entries []Entry) Timeline {
	type change struct {
		at, sign int64
		hold     *api.Hold
	}
	changes := make([]change, 0, 2*len(entries))
	for _, e := range entries {
		changes = append(changes, change{e.Claim.span.Start, +1, e.Hold})
		if e.Claim.span.End != Never {
			changes = append(changes, change{e.Claim.span.End, -1, e.Hold})
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.at, b.at) })

	held := newHeldTotals(s)
	timeline := append(make(Timeline, 0, len(changes)+1), timelineStep{math.MinInt64, held.room()})
	for i, c := range changes {
		held.add(c.hold, c.sign)
		if i+1 == len(changes) || changes[i+1].at != c.at {
			timeline = append(timeline, timelineStep{c.at, held.room()})
		}
	}
	return timeline
}

// heldTotals adds up holds on one node or bundle. Backfill holds may overlap others, so it may exceed what there is.
type heldTotals struct {
	node         *Node
	vacant       *Free
	amounts      Amounts
	cards        []int64
	holds, whole int64
}

func newHeldTotals(s *NodeState) heldTotals {
	return heldTotals{node: s.Node, vacant: &s.Vacated().Free, cards: make([]int64, len(s.Node.Cards))}
}

func (t *heldTotals) add(h *api.Hold, sign int64) {
	t.holds += sign
	if h.Whole {
		t.whole += sign
		return
	}
	t.amounts.Millis += sign * h.CPUMillis
	t.amounts.Memory += sign * h.MemoryBytes
	t.amounts.Disk += sign * h.DiskBytes
	for _, d := range h.Devices {
		if card := t.node.CardPosition(d); card >= 0 {
			t.cards[card] += sign * d.Fraction
		}
	}
}

func (t *heldTotals) room() Room {
	if t.whole > 0 || t.node.OutOfService {
		return Room{}
	}
	left := t.vacant.Amounts.Minus(t.amounts).atLeast(Amounts{})
	room := Room{Millis: left.Millis, Memory: left.Memory, Disk: left.Disk}
	if t.holds == 0 {
		room.Idle = 1
	}
	for i, held := range t.cards {
		if t.vacant.Cards[i].OutOfService {
			continue
		}
		free := max(int64(t.vacant.Cards[i].Fraction)-held, 0)
		room.Cards += free
		if free == api.WholeCard {
			room.WholeCards++
		}
	}
	return room
}

// stepAt is the index of the step that contains a time.
func (t Timeline) stepAt(at int64) int {
	low, high := 0, len(t)
	for high-low > 1 {
		middle := (low + high) / 2
		if t[middle].at <= at {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

// During is the least room at any instant of a span.
func (t Timeline) During(span Span) Room {
	i := t.stepAt(span.Start)
	least := t[i].room
	for i++; i < len(t) && t[i].at < span.End; i++ {
		least.LowerTo(&t[i].room)
	}
	return least
}

// CoversUntil is the first time from a start on at which the room does not cover a need, or [Never].
func (t Timeline) CoversUntil(need *Room, start int64) int64 {
	for i := t.stepAt(start); i < len(t); i++ {
		if !t[i].room.Covers(need) {
			return max(t[i].at, start)
		}
	}
	return Never
}

// FirstStart moves a span later until the room covers a need throughout it, and returns its start.
// It returns before if there is no earlier one.
func (t Timeline) FirstStart(need *Room, span Span, before int64) int64 {
	for i := t.stepAt(span.Start); i < len(t) && t[i].at < span.End && span.Start < before; i++ {
		if t[i].room.Covers(need) {
			continue
		}
		if i+1 == len(t) {
			return before
		}
		span = span.MovedTo(t[i+1].at)
	}
	return min(span.Start, before)
}
