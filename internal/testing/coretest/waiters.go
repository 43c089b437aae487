package coretest

import (
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fairshare"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/preempt"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// defaultPolicy is that of a database with no settings, and of projects that set nothing.
type defaultPolicy struct{}

func (defaultPolicy) QueueOrder() demand.QueueOrder { return demand.Arrival }

func (defaultPolicy) Terms(string) *demand.Project { return &demand.Project{Weight: 1} }

func (defaultPolicy) Use(string, time.Time) fairshare.Use { return fairshare.Use{} }

// NewWaiter makes a waiter that gives up at 22:00. Its TTL is in hours, or 0 for none.
func (l *Lab) NewWaiter(id, text string, ttl int) queue.Waiter {
	r := l.Request(text)
	r.Demand.Lease.TTL = time.Duration(ttl) * time.Hour
	l.serial++
	return queue.Waiter{
		ID:        id,
		Name:      id,
		Kind:      api.KindReservation,
		Project:   r.Project,
		Group:     r.Group,
		Ticket:    int64(l.serial),
		Demand:    r.Demand,
		GivesUpAt: Hour(10),
	}
}

// AddWaiter puts a NewWaiter in the queue. It gets a plan when the queue is next served.
func (l *Lab) AddWaiter(id, text string, ttl int) queue.Waiter {
	w := l.NewWaiter(id, text, ttl)
	l.Queue.Add(w)
	return w
}

// ServeAll serves the queue, with full searches where they are needed, and lists the ids of those that it grants.
func (l *Lab) ServeAll(now time.Time) []string {
	host := &labHost{lab: l, now: now}
	l.Queue.Serve(host, now)
	for _, id := range l.At(now).Undecided() {
		if l.Queue.Plan(id) != nil {
			l.Queue.Adopt(l.At(now).Resolve(id))
			l.Queue.Serve(host, now)
		}
	}
	return host.granted
}

// labHost implements [queue.Host]. Pre-emption is tested on the state machine, which has its rules.
type labHost struct {
	defaultPolicy
	lab     *Lab
	now     time.Time
	granted []string
}

func (h *labHost) Ledger() *ledger.Ledger { return h.lab.Ledger }

func (h *labHost) Grant(w *queue.Waiter, during ledger.Window, holds []api.Hold) {
	r := ledger.Request{Demand: w.Demand, Project: w.Project, Group: w.Group, Now: h.now, During: during}
	h.lab.Queue.Remove(w.ID, w.Priority(), w.Ticket)
	h.lab.Requests[w.ID] = r
	h.lab.Holds[w.ID] = holds
	h.lab.Grant(ClaimOf(w.ID, r, holds))
	h.granted = append(h.granted, w.ID)
}

func (h *labHost) Preempt(w *queue.Waiter, _ []preempt.Victim) {
	h.lab.t.Fatalf("%s pre-empts in a lab", w.ID)
}
