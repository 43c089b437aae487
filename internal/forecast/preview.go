package forecast

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
)

const (
	// fetchTimeout is how long a plan waits for a fleet that it can do without.
	fetchTimeout = 10 * time.Second
	// quietPeriod is how long the plan must go without making room before a refusal stands. Whatever would mend
	// the refusal is often being planned at that very moment, with no dependency to say so.
	quietPeriod = 300 * time.Millisecond
	// maxWaitForRoom bounds all such waits together, from a plan's first refusal.
	maxWaitForRoom = 2 * time.Second
)

// Preview tries the resources of one plan on one copy of the fleet, which it fetches when it first has something
// to judge. It is safe for concurrent use. Stop, CheckClock, Refreshed and Planned may be called on nil.
type Preview struct {
	fetch     func(context.Context) (api.Fleet, error)
	unplanned unplanned
	// clockChecked is set once the plan has looked at the database's clock.
	clockChecked atomic.Bool

	mutex sync.Mutex
	// scenario is nil until the fleet has been fetched. Until then, deleted collects the ids that the plan deletes.
	scenario *scenario
	deleted  []string
	// finalTypes has the names of the types that the plan has reached, which therefore are as it will leave them.
	finalTypes map[string]bool
	// createdNames has an entry for each object that the plan creates.
	createdNames map[kindAndName]bool
	judged       int
	// roomUnknown is set once a change with unknown values may have made room.
	roomUnknown bool
	stopped     bool
	// roomMade is closed, and replaced, whenever the plan may have made room.
	roomMade     chan struct{}
	waitDeadline time.Time
}

// NewPreview makes a preview. It fetches nothing yet.
func NewPreview(fetch func(context.Context) (api.Fleet, error)) *Preview {
	return &Preview{
		fetch:        fetch,
		unplanned:    unplanned{byID: map[string]refreshed{}},
		finalTypes:   map[string]bool{},
		createdNames: map[kindAndName]bool{},
		roomMade:     make(chan struct{}),
	}
}

// Stop ends the preview because an apply has begun. The fleet is changing, and whatever Terraform plans again
// from now on is about to be decided for real.
func (p *Preview) Stop() {
	if p == nil {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.stopped = true
	p.scenario = nil
	p.signalRoom()
}

// KeepType notes that the plan leaves a type as it is.
func (p *Preview) KeepType(name string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.finalTypes[name] = true
	p.signalRoom()
}

// signalRoom has the changes that wait for room try again.
func (p *Preview) signalRoom() {
	close(p.roomMade)
	p.roomMade = make(chan struct{})
}

// Add tries a change together with those before it. A delete is taken to succeed.
func (p *Preview) Add(ctx context.Context, c Change) []Finding {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if c.deletes() {
		p.delete(c.Before.ID)
	} else if c.Action == Create {
		p.createdNames[nameToMatch(c.After.Kind, c.After.ID, c.After.Name)] = true
	}
	updatesExpired := c.Action == Update && c.Before.isExpired()
	if p.stopped || c.After == nil || updatesExpired {
		return nil
	}
	if c.isUnknown() {
		p.roomUnknown = p.roomUnknown || c.mayMakeRoom()
		p.signalRoom()
		return nil
	}
	if err := p.load(ctx); err != nil {
		p.stopped = true
		return []Finding{notChecked(err)}
	}
	var findings []Finding
	if !p.clockChecked.Swap(true) {
		findings = clockFindings(p.scenario.clockAhead)
	}
	p.judged++
	c.Address = "new in this plan #" + strconv.Itoa(p.judged) // Terraform does not tell a provider the address.
	return append(findings, p.judge(ctx, &c)...)
}

func (p *Preview) delete(id string) {
	if p.scenario == nil {
		p.deleted = append(p.deleted, id)
		return
	}
	p.scenario.assumeDeleted(id)
	p.signalRoom()
}

func (p *Preview) load(ctx context.Context) error {
	if p.scenario != nil {
		return nil
	}
	noAnswer := fmt.Errorf("dibs gave no answer within %s", fetchTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, noAnswer)
	defer cancel()
	fleet, err := p.fetch(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return err
	}
	p.scenario = newScenario(fleet)
	for _, id := range p.deleted {
		p.scenario.assumeDeleted(id)
	}
	return nil
}

// judge tries a change until it fits, or nothing more in the plan can be expected to help it.
func (p *Preview) judge(ctx context.Context, c *Change) []Finding {
	for {
		p.scenario.serveQueue()
		joinQueue, err := p.scenario.write(c)
		refusal, refused := errors.AsType[*api.Error](err)
		if !refused {
			p.noteJudged(c)
			return nil
		}
		if p.breaksFinalType(c.After, refusal) {
			return certainFindings(refusal.Problems)
		}
		if !p.roomUnknown && p.waitForRoom(ctx) {
			continue
		}
		if p.stopped {
			return nil
		}
		if p.deleteTainted(refusal) {
			continue
		}
		if preemption := p.preempt(c, joinQueue); preemption != nil {
			return []Finding{preemptionWarning(p.scenario.preemptionNote(preemption))}
		}
		return p.refuse(c, refusal)
	}
}

// preempt has a refused claim join the queue, if it would pre-empt others there. Otherwise it changes nothing.
func (p *Preview) preempt(c *Change, joinQueue []state.Event) *Preemption {
	if _, anyPreemptible := p.scenario.state.Ledger().LowestPreemptible(); joinQueue == nil || !anyPreemptible {
		return nil
	}
	trial := p.scenario.clone()
	trial.state.Apply(joinQueue...)
	preemption := trial.preemptionFor(c.Address, trial.serveQueue())
	if preemption != nil {
		p.scenario = trial
	}
	return preemption
}

// breaksFinalType reports whether an instance's attributes go against a type that the plan will not change again.
func (p *Preview) breaksFinalType(object *Object, refusal *api.Error) bool {
	if object.Kind != api.KindResourceInstance || !p.finalTypes[object.parsed.Instance.Type] {
		return false
	}
	return slices.ContainsFunc(refusal.Problems, func(problem api.Problem) bool {
		return problem.Field.Steps()[0] == "attributes"
	})
}

// waitForRoom gives up the mutex until the plan makes room, and reports whether it has.
func (p *Preview) waitForRoom(ctx context.Context) bool {
	if p.waitDeadline.IsZero() {
		p.waitDeadline = time.Now().Add(maxWaitForRoom)
	}
	left := time.Until(p.waitDeadline)
	if left <= 0 {
		return false
	}
	roomMade := p.roomMade
	p.mutex.Unlock()
	select {
	case <-roomMade:
	case <-ctx.Done():
	case <-time.After(min(quietPeriod, left)):
	}
	p.mutex.Lock()
	return roomMade != p.roomMade && !p.stopped
}

func (p *Preview) noteJudged(c *Change) {
	if c.After.Kind == api.KindResourceType {
		p.finalTypes[c.After.Name] = true
	}
	if c.mayMakeRoom() {
		p.signalRoom()
	}
}

// refuse gives the warnings for a change that does not fit.
func (p *Preview) refuse(c *Change, refusal *api.Error) []Finding {
	if !c.After.Kind.IsClaim() && len(c.After.problems) == 0 {
		// One warning is enough, so whatever follows is judged as if this had passed.
		p.scenario.assumeWritten(c)
	}
	p.noteJudged(c)
	if p.roomUnknown {
		return nil
	}
	return p.scenario.warnings(c, refusal)
}
