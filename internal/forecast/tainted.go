package forecast

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
)

// Terraform plans a tainted resource as a new one, and never tells the provider that the old object goes first.
// It does refresh the old object, though, and it plans every other object as soon as it has refreshed it. So an
// object is taken to be tainted if it stays unplanned while the plan creates another with its name. The name
// matters, because an object that OpenTofu has been told to forget also stays unplanned, and keeps its hardware.

// stateObjects is what a preview has learnt of Terraform's state so far. It has a mutex of its own, so that
// no object looks tainted only because it had to wait while another was judged.
type stateObjects struct {
	mutex sync.Mutex
	// unplanned has the objects that have been refreshed, and not planned since.
	unplanned map[string]refreshed
	// seen has the ids that have been refreshed or planned.
	seen map[string]bool
	// takenOver has the ids of the claims that the plan takes over without a warning.
	takenOver map[string]bool
}

func (s *stateObjects) has(id string) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.seen[id]
}

// noteTakenOver records a take-over that gets no warning. It reports false if the state has the claim after all.
func (s *stateObjects) noteTakenOver(id string) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.takenOver[id] = !s.seen[id]
	return s.takenOver[id]
}

func (s *stateObjects) wasTakenOver(id string) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.takenOver[id]
}

// unplannedSince is when an object was refreshed, unless it has been planned since.
func (s *stateObjects) unplannedSince(id string) (time.Time, bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	object, found := s.unplanned[id]
	return object.at, found
}

// markTainted reports whether an object is still unplanned, and then counts it as planned and taken over.
func (s *stateObjects) markTainted(id string) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if _, found := s.unplanned[id]; !found {
		return false
	}
	delete(s.unplanned, id)
	s.takenOver[id] = true
	return true
}

type refreshed struct {
	name kindAndName
	at   time.Time
}

type kindAndName struct {
	kind api.Kind
	name string
}

// nameToMatch is what a tainted object shares with its replacement. If its name was generated, the replacement
// gives none.
func nameToMatch(kind api.Kind, id, name string) kindAndName {
	if id != "" && strings.HasSuffix(name, id) {
		return kindAndName{kind: kind}
	}
	return kindAndName{kind: kind, name: name}
}

// Refreshed notes that Terraform has read an object of its state.
func (p *Preview) Refreshed(kind api.Kind, id, name string) {
	if p == nil {
		return
	}
	p.inState.mutex.Lock()
	defer p.inState.mutex.Unlock()
	p.inState.unplanned[id] = refreshed{name: nameToMatch(kind, id, name), at: time.Now()}
	p.inState.seen[id] = true
}

// Planned notes that Terraform has begun to plan from an object's state.
func (p *Preview) Planned(id string) {
	if p == nil {
		return
	}
	p.inState.mutex.Lock()
	defer p.inState.mutex.Unlock()
	delete(p.inState.unplanned, id)
	p.inState.seen[id] = true
}

// replaceIfTainted turns a create into a replacement if the claim that it would take over seems to be tainted.
// It gives up the mutex until that claim has stayed unplanned for the quiet period.
func (p *Preview) replaceIfTainted(ctx context.Context, c *Change) {
	live, found := p.scenario.takenOverBy(c)
	if c.Action != Create || !found {
		return
	}
	since, isUnplanned := p.inState.unplannedSince(live.ID)
	if !isUnplanned {
		return
	}
	p.mutex.Unlock()
	select {
	case <-ctx.Done():
	case <-time.After(quietPeriod - time.Since(since)):
	}
	p.mutex.Lock()
	if p.inState.markTainted(live.ID) {
		c.Action = Replace
		c.Before = &Object{Kind: live.Kind, ID: live.ID}
	}
}

// deleteTainted deletes the objects that seem to be tainted, and returns them. Unless an object
// has the very name that was refused, it must have stayed unplanned for the quiet period.
func (p *Preview) deleteTainted(refusal *api.Error) []state.Object {
	p.inState.mutex.Lock()
	defer p.inState.mutex.Unlock()
	var found []state.Object
	for id, object := range p.inState.unplanned {
		seemsReplaced := time.Since(object.at) >= quietPeriod && p.createdNames[object.name]
		if seemsReplaced || id == refusal.ExistingID {
			delete(p.inState.unplanned, id)
			old, _ := p.scenario.state.Get(id)
			found = append(found, old)
			p.delete(id)
		}
	}
	return found
}

// judgeTainted warns if a new instance takes the name of a tainted one that is held.
func (p *Preview) judgeTainted(ctx context.Context, c *Change, tainted []state.Object) []Finding {
	for _, old := range tainted {
		if old.Kind != api.KindResourceInstance || old.Kind != c.After.Kind || old.Name != c.After.Name {
			continue
		}
		findings := p.judgeDelete(ctx, &Change{Action: Replace}, old)
		if findings != nil {
			p.goOnWithout(c)
		}
		return findings
	}
	return nil
}
