package queue

import (
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
)

// Standing is where a waiter stands in the queue. [View.Reason] says why it waits.
type Standing struct {
	Waiter Waiter
	// Position counts from 1, among the waiters that could use any of the same instances.
	Position int
}

// Standing tells where one waiter stands, and reports whether it is in the queue.
func (v *View) Standing(id string) (Standing, bool) {
	index := v.queue.indexOf(id)
	if index < 0 {
		return Standing{}, false
	}
	ahead := classCounts{}
	for _, e := range v.queue.entries[:index] {
		ahead.add(v, e)
	}
	return v.standingBehind(ahead, v.queue.entries[index]), true
}

// Standings tells where each waiter stands, in the order of their tickets.
func (v *View) Standings() []Standing {
	standings := make([]Standing, v.queue.Len())
	ahead := classCounts{}
	for i, e := range v.queue.entries {
		standings[i] = v.standingBehind(ahead, e)
		ahead.add(v, e)
	}
	return standings
}

// classCounts counts waiters by class.
type classCounts map[*class]*classCount

type classCount struct {
	group   string
	reach   nodeSet
	waiters int
}

func (c classCounts) add(v *View, e *entry) {
	if c[e.class] == nil {
		reach, _ := v.reachOf(e, solve.Unlimited())
		c[e.class] = &classCount{group: e.waiter.Group, reach: reach}
	}
	c[e.class].waiters++
}

func (v *View) standingBehind(ahead classCounts, e *entry) Standing {
	standing := Standing{Waiter: e.waiter, Position: 1}
	reach, _ := v.reachOf(e, solve.Unlimited())
	for class, count := range ahead {
		if class == e.class || (count.group == e.waiter.Group && count.reach.intersects(reach)) {
			standing.Position += count.waiters
		}
	}
	return standing
}

// reasonKey is equal for waiters that are given the same reason.
type reasonKey struct {
	class  *class
	ttl    time.Duration
	viewer ledger.Viewer
	// firstOfClass is set for the only one of the like waiters that is told when it will fit.
	firstOfClass bool
}

// Reason is why a waiter is not granted now. It is nil if the waiter could be, or is not in
// the queue. It costs as much as a Full refusal, once for each class of waiters and each TTL.
func (v *View) Reason(s Standing, viewer ledger.Viewer) *api.Error {
	position := v.queue.find(&s.Waiter)
	if position < 0 {
		return nil
	}
	e := v.queue.entries[position]
	isAlike := func(other *entry) bool { return other.class == e.class }
	key := reasonKey{e.class, e.waiter.TTL, viewer, !slices.ContainsFunc(v.queue.entries[:position], isAlike)}

	v.reasonsMu.Lock()
	defer v.reasonsMu.Unlock()
	if v.reasons == nil {
		v.reasons = map[reasonKey]*api.Error{}
	}
	if v.reasons[key] == nil {
		v.reasons[key] = v.findReason(position, key)
	}
	if v.reasons[key] == nil {
		return nil
	}
	reason := *v.reasons[key] // Callers may add to their copy.
	return &reason
}

func (v *View) findReason(position int, key reasonKey) *api.Error {
	w := &v.queue.entries[position].waiter
	r := w.requestAt(v.now)
	r.Viewer = key.viewer
	s := scheduler.New(v.ledger, r, solve.Unlimited())
	ahead := plannedBackfill{v, position, w.Group, solve.Unlimited()}
	attempt := placeBehind(s, ahead)
	if attempt.Outcome == solve.Fits {
		return nil
	}
	refusal := s.Diagnose(attempt)
	if key.firstOfClass {
		refusal = withStart(refusal, s, ahead)
	}
	return refusal.ForWaiter().Err()
}

// find is indexOf, but tries the waiter's ticket first, which is quicker.
func (q Queue) find(w *Waiter) int {
	if i := q.countBefore(w.Ticket); i < q.Len() && q.entries[i].waiter.ID == w.ID {
		return i
	}
	return q.indexOf(w.ID)
}
