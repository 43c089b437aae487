package forecast

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/admit"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const (
	// fetchTimeout is how long a plan waits for a fleet that it can do without.
	fetchTimeout = 10 * time.Second
	// A refusal stands once the plan has made no room for lull. What would mend it
	// is often being planned at that very moment, with no edge to say so.
	lull = 300 * time.Millisecond
	// mostHesitation bounds those pauses together, from a plan's first refusal.
	mostHesitation = 2 * time.Second
)

// Finding is what a [Preview] has to say about one resource.
type Finding struct {
	api.Problem
	// Certain says that nothing else in the plan can mend it.
	Certain bool
}

// Preview tries the resources of one plan on one copy of the fleet, which it
// fetches when it first has something to judge. It is safe for concurrent use,
// and a nil Preview finds nothing.
type Preview struct {
	fetch     func(context.Context) (api.Fleet, error)
	unplanned unplanned

	mu    sync.Mutex
	world *world
	// deleted waits for the world.
	deleted []*Object
	// settledTypes are those that the plan has reached, and so are as it leaves them.
	settledTypes map[string]bool
	// namesakes has one for each object that the plan creates.
	namesakes map[name]bool
	// blind says that a change with unknown values may have made room.
	blind, stopped bool
	created        int
	// room is closed, and replaced, when the plan may have made some.
	room          chan struct{}
	hesitateUntil time.Time
}

// NewPreview makes a preview. It fetches nothing yet.
func NewPreview(fetch func(context.Context) (api.Fleet, error)) *Preview {
	return &Preview{
		fetch: fetch, unplanned: unplanned{byID: map[string]refreshed{}},
		settledTypes: map[string]bool{}, namesakes: map[name]bool{}, room: make(chan struct{}),
	}
}

// Stop ends the preview, as an apply has begun: the fleet is moving, and what
// Terraform plans again from now on is about to be decided for real.
func (p *Preview) Stop() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped, p.world = true, nil
	p.announce()
}

// KeepType notes that the plan leaves a type as it is.
func (p *Preview) KeepType(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.settledTypes[name] = true
	p.announce()
}

func (p *Preview) announce() {
	close(p.room)
	p.room = make(chan struct{})
}

// Add tries a change together with those before it. A delete is taken to succeed.
func (p *Preview) Add(ctx context.Context, c Change) []Finding {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.deletes() {
		p.delete(c.Before)
	} else if c.Action == Create {
		p.namesakes[namesake(c.After)] = true
	}
	switch {
	case p.stopped || c.After == nil || c.Action == Update && !c.Before.expiredAt.IsZero():
		return nil
	case c.isUnknown():
		p.blind = p.blind || c.mayMakeRoom()
		p.announce()
		return nil
	}
	if err := p.load(ctx); err != nil {
		p.stopped = true
		return []Finding{{Problem: api.Problem{Summary: "Capacity was not checked", Detail: fmt.Sprintf(
			"The plan could not read the fleet: %v\n\nThe plan itself is unaffected. To plan without dibs, set capacity_check = \"off\".", err)}}}
	}
	p.created++
	c.Address = "new in this plan #" + strconv.Itoa(p.created) // Terraform does not tell a provider the address
	return p.judge(ctx, &c)
}

func (p *Preview) delete(o *Object) {
	if p.world == nil {
		p.deleted = append(p.deleted, o)
		return
	}
	p.world.drop(o)
	p.announce()
}

func (p *Preview) load(ctx context.Context) error {
	if p.world != nil {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, fmt.Errorf("dibs gave no answer within %s", fetchTimeout))
	defer cancel()
	fleet, err := p.fetch(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return err
	}
	if p.world, err = newWorld(fleet); err != nil {
		return err
	}
	for _, o := range p.deleted {
		p.world.drop(o)
	}
	return nil
}

func (p *Preview) judge(ctx context.Context, c *Change) []Finding {
	for {
		p.world.serveQueue()
		_, err := p.world.write(c)
		refusal, refused := errors.AsType[*api.Error](err)
		if refused && p.breaksSettledType(c.After, refusal) {
			return findingsOf(refusal.Problems, "", true)
		}
		if refused && !p.blind && p.hesitate(ctx) {
			continue
		}
		if p.stopped {
			return nil
		}
		if !refused || !p.deleteTainted(refusal) {
			return p.conclude(c, refusal)
		}
	}
}

func (p *Preview) breaksSettledType(o *Object, refusal *api.Error) bool {
	return o.Kind == api.KindResourceInstance && p.settledTypes[o.instance.Type] &&
		slices.ContainsFunc(refusal.Problems, func(problem api.Problem) bool { return problem.Field.Steps()[0] == "attributes" })
}

// hesitate gives up the lock until the plan makes room, and reports whether it has.
func (p *Preview) hesitate(ctx context.Context) bool {
	if p.hesitateUntil.IsZero() {
		p.hesitateUntil = time.Now().Add(mostHesitation)
	}
	room, left := p.room, time.Until(p.hesitateUntil)
	if left <= 0 {
		return false
	}
	p.mu.Unlock()
	select {
	case <-room:
	case <-ctx.Done():
	case <-time.After(min(lull, left)):
	}
	p.mu.Lock()
	return room != p.room && !p.stopped
}

func (p *Preview) conclude(c *Change, refusal *api.Error) []Finding {
	o := c.After
	if refusal != nil && !o.Kind.IsClaim() && len(o.problems) == 0 {
		p.world.store(c.idAfter(), o) // one warning is enough: what follows is judged as if it had passed
	}
	if o.Kind == api.KindResourceType {
		p.settledTypes[o.Name] = true
	}
	if c.mayMakeRoom() {
		p.announce()
	}
	if refusal == nil || p.blind {
		return nil
	}
	const soFar = "\n\nThis counts only what the plan has reached so far. If it also creates or releases what is missing here, " +
		"apply may succeed; depends_on fixes the order. `dibs check` judges the whole plan."
	if problems := slices.Concat(refusal.Problems, p.world.selectorProblems(o)); len(problems) > 0 {
		return findingsOf(problems, soFar, false)
	}
	detail := refusal.Detail
	if note := waitNote(c, refusal); note != "" {
		detail += "\n\n" + note
	}
	return []Finding{{Problem: api.Problem{Summary: "Apply may be refused: " + refusal.Title + " (" + string(refusal.Code) + ")", Detail: detail + soFar}}}
}

func findingsOf(problems api.Problems, caveat string, certain bool) []Finding {
	findings := make([]Finding, len(problems))
	for i, problem := range problems {
		problem.Detail += caveat
		findings[i] = Finding{problem, certain}
	}
	return findings
}

// waitNote says how long apply would wait out a refusal, if that is more than a moment.
func waitNote(c *Change, refusal error) string {
	const moment = 5 * time.Second
	switch lease := c.After.demand.Lease; {
	case lease.Wait <= moment || !admit.Queues(lease, refusal):
		return ""
	case c.Action == Update:
		return "Apply would keep trying for up to " + spell.Duration(lease.Wait) + "."
	default:
		return "Apply would wait in the queue for up to " + spell.Duration(lease.Wait) + "."
	}
}
