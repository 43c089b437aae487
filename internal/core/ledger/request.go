package ledger

import (
	"cmp"
	"time"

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
