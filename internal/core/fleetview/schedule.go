package fleetview

import (
	"cmp"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// Schedule is all that takes any of one instance during a window.
type Schedule struct {
	Instance Instance
	// Stays and Closures are in the order of their starts.
	Stays    []Stay
	Closures []Closure
	// Later counts the bookings and the maintenance that begin after the window.
	Later int64
	Free  []FreeSeries
}

// Stay is the time for which a claim has, had or is to have a part of an instance.
type Stay struct {
	Tenancy Tenancy
	During  ledger.Window
	// Waiting is set if the claim is in the queue, and this is only kept free for it. As in the queue itself,
	// a viewer who may not see the claim gets its project and its times, but not what it asks for.
	Waiting bool
}

// WithPlans tells the view what is kept free for waiters on each node.
func (v View) WithPlans(keptFreeOn func(*ledger.NodeState) []ledger.Entry) View {
	v.keptFreeOn = keptFreeOn
	return v
}

// Schedules describes each instance during a window. A model, unless empty, picks the cards that count as free.
func (v View) Schedules(window ledger.Window, model string) []Schedule {
	span := window.Span()
	schedules := make([]Schedule, len(v.nodes))
	causes := v.newCauseIndex()
	for i, instance := range v.Instances() {
		s := v.nodes[i]
		schedules[i] = Schedule{
			Instance: instance,
			Stays:    v.staysOn(s, span, causes),
			Closures: v.closuresOn(s, span),
			Later:    countLater(s, span),
			Free:     v.Slice(i, i+1).FreeOverTime(window, model),
		}
	}
	return schedules
}

// takenEntry is a hold, with the time for which it takes its hardware.
type takenEntry struct {
	entry  ledger.Entry
	during ledger.Window
}

// takenOn lists the holds on a node that overlap a span, with those that are kept free for waiters.
func (v View) takenOn(s *ledger.NodeState, span ledger.Span) []takenEntry {
	var taken []takenEntry
	add := func(e ledger.Entry, during ledger.Window) {
		if during.Span().Overlaps(span) && !during.EndsBy(during.Start) {
			taken = append(taken, takenEntry{entry: e, during: during})
		}
	}
	for _, e := range s.Holds() {
		add(e, v.heldDuring(e.Claim))
	}
	if v.keptFreeOn == nil {
		return taken
	}
	for _, e := range v.keptFreeOn(s) {
		planned := e.Claim.Span()
		during := ledger.Window{Start: time.UnixMicro(max(planned.Start, v.Now.UnixMicro()))}
		if planned.End != ledger.Never {
			during.End = time.UnixMicro(planned.End)
		}
		add(e, during)
	}
	return taken
}

func (v View) staysOn(s *ledger.NodeState, span ledger.Span, causes causeIndex) []Stay {
	var stays []Stay
	positions := map[*ledger.Claim]int{}
	for _, taken := range v.takenOn(s, span) {
		c := taken.entry.Claim
		if _, seen := positions[c]; !seen {
			positions[c] = len(stays)
			stay := Stay{During: taken.during, Waiting: taken.entry.IsBackfill()}
			stay.Tenancy.Holder = v.viewer.Holder(c, v.Now)
			if !stay.Waiting {
				stay.Tenancy.Degraded = causes.on(s, c)
			}
			stays = append(stays, stay)
		}
		tenancy := &stays[positions[c]].Tenancy
		switch {
		case v.viewer.Sees(c):
			tenancy.add(s.Node, taken.entry.Hold)
		case !taken.entry.IsBackfill():
			tenancy.addRedacted(s.Node, taken.entry.Hold)
		}
	}
	slices.SortStableFunc(stays, func(a, b Stay) int {
		return cmp.Or(a.During.Start.Compare(b.During.Start), ledger.CompareHolders(a.Tenancy.Holder, b.Tenancy.Holder))
	})
	return stays
}

func countLater(s *ledger.NodeState, span ledger.Span) int64 {
	later := map[*ledger.Claim]bool{}
	for _, e := range s.Entries {
		if e.Claim.Span().Start >= span.End && (!e.IsClosure() || e.IsClosedBy(ledger.ForMaintenance)) {
			later[e.Claim] = true
		}
	}
	return int64(len(later))
}

// TenancyOf describes some holds on one instance, which need not have been granted.
// It reports false if the fleet has no such instance.
func (v View) TenancyOf(holds []api.Hold) (Instance, Tenancy, bool) {
	s := v.ledger.State(holds[0].Instance)
	if s == nil {
		return Instance{}, Tenancy{}, false
	}
	var tenancy Tenancy
	for i := range holds {
		tenancy.add(s.Node, &holds[i])
	}
	v.nodes = []*ledger.NodeState{s}
	return v.Instances()[0], tenancy, true
}
