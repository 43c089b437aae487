package queue

import (
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
)

// NextStart is [scheduler.Scheduler.NextStart] for a new booking, which must delay no waiter.
func (v *View) NextStart(r ledger.Request, resolution time.Duration) scheduler.NextStart {
	s := scheduler.New(v.ledger, r, solve.Unlimited())
	return s.Around(v.backfillFor(&r, 0)).NextStart(resolution)
}

// KeptFreeOn lists the holds on a node that a new claim of the default priority must leave to waiters.
func (v *View) KeptFreeOn(s *ledger.NodeState) []ledger.Entry {
	if len(v.queue.plans.byInstance[s.Node.Name]) == 0 {
		return nil
	}
	return v.backfillFor(&ledger.Request{}, 0).On(s)
}
