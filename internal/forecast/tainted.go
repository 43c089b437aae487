package forecast

import (
	"strings"
	"sync"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Terraform plans a tainted resource as a new one, and never says that the old
// object goes first. But it refreshes that object, and it plans every other that
// it has refreshed at once. So one that stays unplanned while the plan creates its
// namesake is taken to be tainted. Without a namesake it may be one that OpenTofu
// has been told to forget, which keeps its hardware.

// unplanned is the objects that have been refreshed, and not planned since. It has
// a lock of its own, so that none looks tainted for having waited on a judgement.
type unplanned struct {
	mu   sync.Mutex
	byID map[string]refreshed
}

type refreshed struct {
	object *Object
	at     time.Time
}

// Refreshed notes that Terraform has read an object of its state.
func (p *Preview) Refreshed(kind api.Kind, id, name string) {
	if p == nil {
		return
	}
	p.unplanned.mu.Lock()
	defer p.unplanned.mu.Unlock()
	p.unplanned.byID[id] = refreshed{&Object{Kind: kind, ID: id, Name: name}, time.Now()}
}

// Planned notes that Terraform has begun to plan from an object's state.
func (p *Preview) Planned(id string) {
	if p == nil {
		return
	}
	p.unplanned.mu.Lock()
	defer p.unplanned.mu.Unlock()
	delete(p.unplanned.byID, id)
}

// namesake is what a tainted object shares with its replacement.
func namesake(o *Object) name {
	if o.ID != "" && strings.HasSuffix(o.Name, o.ID) { // generated, so the replacement gives none
		return name{kind: o.Kind}
	}
	return name{kind: o.Kind, name: o.Name}
}

// deleteTainted reports whether it found any. Unless an object has the name that
// was refused, it must have stayed unplanned for a lull.
func (p *Preview) deleteTainted(refusal *api.Error) (found bool) {
	p.unplanned.mu.Lock()
	defer p.unplanned.mu.Unlock()
	for id, r := range p.unplanned.byID {
		if id == refusal.ExistingID || time.Since(r.at) >= lull && p.namesakes[namesake(r.object)] {
			delete(p.unplanned.byID, id)
			p.delete(r.object)
			found = true
		}
	}
	return found
}
