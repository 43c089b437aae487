package ledger

import (
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Closure is why an instance grants nothing new for a time.
//
// A closure is entered on a node as a hold on all of it, under a claim of its own. So everything that looks for
// room over time goes around it, with no rule of its own. Unlike a real hold, a closure may overlap others,
// counts against no quota, and takes nothing from a claim that is already there.
type Closure struct {
	Cause ClosureCause
	// Reason and filter are those of a maintenance.
	Reason string
	filter *Filter
	// around is the claim before or after which a gap is kept.
	around *Claim
}

// ClosureCause is a sort of closure.
type ClosureCause uint8

// The causes of a closure.
const (
	// ForMaintenance lasts for the window of a maintenance.
	ForMaintenance ClosureCause = iota + 1
	// Uncleaned lasts until the instance is reported ready, and so has no end.
	Uncleaned
	// CleaningGap is the cleaning time before and after a hold on a whole instance.
	CleaningGap
)

// Closure is nil for a real or a tentative claim.
func (c *Claim) Closure() *Closure { return c.closure }

// IsClosure reports whether the entry is a closure, and no hold.
func (e Entry) IsClosure() bool { return e.Claim != nil && e.Claim.closure != nil }

// IsClosedBy reports whether the entry is a closure with a cause.
func (e Entry) IsClosedBy(cause ClosureCause) bool {
	return e.IsClosure() && e.Claim.closure.Cause == cause
}

func (e Entry) isGapOf(c *Claim) bool { return e.IsClosure() && e.Claim.closure.around == c }

func newClosure(kind api.Kind, during Window, closure Closure) *Claim {
	return &Claim{Kind: kind, During: during, span: during.Span(), closure: &closure}
}

func closing(n *Node, closure *Claim) Entry {
	return Entry{closure, &api.Hold{Instance: n.Name, Whole: true}}
}

// closuresOf lists the closures of a node that do not depend on its holds.
func (l *Ledger) closuresOf(n *Node) []Entry {
	var entries []Entry
	for _, m := range l.maintenance {
		if m.closure.filter.Matches(n) {
			entries = append(entries, closing(n, m))
		}
	}
	if n.Cleaning() != nil {
		entries = append(entries, closing(n, newClosure(api.KindCleaning, Window{}, Closure{Cause: Uncleaned})))
	}
	return entries
}

// withGaps adds to some holds on a node the cleaning time before and after each that is whole.
func withGaps(n *Node, holds []Entry) []Entry {
	if n.CleaningTime == 0 {
		return holds
	}
	entries := slices.Clone(holds)
	for _, e := range holds {
		if !e.Hold.Whole {
			continue
		}
		gap, held := Closure{Cause: CleaningGap, around: e.Claim}, e.Claim.During
		if !held.Start.IsZero() {
			before := Window{held.Start.Add(-n.CleaningTime), held.Start}
			entries = append(entries, closing(n, newClosure(api.KindCleaning, before, gap)))
		}
		if !held.End.IsZero() {
			after := Window{held.End, held.End.Add(n.CleaningTime)}
			entries = append(entries, closing(n, newClosure(api.KindCleaning, after, gap)))
		}
	}
	return entries
}

// IsGapOf reports whether the entry is the cleaning time before or after the claim with an id.
func (e Entry) IsGapOf(id string) bool {
	return e.IsClosedBy(CleaningGap) && e.Claim.closure.around.ID == id
}

// CleaningTimeAfter is the longest time that any instance of a claim is closed for once the claim has ended.
func (l *Ledger) CleaningTimeAfter(c *Claim) time.Duration {
	var longest time.Duration
	for i := range c.Holds {
		if !c.Holds[i].Whole {
			continue
		}
		if s := l.State(c.Holds[i].Instance); s != nil {
			longest = max(longest, s.Node.CleaningTime)
		}
	}
	return longest
}

// StayedOn reports whether a claim on a node that awaits cleaning was there before that, as is one that has
// shrunk from the whole instance to a portion of it. The cleaning waits until such a claim has left.
func (n *Node) StayedOn(c *Claim) bool { return c.During.Start.Before(n.Cleaning().Since) }

// Holds lists the entries that are not closures. Callers must not modify the list.
func (s *NodeState) Holds() []Entry {
	if !s.HasClosures {
		return s.Entries
	}
	return slices.DeleteFunc(slices.Clone(s.Entries), Entry.IsClosure)
}

// ClosuresDuring lists the closures with a cause that overlap a span, the earliest first.
func (s *NodeState) ClosuresDuring(span Span, cause ClosureCause) []*Claim {
	if !s.HasClosures {
		return nil
	}
	var closures []*Claim
	for _, e := range s.Entries {
		if e.IsClosedBy(cause) && e.Claim.span.Overlaps(span) {
			closures = append(closures, e.Claim)
		}
	}
	return closures
}

// closuresOfInstance lists the closures that also apply to the bundles on a node.
func (s *NodeState) closuresOfInstance() []Entry {
	if !s.HasClosures {
		return nil
	}
	appliesNot := func(e Entry) bool { return !e.IsClosure() || e.IsClosedBy(CleaningGap) }
	return slices.DeleteFunc(slices.Clone(s.Entries), appliesNot)
}

// WithoutClosures is the same node or bundle with only its holds.
func (s *NodeState) WithoutClosures() *NodeState {
	if !s.HasClosures {
		return s
	}
	return s.Vacated().WithClaims(s.Holds()...)
}

// Cleaned is the same node or bundle once it has been reported ready.
func (s *NodeState) Cleaned() *NodeState {
	if s.Node.Cleaning() == nil {
		return s
	}
	isUncleaned := func(e Entry) bool { return e.IsClosedBy(Uncleaned) }
	return s.Vacated().WithClaims(slices.DeleteFunc(slices.Clone(s.Entries), isUncleaned)...)
}

// AwaitingCleaning lists the nodes that await cleaning.
func (l *Ledger) AwaitingCleaning() Scope {
	var nodes Scope
	for _, t := range l.types.Values() {
		if !t.NeedsCleaning {
			continue
		}
		for _, name := range l.InstancesOf(t.Name) {
			if s := l.State(name); s.Node.Cleaning() != nil {
				nodes = append(nodes, s)
			}
		}
	}
	return nodes
}
