package scheduler

import (
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Order asks for a new claim, or for a change to one.
type Order struct {
	Demand  demand.Demand
	Project string
	// Group is the id of the group to carve the parts from, if any.
	Group string
	// Replaces is the id of the claim to update, if any, and Before its demand.
	Replaces string
	Before   demand.Demand
	Viewer   Viewer
	// During is when the hardware is wanted. Whatever of it lies before Now does not count.
	Now    time.Time
	During Window
	// MayMove lets an update give even unchanged parts other hardware, if it must.
	MayMove bool
	// Waiter is the id of the waiter that the order is for, if any. Only those ahead of it shield hardware from it.
	Waiter string
	// Ticket, if not zero, likewise puts the order ahead of the waiters with higher tickets.
	Ticket int64
}

// Refusal says why an order was not placed.
type Refusal struct {
	// Code is infeasible, busy, search_limit, over_quota or, for a change to a
	// group that would disturb the reservations inside it, in_use.
	Code   api.Code
	Title  string
	Detail string
}

// Err is the refusal as the API reports it.
func (r *Refusal) Err() *api.Error { return api.Errorf(r.Code, r.Title, "%s", r.Detail) }
