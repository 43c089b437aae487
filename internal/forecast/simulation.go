package forecast

import (
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
)

// simulation is one apply, in one order, on a scenario of its own.
type simulation struct {
	scenario *scenario
	// parallelism is how many steps Terraform runs at once.
	parallelism int
	queueing    *queueing

	// ready has the steps to try, and the next one is last.
	ready []*step
	// stepsUntil counts, for each milestone, the steps that have yet to be done. blocked has those that wait for it.
	stepsUntil map[milestone]int
	blocked    map[milestone][]*step
	// waiting has the refused steps that keep trying. Each takes up one unit of the parallelism.
	waiting []attempt

	done     map[*step]bool
	refusals map[*Change]error
	// preemptions has the new claims for which others were pre-empted.
	preemptions map[*Change]*Preemption
	// queued has the claims that are left in the queue, each with its reason to wait.
	queued map[*Change]error
	// queueOrder has the same claims, in the order in which they were left there.
	queueOrder []*Change
	// insideQueued has, by the address of each queued group, a fleet on which it is granted.
	insideQueued map[string]*scenario
}

// attempt is how one try at a step went.
type attempt struct {
	step *step
	// refusal is nil if the step succeeded.
	refusal error
	// patience is how long apply would wait for the refusal to pass, in the queue or by sending the step again.
	patience time.Duration
	queued   bool
}

// simulate applies steps to a scenario, in the given order as far as their dependencies allow.
func simulate(start *scenario, order []*step, parallelism int, queueing *queueing) *simulation {
	s := &simulation{
		scenario:    start.clone(),
		parallelism: parallelism,
		stepsUntil:  map[milestone]int{},
		blocked:     map[milestone][]*step{},
		done:        map[*step]bool{},
		refusals:    map[*Change]error{},
		preemptions: map[*Change]*Preemption{},

		queueing:     queueing,
		queued:       map[*Change]error{},
		insideQueued: map[string]*scenario{},
	}
	for _, next := range slices.Backward(order) {
		s.ready = append(s.ready, next)
		for _, reached := range next.reaches {
			s.stepsUntil[reached]++
		}
	}
	s.run()
	// Milestones are by block, which is coarser than Terraform's graph, and so they may form a cycle.
	for _, next := range order {
		if len(s.refusals) == 0 && !s.done[next] {
			s.start(next)
			s.run()
		}
	}
	s.refuseDeadlocked()
	return s
}

// run goes on until no step is ready or waiting.
func (s *simulation) run() {
	for len(s.ready)+len(s.waiting) > 0 {
		if len(s.ready) == 0 || len(s.waiting) >= s.parallelism {
			s.wait()
			continue
		}
		next := s.ready[len(s.ready)-1]
		s.ready = s.ready[:len(s.ready)-1]
		if unreached, isBlocked := s.firstUnreached(next); isBlocked {
			s.blocked[unreached] = append(s.blocked[unreached], next)
		} else if !s.done[next] {
			s.start(next)
		}
	}
}

func (s *simulation) firstUnreached(next *step) (milestone, bool) {
	for _, needed := range next.needs {
		if s.stepsUntil[needed] > 0 {
			return needed, true
		}
	}
	return milestone{}, false
}

func (s *simulation) start(next *step) {
	result := s.try(next)
	switch {
	case result.refusal == nil:
		s.finish(next)
		if next.deleting || next.change.mayMakeRoom() || s.scenario.state.Queue().HasChanges() {
			s.retryWaiting()
		}
	case result.queued:
		s.waiting = append(s.waiting, result)
		s.retryWaiting() // It may pre-empt others as soon as it has joined.
	case result.patience > 0:
		s.waiting = append(s.waiting, result)
	default:
		s.refusals[next.change] = result.refusal
	}
}

func (s *simulation) try(next *step) attempt {
	c := next.change
	if next.deleting {
		err := s.scenario.delete(c.Before)
		return attempt{step: next, refusal: err, patience: client.Patience(err, 0)}
	}
	if later := s.insideQueued[c.After.Group]; later != nil {
		_, err := later.write(c)
		return attempt{step: next, refusal: err}
	}
	joinQueue, err := s.scenario.write(c)
	wait := c.After.demand().Lease.Wait
	if joinQueue != nil {
		s.scenario.state.Apply(joinQueue...)
		return attempt{step: next, refusal: err, patience: wait, queued: true}
	}
	if c.Action != Update && !c.mayTakeOver() {
		wait = 0 // A new claim spends its wait in the queue. An update or a take-over spends it on trying again.
	}
	return attempt{step: next, refusal: err, patience: client.Patience(err, wait)}
}

