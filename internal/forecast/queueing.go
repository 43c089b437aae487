package forecast

import (
	"maps"
	"slices"
	"sync"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
)

// queueing is the rule by which a check lets a plan's claims stay in the queue. A nil one lets none stay.
type queueing struct {
	// vacant is the inventory that the plan leaves, with nothing held and nobody waiting.
	vacant func() *scenario
}

func newQueueing(fleet api.Fleet, changes []Change) *queueing {
	return &queueing{vacant: sync.OnceValue(func() *scenario {
		fleet.Claims, fleet.Waiters = nil, nil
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

// isMeantToQueue reports whether a change makes a new claim whose wait is longer than the default.
// The default only lets other changes of the same apply finish.
func (c *Change) isMeantToQueue() bool {
	return c.After != nil && c.Action != Update && c.After.demand().Lease.Wait > client.SameApplyGrace
}

// covers reports whether a change may stay in the queue, if it has to.
func (q *queueing) covers(c *Change) bool { return q != nil && c.isMeantToQueue() }

// allows reports whether a claim may stay in the queue with a refusal. It may if releases alone can end that.
func (q *queueing) allows(c *Change, refusal error) bool {
	if !q.covers(c) {
		return false
	}
	return api.HasCode(refusal, api.Busy) || (api.HasCode(refusal, api.OverQuota) && q.granted(c) != nil)
}

// granted is the vacant fleet with only this claim on it, or nil if it would be refused even there.
func (q *queueing) granted(c *Change) *scenario {
	later := q.vacant().clone()
	if _, refusal := later.write(c); refusal != nil {
		return nil
	}
	return later
}

// leaveInQueue goes on as if a waiter will be granted some time after all else that can be done now.
func (s *simulation) leaveInQueue(waiter *step, reason error) {
	c := waiter.change
	s.queued[c] = reason
	if c.kind() == api.KindResourceGroup {
		s.insideQueued[c.Address] = s.queueing.granted(c)
	}
	s.finish(waiter)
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
