package forecast

import (
	"maps"
	"slices"
	"sync"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
)

// queueing is the rule by which a check lets a plan's claims stay in the queue. A nil one lets none stay.
type queueing struct {
	// vacant is the inventory that the plan leaves, with nothing held, nothing to clean and nobody waiting.
	vacant func() *scenario
	// kept has the ids of the claims that the plan leaves as they are.
	kept []string
}

func newQueueing(fleet api.Fleet, changes []Change, kept []string) *queueing {
	return &queueing{kept: kept, vacant: sync.OnceValue(func() *scenario {
		fleet.Claims, fleet.Waiters = nil, nil
		fleet.Instances = slices.Clone(fleet.Instances)
		for i := range fleet.Instances {
			fleet.Instances[i].Cleaning = nil
		}
		vacant := newScenario(fleet)
		for _, next := range bestOrder(stepsOf(changes)) {
			c := next.change
			switch {
			case c.kind().IsClaim():
			case next.deleting:
				vacant.assumeDeleted(c.Before.ID)
			case len(c.After.problems) == 0:
				vacant.assumeWritten(c)
			}
		}
		return vacant
	})}
}

// vacantFor is a copy of the vacant fleet without the maintenance that ends within a new claim's wait.
func (q *queueing) vacantFor(c *Change) *scenario {
	vacant := q.vacant().clone()
	givesUpAt := vacant.now.Add(c.After.demand().Lease.Wait)
	for _, maintenance := range vacant.state.Ledger().AllMaintenance() {
		if maintenance.During.End.Before(givesUpAt) {
			vacant.assumeDeleted(maintenance.ID)
		}
	}
	return vacant
}

// isMeantToQueue reports whether a change makes a new claim whose wait is longer than the default.
// The default only lets other changes of the same apply finish.
func (c *Change) isMeantToQueue() bool {
	return c.After != nil && c.Action != Update && c.After.demand().Lease.Wait > client.SameApplyGrace
}

// covers reports whether a change may stay in the queue, if it has to.
func (q *queueing) covers(c *Change) bool { return q != nil && c.isMeantToQueue() }

// leaveInQueue goes on as if a waiter will be granted some time after all else that can be done now. It does so
// only if releases by others can end the reason to wait. Otherwise it returns the waiter's refusal.
func (s *simulation) leaveInQueue(waiter *step, reason error) error {
	c := waiter.change
	if !s.queueing.covers(c) || !passesWithReleases(reason) {
		return reason
	}
	later := s.afterOthersRelease(c)
	if _, refusal := later.write(c); api.HasCode(refusal, api.SearchLimit) {
		return refusal
	} else if refusal != nil {
		return reason
	}
	s.queued[c] = reason
	s.queueOrder = append(s.queueOrder, c)
	if c.kind() == api.KindResourceGroup {
		s.insideQueued[c.Address] = later
	}
	s.finish(waiter)
	return nil
}

func passesWithReleases(refusal error) bool {
	return api.HasCode(refusal, api.Busy) || api.HasCode(refusal, api.OverQuota)
}

// afterOthersRelease is the most room that a waiter can hope for. It is the vacant fleet with the waiter's group,
// and with those of the plan's own claims, granted or queued before it, that outlast its wait.
func (s *simulation) afterOthersRelease(waiter *Change) *scenario {
	later := s.queueing.vacantFor(waiter)
	group, lease := waiter.After.Group, waiter.After.demand().Lease
	if granted, found := s.scenario.state.Get(group); found {
		later.state.Apply(state.Event{Action: api.ActionCreated, Object: granted})
	}
	mayPreempt := func(preemptible bool, priority int) bool { return preemptible && priority < lease.Priority }

	givesUpAt := s.scenario.now.Add(lease.Wait)
	for _, id := range slices.Concat(s.queueing.kept, slices.Sorted(maps.Keys(s.scenario.written))) {
		own, _ := s.scenario.state.Get(id)
		claim := own.Claim
		endsInTime := !claim.Window.End.IsZero() && claim.Window.End.Before(givesUpAt)
		yields := endsInTime || mayPreempt(claim.Preemptible, claim.Priority)
		if claim.State == api.StateGranted && claim.Group == group && !yields {
			later.state.Apply(state.Event{Action: api.ActionCreated, Object: own})
		}
	}
	for _, earlier := range s.queueOrder {
		its := earlier.After.demand().Lease
		yields := (its.TTL > 0 && its.TTL < lease.Wait) || mayPreempt(its.Preemptible, its.Priority)
		if earlier.After.Group == group && !yields {
			_, _ = later.write(earlier) // One that is refused here, or has been granted since, takes no more room.
		}
	}
	return later
}

// noteOn says what --allow-queue would do for a refused claim, or why it has not helped. It may be empty.
func (s *simulation) noteOn(c *Change, refusal error) string {
	const didNotHelp = "--allow-queue does not pass it, because "
	switch {
	case !c.kind().IsClaim() || !s.scenario.wouldQueue(c):
		return ""
	case s.queueing == nil:
		if c.isMeantToQueue() && api.HasCode(refusal, api.Busy) {
			return "If it is meant to wait for others, check with --allow-queue."
		}
		return ""
	case api.HasCode(refusal, api.Infeasible):
		return didNotHelp + "no release could make room for it."
	case !passesWithReleases(refusal):
		return ""
	}
	_, alone := s.queueing.vacantFor(c).write(c)
	switch {
	case api.HasCode(alone, api.OverQuota):
		return didNotHelp + "it asks for more than its project's whole quota."
	case api.HasCode(alone, api.Infeasible):
		return didNotHelp + "no release could make room for it."
	case !c.isMeantToQueue():
		return didNotHelp + "its wait is no longer than the default."
	case api.HasCode(alone, api.Busy):
		return didNotHelp + "a maintenance that outlasts its wait is in its way."
	default:
		return didNotHelp + "other claims of this configuration keep what it needs for longer than its wait."
	}
}

// refuseDeadlocked refuses the claims that were left in the queue, and were then granted by a later step of the
// plan. That step could not have begun while they waited.
func (s *simulation) refuseDeadlocked() {
	for _, c := range slices.Collect(maps.Keys(s.queued)) {
		if s.scenario.claimState(c.Address) == api.StateGranted {
			s.refusals[c] = s.queued[c]
			delete(s.queued, c)
		}
	}
}