// finish marks a step as done, and readies those that waited for it.
func (s *simulation) finish(finished *step) {
	s.done[finished] = true
	for _, reached := range finished.reaches {
		s.stepsUntil[reached]--
		if s.stepsUntil[reached] == 0 {
			slices.Reverse(s.blocked[reached])
			s.ready = append(s.ready, s.blocked[reached]...)
			delete(s.blocked, reached)
		}
	}
}

// retryWaiting gives whatever waits another try, now that there may be room, until none gets further.
func (s *simulation) retryWaiting() {
	for {
		s.notePreemptions(s.scenario.serveQueue())
		waited := s.waiting
		s.waiting = nil
		for _, last := range waited {
			result := s.retry(last)
			switch {
			case result.refusal == nil:
				s.finish(result.step)
			case result.patience > 0:
				s.waiting = append(s.waiting, result)
			default:
				s.refusals[result.step.change] = result.refusal
			}
		}
		if len(s.waiting) == len(waited) && !s.scenario.state.Queue().HasChanges() {
			return
		}
	}
}

func (s *simulation) retry(last attempt) attempt {
	if !last.queued {
		return s.try(last.step)
	}
	switch s.scenario.claimState(last.step.change.Address) {
	case api.StateGranted:
		last.refusal = nil
	case api.StatePending:
	default:
		last.patience = 0 // It was dropped from the queue, with the group that it waited in.
	}
	return last
}

// notePreemptions finds, in the events of serving the queue, what was pre-empted for the plan's own waiters.
func (s *simulation) notePreemptions(events []state.Event) {
	if len(events) == 0 {
		return
	}
	for _, waiter := range s.waiting {
		if c := waiter.step.change; waiter.queued && s.preemptions[c] == nil {
			if preemption := s.scenario.preemptionFor(c.Address, events); preemption != nil {
				s.preemptions[c] = preemption
			}
		}
	}
}

// wait ends the wait that ends first: that of a claim whose victims end, or else one that runs out.
//
// Time passes only for the sake of a claim that has pre-empted others. Any other waiter counts as refused,
// even if a lease might end in time, because that lease may still be renewed.
func (s *simulation) wait() {
	first := 0
	for i, other := range s.waiting {
		if other.patience < s.waiting[first].patience {
			first = i
		}
	}
	if delay, found := s.untilVictimsEnd(); found && delay < s.waiting[first].patience {
		for i := range s.waiting {
			s.waiting[i].patience -= delay
		}
		s.notePreemptions(s.scenario.advance(delay))
		s.retryWaiting()
		return
	}
	s.timeOut(first)
}

// untilVictimsEnd is the time until the first of the plan's waiters that have pre-empted others can start, if any.
func (s *simulation) untilVictimsEnd() (delay time.Duration, found bool) {
	for _, waiter := range s.waiting {
		c := waiter.step.change
		plan := s.scenario.state.Queue().Plan(c.Address)
		if s.preemptions[c] == nil || plan == nil || !plan.Assured {
			continue
		}
		if until := plan.Start.Sub(s.scenario.now); until > 0 && (!found || until < delay) {
			delay, found = until, true
		}
	}
	return delay, found
}

// timeOut refuses the step at an index of those that wait, unless it may stay in the queue.
func (s *simulation) timeOut(index int) {
	ended := s.waiting[index]
	s.waiting = slices.Delete(s.waiting, index, index+1)
	c := ended.step.change
	refusal := ended.refusal
	if !ended.queued {
		s.refusals[c] = refusal
		return
	}
	if reason := s.scenario.reasonToWait(c.Address); reason != nil {
		refusal = reason
	}
	refusal = s.leaveInQueue(ended.step, refusal)
	if refusal == nil {
		return
	}
	s.refusals[c] = refusal
	s.scenario.assumeDeleted(c.Address)
	s.retryWaiting()
}

// mayLoseToHiddenWaiters reports whether a claim that may not stay in the queue has got hardware that a hidden
// waiter may get first.
func (s *simulation) mayLoseToHiddenWaiters() bool {
	for finished := range s.done {
		c := finished.change
		mayQueue := s.queueing.covers(c) && s.scenario.written[c.idAfter()].edited == nil
		if !mayQueue && s.scenario.mayLoseToHiddenWaiters(c) {
			return true
		}
	}
	return false
}

// surelyFails reports whether anything was refused that neither a longer search nor a hidden victim could let through.
func (s *simulation) surelyFails() bool {
	for c, err := range s.refusals {
		if !api.HasCode(err, api.SearchLimit) && !s.scenario.mayPreemptHidden(c, err) {
			return true
		}
	}
	return false
}
