package forecast

import (
	"cmp"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/admit"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// step is one call that apply makes: a change's delete, or its write.
type step struct {
	*Change
	deleting bool
	// The step starts once every gate in needs is open. A gate opens when all the
	// steps that have it in opens are done.
	needs, opens []gate
}

type gate struct {
	event gateEvent
	of    string
}

type gateEvent uint8

const (
	blockWritten gateEvent = iota
	blockDeleted
	dependentsDeleted
	changeWritten
	changeDeleted
)

// stepsOf orders changes as Terraform's graph does, and no further.
func stepsOf(changes []Change) []*step {
	var steps []*step
	for i := range changes {
		c := &changes[i]
		if c.deletes() {
			steps = append(steps, deleteStep(c))
		}
		if c.After != nil && !c.isUnknown() {
			steps = append(steps, writeStep(c))
		}
	}
	return steps
}

func deleteStep(c *Change) *step {
	s := &step{Change: c, deleting: true, needs: []gate{{dependentsDeleted, c.Block}}, opens: []gate{{changeDeleted, c.Address}}}
	if c.Action == CreateFirst || c.Successor != "" {
		s.needs = append(s.needs, gate{changeWritten, cmp.Or(c.Successor, c.Address)})
	}
	for _, block := range c.Needed {
		s.opens = append(s.opens, gate{dependentsDeleted, block})
	}
	return s
}

func writeStep(c *Change) *step {
	s := &step{Change: c, needs: []gate{{changeWritten, c.After.Group}}, opens: []gate{{blockWritten, c.Block}, {changeWritten, c.Address}}}
	if c.Action == Replace {
		s.needs = append(s.needs, gate{changeDeleted, c.Address})
	}
	for _, block := range c.Needs {
		s.needs = append(s.needs, gate{blockWritten, block})
	}
	return s
}

// deletingFirst is the steps of an apply in which an update waits for the deletes in
// the blocks that it depends on, or nil if none would. Terraform orders them so unless
// create_before_destroy has spread to those blocks, which a plan does not show.
func deletingFirst(changes []Change) []*step {
	steps, deleted, waits := stepsOf(changes), map[string]bool{}, false
	for _, s := range steps {
		if s.deleting && s.Action != CreateFirst && s.Successor == "" {
			s.opens, deleted[s.Block] = append(s.opens, gate{blockDeleted, s.Block}), true
		}
	}
	for _, s := range steps {
		for _, block := range s.Needed {
			if s.Action == Update && deleted[block] {
				s.needs, waits = append(s.needs, gate{blockDeleted, block}), true
			}
		}
	}
	if !waits {
		return nil
	}
	return kindest(steps)
}

// rehearsal is one apply, in one order, on a world of its own.
type rehearsal struct {
	*world
	slots int

	ahead   []*step // the next is last
	closed  map[gate]int
	blocked map[gate][]*step
	stalled []stall

	done     map[*step]bool
	refusals map[*Change]error
}

// stall is a refused step that keeps one of Terraform's slots while it waits.
type stall struct {
	*step
	refusal  error
	patience time.Duration
	queued   bool
}

func rehearse(w *world, order []*step, slots int) *rehearsal {
	r := &rehearsal{
		world: w, slots: slots, closed: map[gate]int{}, blocked: map[gate][]*step{}, done: map[*step]bool{}, refusals: map[*Change]error{},
	}
	for _, s := range slices.Backward(order) {
		r.ahead = append(r.ahead, s)
		for _, g := range s.opens {
			r.closed[g]++
		}
	}
	r.proceed()
	// The gates are drawn by block, more coarsely than Terraform's graph, and so may form a cycle.
	for _, s := range order {
		if len(r.refusals) == 0 && !r.done[s] {
			r.start(s)
			r.proceed()
		}
	}
	return r
}

func (r *rehearsal) proceed() {
	for len(r.ahead)+len(r.stalled) > 0 {
		if len(r.ahead) == 0 || len(r.stalled) >= r.slots {
			r.giveUp()
			continue
		}
		s := r.ahead[len(r.ahead)-1]
		r.ahead = r.ahead[:len(r.ahead)-1]
		if i := slices.IndexFunc(s.needs, func(g gate) bool { return r.closed[g] > 0 }); i >= 0 {
			r.blocked[s.needs[i]] = append(r.blocked[s.needs[i]], s)
		} else if !r.done[s] {
			r.start(s)
		}
	}
}

func (r *rehearsal) start(s *step) {
	switch result := r.try(s); {
	case result.refusal == nil:
		if r.finish(s); s.deleting || s.mayMakeRoom() {
			r.resume()
		}
	case result.patience > 0:
		r.stalled = append(r.stalled, result)
	default:
		r.refusals[s.Change] = result.refusal
	}
}

func (r *rehearsal) try(s *step) stall {
	if s.deleting {
		err := r.remove(s.Before)
		return stall{step: s, refusal: err, patience: admit.Patience(err, 0)}
	}
	waiter, err := r.write(s.Change)
	wait := s.After.demand.Lease.Wait
	if waiter != nil {
		r.enqueue(*waiter)
		return stall{step: s, refusal: err, patience: wait, queued: true}
	}
	if s.Action != Update {
		wait = 0
	}
	return stall{step: s, refusal: err, patience: admit.Patience(err, wait)}
}

func (r *rehearsal) finish(s *step) {
	r.done[s] = true
	for _, g := range s.opens {
		if r.closed[g]--; r.closed[g] == 0 {
			slices.Reverse(r.blocked[g])
			r.ahead = append(r.ahead, r.blocked[g]...)
			delete(r.blocked, g)
		}
	}
}

// resume lets whatever waits have its turn, now that there may be room.
func (r *rehearsal) resume() {
	for progress := true; progress; {
		r.serveQueue()
		stalled := r.stalled
		r.stalled = nil
		for _, s := range stalled {
			if !s.queued {
				s = r.try(s.step)
			} else if !r.isWaiting(s.Address) {
				s.refusal = nil
			}
			if s.refusal == nil {
				r.finish(s.step)
			} else {
				r.stalled = append(r.stalled, s)
			}
		}
		progress = len(r.stalled) < len(stalled)
	}
}

// giveUp ends the wait that runs out first.
func (r *rehearsal) giveUp() {
	first := 0
	for i, s := range r.stalled {
		if s.patience < r.stalled[first].patience {
			first = i
		}
	}
	s := r.stalled[first]
	r.stalled = slices.Delete(r.stalled, first, first+1)
	r.refusals[s.Change] = s.refusal
	if s.queued {
		if standing, waits := r.Fleet.Standing(s.Address); waits {
			if reason := r.Fleet.Reason(standing, r.Now, r.viewer); reason != nil {
				r.refusals[s.Change] = reason.Err()
			}
		}
		r.release(s.Address)
		r.resume()
	}
}

// surelyFails reports whether anything was refused for another reason than the search limit.
func (r *rehearsal) surelyFails() bool {
	for _, err := range r.refusals {
		if !api.HasCode(err, api.SearchLimit) {
			return true
		}
	}
	return false
}
