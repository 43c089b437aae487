package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Request asks for a new claim, or for a change to one.
type Request struct {
	Demand  demand.Demand
	Project string
	// Group is the id of the group to carve the parts from, if any.
	Group string
	// Replaces is the id of the claim to change, if any, and Before is that claim's demand.
	Replaces string
	Before   demand.Demand
	// Viewer is whoever will read a refusal.
	Viewer Viewer
	Now    time.Time
	// During is when the hardware is wanted. Any part of it before Now does not count.
	During Window
	// MayMove lets a change give even unchanged parts other hardware, if it must.
	MayMove bool
	// KeepAlive marks a renewal by a running job, which yields only to the waiters that the job has passed.
	KeepAlive bool

	// Degraded has the parts of the replaced claim that a smaller claim gives up first.
	// If Repair is set, they must also get other hardware.
	Degraded map[api.PartKey]Extent
	Repair   bool
	// Avoids has the instances on which a repair may take nothing more.
	Avoids map[string]bool
}

// Repairs reports whether a part of the replaced claim must get other hardware.
func (r *Request) Repairs(part api.PartKey) bool { return r.Repair && r.Degraded[part] != 0 }

// Unrepaired leaves out of the replaced claim's holds those that the request repairs. Callers must not modify it.
func (r *Request) Unrepaired(holds []api.Hold) []api.Hold {
	if !r.Repair {
		return holds
	}
	return slices.DeleteFunc(slices.Clone(holds), func(h api.Hold) bool { return r.Repairs(h.Part) })
}

// IsOnlyRepair reports whether a repair asks for no more hardware and no more time than its claim has.
func (r *Request) IsOnlyRepair(l *Ledger) bool {
	if !r.Repair {
		return false
	}
	old := l.Claim(r.Replaces)
	return old != nil && r.Span().Outside(old.span) == nil && r.Demand.Equal(r.Before)
}

// StartsAfterCleaning reports whether the request is a booking that leaves time to clean a node first.
func (r *Request) StartsAfterCleaning(n *Node) bool {
	lead := r.During.Start.Sub(r.Now)
	return !r.Demand.Lease.StartsAt.IsZero() && lead > 0 && lead >= n.CleaningTime
}

// Span is the part of the request's window that is still to come, and at least an instant.
func (r *Request) Span() Span {
	s := r.During.Span()
	s.Start = max(s.Start, r.Now.UnixMicro())
	s.End = max(s.End, s.Start+1)
	return s
}

// SpanFrom is the request's window, moved to another start.
func (r *Request) SpanFrom(start int64) Span {
	if r.During.End.IsZero() {
		return Span{start, Never}
	}
	length := r.During.End.UnixMicro() - cmp.Or(r.During.Start, r.Now).UnixMicro()
	return Span{start, start + max(length, 1)}
}

// AtStart is a node as cleaned if the request starts after its cleaning, and otherwise the node as it is.
func (r *Request) AtStart(s *NodeState) *NodeState {
	if r.StartsAfterCleaning(s.Node) {
		return s.Cleaned()
	}
	return s
}
