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

// unplanned is the objects that have been refreshed, and not planned since. It has a mutex of its own, so that
// no object looks tainted only because it had to wait while another was judged.
type unplanned struct {
	mutex sync.Mutex
	byID  map[string]refreshed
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
	p.unplanned.mutex.Lock()
	defer p.unplanned.mutex.Unlock()
	p.unplanned.byID[id] = refreshed{name: nameToMatch(kind, id, name), at: time.Now()}
}

// Planned notes that Terraform has begun to plan from an object's state.
func (p *Preview) Planned(id string) {
	if p == nil {
		return
	}
	p.unplanned.mutex.Lock()
	defer p.unplanned.mutex.Unlock()
	delete(p.unplanned.byID, id)
}

// deleteTainted deletes the objects that seem to be tainted, and returns them. Unless an object
// has the very name that was refused, it must have stayed unplanned for the quiet period.
func (p *Preview) deleteTainted(refusal *api.Error) []state.Object {
	p.unplanned.mutex.Lock()
	defer p.unplanned.mutex.Unlock()
	var found []state.Object
	for id, object := range p.unplanned.byID {
		seemsReplaced := time.Since(object.at) >= quietPeriod && p.createdNames[object.name]
		if seemsReplaced || id == refusal.ExistingID {
			delete(p.unplanned.byID, id)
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
