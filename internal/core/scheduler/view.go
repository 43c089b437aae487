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

// Backfill is what a request must leave to others although the ledger does not show it as held. Its
// claims are made by [ledger.Claim.AsBackfill].
type Backfill interface {
	// On lists the holds that are kept free for waiters on a node or a bundle.
	On(s *ledger.NodeState) []ledger.Entry
	// Of lists the claims of those waiters that belong to a project.
	Of(project string) []*ledger.Claim
	// Outlasts reports whether a claim that is kept alive must be taken to have no end.
	Outlasts(c *ledger.Claim) bool
}

// windowView shows the ledger's nodes as one request finds them: during its window, and
// with backfill holds counted as held.
type windowView struct {
	request  *ledger.Request
	span     ledger.Span
	backfill Backfill // nil for none
	// own has the holds of the claim that is edited, but for those that are repaired. had is that claim's
	// span, and added has the times that the edit adds to it.
	own   map[location][]*api.Hold
	had   ledger.Span
	added []ledger.Span
}

func newWindowView(l *ledger.Ledger, r *ledger.Request) windowView {
	v := windowView{request: r, span: r.Span()}
	if old := l.Claim(r.Replaces); old != nil {
		v.own = groupByLocation(r.Unrepaired(old.Holds))
		v.had = old.Span()
		v.added = v.span.Outside(old.Span())
	}
	return v
}

// HasBackfill implements [solve.View].
func (v *windowView) HasBackfill() bool { return v.backfill != nil }

// backfillOn lists the tentative holds on a node or a bundle, at all times.
func (v *windowView) backfillOn(s *ledger.NodeState) []ledger.Entry {
	if v.backfill == nil {
		return nil
	}
	entries := v.backfill.On(s)
	for _, e := range s.Entries {
		if renewals := e.Claim.Renewals(); renewals != nil && v.backfill.Outlasts(e.Claim) {
			entries = append(slices.Clip(entries), ledger.Entry{Claim: renewals, Hold: e.Hold})
		}
	}
	return entries
}

// timelineOf is the room of a node or a bundle, with backfill holds counted as held.
func (v *windowView) timelineOf(s *ledger.NodeState) ledger.Timeline {
	return s.TimelineWith(v.backfillOn(s))
}

// See implements [solve.View].
func (v *windowView) See(s *ledger.NodeState) *ledger.NodeState {
	seen := v.seeWithClosures(s)
	if len(v.request.Avoids) > 0 && v.request.Avoids[s.Node.Name] {
		return limitedTo(seen, v.own[locationOf(s)])
	}
	return seen
}

// limitedTo is a copy of a state in which no more is free than some holds take.
func limitedTo(s *ledger.NodeState, holds []*api.Hold) *ledger.NodeState {
	limited := s.With()
	limited.Free.LimitTo(s.Node, holds)
	return limited
}

// seeWithClosures lets a closure leave a claim what it already has and give it no more,
// unless the claim wants that for longer and the added time is closed.
func (v *windowView) seeWithClosures(s *ledger.NodeState) *ledger.NodeState {
	if !s.HasClosures {
		return v.seeWithBackfill(s)
	}
	s = v.request.AtStart(s)
	seen := v.seeWithBackfill(s)
	own := v.own[locationOf(s)]
	if own == nil || !seen.HasClosures || v.closuresInAddedTime(seen) != nil {
		return seen
	}
	open := v.seeWithBackfill(s.WithoutClosures())
	if own[0].Whole {
		return open
	}
	limited := limitedTo(open, own)
	limited.Entries, limited.HasClosures = seen.Entries, true // A refusal must name the closures.
	return limited
}

// closuresInAddedTime lists the closures of a node that keep an edit from having it for longer.
// A claim that is already on an uncleaned instance may stay on.
func (v *windowView) closuresInAddedTime(s *ledger.NodeState) []*ledger.Claim {
	var closures []*ledger.Claim
	for _, e := range s.Entries {
		blocks := func(added ledger.Span) bool {
			staysOn := e.IsClosedBy(ledger.Uncleaned) && added.Start == v.had.End
			return !staysOn && e.Claim.Span().Overlaps(added)
		}
		if e.IsClosure() && slices.ContainsFunc(v.added, blocks) {
			closures = append(closures, e.Claim)
		}
	}
	return closures
}

// seeWithBackfill treats closures as holds. Backfill never takes from a claim what it already has,
// unless the claim wants that for longer and the added time would delay a waiter.
func (v *windowView) seeWithBackfill(s *ledger.NodeState) *ledger.NodeState {
	backfill := v.backfillOn(s)
	if len(backfill) == 0 {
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
	seen = s.DuringWithBackfill(v.span, withoutCoresOf(own, backfill))
	seen.Free.MakeRoomFor(s.Node, own) // With backfill in it, seen is a new state that nobody shares.
	return seen
}

// withoutCoresOf copies entries, and leaves out of their holds the cores that some other holds have pinned.
func withoutCoresOf(holds []*api.Hold, entries []ledger.Entry) []ledger.Entry {
	isPinned := func(core int) bool {
		return slices.ContainsFunc(holds, func(h *api.Hold) bool { return slices.Contains(h.Cores, core) })
	}
	stripped := slices.Clone(entries)
	for i, e := range entries {
		hold := *e.Hold
		hold.Cores = slices.DeleteFunc(slices.Clone(hold.Cores), isPinned)
		stripped[i].Hold = &hold
	}
	return stripped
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
	for _, here := range groupByLocation(holds) {
		state := scope.StateOf(here[0])
		if len(v.backfill.On(state)) == 0 {
			continue
		}
		seen := v.See(state)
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
