package forecast

import (
	"strings"
	"sync"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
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

// deleteTainted deletes the objects that seem to be tainted, and reports whether there were any. Unless an object
// has the very name that was refused, it must have stayed unplanned for the quiet period.
func (p *Preview) deleteTainted(refusal *api.Error) bool {
	p.unplanned.mutex.Lock()
	defer p.unplanned.mutex.Unlock()
	found := false
	for id, object := range p.unplanned.byID {
		seemsReplaced := time.Since(object.at) >= quietPeriod && p.createdNames[object.name]
		if seemsReplaced || id == refusal.ExistingID {
			delete(p.unplanned.byID, id)
			p.delete(id)
			found = true
		}
	}
	return found
}
