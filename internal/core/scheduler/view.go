package scheduler

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// location names a node, or a bundle within one group.
type location struct {
	instance string
	bundle   int
}

func locationOf(s *ledger.NodeState) location { return location{s.Node.Name, s.BundleIndex()} }

func groupByLocation(holds []api.Hold) map[location][]*api.Hold {
	grouped := map[location][]*api.Hold{}
	for i := range holds {
		h := &holds[i]
		at := location{h.Instance, h.Bundle}
		grouped[at] = append(grouped[at], h)
	}
	return grouped
}

// Backfill is the holds that are kept free for waiters, either in the fleet or within one
// group. A request may use that hardware only at times when no waiter is expected to have it.
// The zero value is empty.
type Backfill struct {
	entries map[location][]ledger.Entry
}

// Add adds the holds of a claim that was made by [ledger.Claim.AsBackfill].
func (b *Backfill) Add(c *ledger.Claim) {
	if b.entries == nil {
		b.entries = map[location][]ledger.Entry{}
	}
	for i := range c.Holds {
		h := &c.Holds[i]
		at := location{h.Instance, h.Bundle}
		b.entries[at] = append(b.entries[at], ledger.Entry{Claim: c, Hold: h})
	}
}

func (b Backfill) isEmpty() bool { return len(b.entries) == 0 }

func (b Backfill) on(s *ledger.NodeState) []ledger.Entry {
	if b.isEmpty() {
		return nil // This spares most decisions a look at each node's name.
	}
	return b.entries[locationOf(s)]
}

// windowView shows the ledger's nodes as one request finds them: during its window, and
// with backfill holds counted as held.
type windowView struct {
	span     ledger.Span
	backfill Backfill
	// own has the holds of the claim that is edited, and added has the times that the edit adds to it.
	own   map[location][]*api.Hold
	added []ledger.Span
}

func newWindowView(l *ledger.Ledger, r *ledger.Request) windowView {
	v := windowView{span: r.Span()}
	if old := l.Claim(r.Replaces); old != nil {
		v.own = groupByLocation(old.Holds)
		v.added = v.span.Outside(old.Span())
	}
	return v
}

// HasBackfill implements [solve.View].
func (v *windowView) HasBackfill() bool { return !v.backfill.isEmpty() }

// See implements [solve.View]. Backfill never takes from a claim what it already has,
// unless the claim wants that for longer and the added time would delay a waiter.
func (v *windowView) See(s *ledger.NodeState) *ledger.NodeState {
	backfill := v.backfill.on(s)
	if backfill == nil {
		return s.During(v.span)
	}
	seen := s.DuringWithBackfill(v.span, backfill)
	own := v.own[locationOf(s)]
	if own == nil || !slices.ContainsFunc(seen.Entries, ledger.Entry.IsBackfill) {
		return seen
	}
	for _, added := range v.added {
		if !s.DuringWithBackfill(added, backfill).Admits(own) {
			return seen
		}
	}
	if own[0].Whole {
		return s.During(v.span)
	}
	seen.Free.MakeRoomFor(s.Node, own) // With backfill in it, seen is a new state that nobody shares.
	return seen
}

func (v *windowView) seeAll(nodes ledger.Scope) ledger.Scope { return nodes.Map(v.See) }

// conflictingHolds finds the kept holds that do not fit in the new window of an edit, by
// their node. The nodes must already be seen through the view.
func (v *windowView) conflictingHolds(nodes ledger.Scope, kept []api.Hold) map[*ledger.NodeState][]*api.Hold {
	if v.added == nil && !v.HasBackfill() {
		return nil
	}
	conflicts := map[*ledger.NodeState][]*api.Hold{}
	for _, holds := range groupByLocation(kept) {
		if s := nodes.StateOf(holds[0]); s != nil && !s.Admits(holds) {
			conflicts[s] = holds
		}
	}
	return conflicts
}

// waitersDelayedBy lists the waiters whose backfill holds conflict with some holds.
func (v *windowView) waitersDelayedBy(scope ledger.Scope, holds []api.Hold) []*ledger.Claim {
	var waiters []*ledger.Claim
	for at, here := range groupByLocation(holds) {
		if v.backfill.entries[at] == nil {
			continue
		}
		seen := v.See(scope.StateOf(here[0]))
		if !seen.Admits(here) {
			isGranted := func(e ledger.Entry) bool { return !e.IsBackfill() }
			backfill := slices.DeleteFunc(slices.Clone(seen.Entries), isGranted)
			waiters = append(waiters, competitors(here, backfill)...)
		}
	}
	return waiters
}

// competitors lists the claims of the entries that share a card or a core with some holds.
// If none does, the conflict is over amounts, so it lists them all.
func competitors(holds []*api.Hold, entries []ledger.Entry) []*ledger.Claim {
	claims := ledger.ClaimsWhere(entries, func(other *api.Hold) bool {
		return slices.ContainsFunc(holds, func(h *api.Hold) bool { return shareHardware(h, other) })
	})
	if claims == nil {
		return ledger.ClaimsOf(entries)
	}
	return claims
}

func shareHardware(a, b *api.Hold) bool {
	return slices.ContainsFunc(a.Cores, func(core int) bool { return slices.Contains(b.Cores, core) }) ||
		slices.ContainsFunc(a.Devices, func(d api.DeviceHold) bool { return ledger.HasCard(b, d) })
}
