package forecast

import (
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
)

// simulation is one apply, in one order, on a scenario of its own.
type simulation struct {
	scenario *scenario
	// parallelism is how many steps Terraform runs at once.
	parallelism int

	// ready has the steps to try, and the next one is last.
	ready []*step
	// stepsUntil counts, for each milestone, the steps that have yet to be done. blocked has those that wait for it.
	stepsUntil map[milestone]int
	blocked    map[milestone][]*step
	// waiting has the refused steps that keep trying. Each takes up one unit of the parallelism.
	waiting []attempt

	done     map[*step]bool
	refusals map[*Change]error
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
func simulate(start *scenario, order []*step, parallelism int) *simulation {
	s := &simulation{
		scenario:    start.clone(),
		parallelism: parallelism,
		stepsUntil:  map[milestone]int{},
		blocked:     map[milestone][]*step{},
		done:        map[*step]bool{},
		refusals:    map[*Change]error{},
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
	return s
}

// run goes on until no step is ready or waiting.
func (s *simulation) run() {
	for len(s.ready)+len(s.waiting) > 0 {
		if len(s.ready) == 0 || len(s.waiting) >= s.parallelism {
			s.timeOut()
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
		if next.deleting || next.change.mayMakeRoom() {
			s.retryWaiting()
		}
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
	joinQueue, err := s.scenario.write(c)
	wait := c.After.demand().Lease.Wait
	if joinQueue != nil {
		s.scenario.state.Apply(joinQueue...)
		return attempt{step: next, refusal: err, patience: wait, queued: true}
	}
	if c.Action != Update {
		wait = 0 // A new claim spends its wait in the queue, and only an update spends it on trying again.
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
		s.scenario.serveQueue()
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
		if len(s.waiting) == len(waited) {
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

// timeOut ends the wait that runs out first.
func (s *simulation) timeOut() {
	first := 0
	for i, other := range s.waiting {
		if other.patience < s.waiting[first].patience {
			first = i
		}
	}
	ended := s.waiting[first]
	s.waiting = slices.Delete(s.waiting, first, first+1)
	c := ended.step.change
	s.refusals[c] = ended.refusal
	if !ended.queued {
		return
	}
	if reason := s.scenario.reasonToWait(c.Address); reason != nil {
		s.refusals[c] = reason
	}
	s.scenario.assumeDeleted(c.Address)
	s.retryWaiting()
}

// surelyFails reports whether anything was refused for another reason than the search limit.
func (s *simulation) surelyFails() bool {
	for _, err := range s.refusals {
		if !api.HasCode(err, api.SearchLimit) {
			return true
		}
	}
	return false
}
