package forecast

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/admit"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
)

// world is a private copy of the fleet.
type world struct {
	admit.View
	viewer scheduler.Viewer
	// claims has those that hold or wait, by id. A waiter has no holds.
	claims    map[string]scheduler.Claim
	ids       map[name]string
	instances map[string]demand.Instance
	ticket    int64
	// hiddenWaiters counts those whose demands the caller may not see.
	hiddenWaiters int
}

// name is what no two objects may share.
type name struct {
	kind          api.Kind
	project, name string
}

func newWorld(fleet api.Fleet) (*world, error) {
	w := &world{
		View:   admit.View{Fleet: scheduler.NewFleet(), Projects: map[string]demand.Project{}, Groups: map[string]scheduler.Window{}, Now: fleet.Now},
		viewer: scheduler.Viewer{Project: fleet.Project},
		claims: map[string]scheduler.Claim{}, ids: map[name]string{}, instances: map[string]demand.Instance{},
	}
	if err := cmp.Or(load(w, fleet.Projects), load(w, fleet.Types), load(w, fleet.Instances)); err != nil {
		return nil, err
	}
	claims := make([]scheduler.Claim, len(fleet.Claims))
	for i, c := range fleet.Claims {
		claims[i] = scheduler.Claim{
			ID: cmp.Or(c.ID, "hidden "+strconv.Itoa(i)), Kind: c.Kind, Name: c.Name, Project: c.Project, Group: c.ResourceGroup,
			During: scheduler.Window{Start: c.HeldFrom, End: c.ExpiresAt}, Holds: c.Holds,
		}
		w.note(claims[i])
	}
	w.Fleet.Grant(claims...)
	for _, waiter := range fleet.Waiters {
		w.loadWaiter(waiter)
	}
	return w, nil
}

func load[T api.Object](w *world, objects []T) error {
	for _, object := range objects {
		o := Read(object, nil)
		if err := o.problems.Err(); err != nil {
			return api.Errorf(api.Internal, "Unreadable object", "This version of dibs cannot read the %s %q: %v. If the server is newer, upgrade.", o.Kind.Noun(), o.Name, err)
		}
		w.store(o.ID, o)
	}
	return nil
}

func (w *world) loadWaiter(waiter api.FleetWaiter) {
	var o *Object
	switch {
	case waiter.Reservation != nil:
		o = Read(*waiter.Reservation, nil)
	case waiter.ResourceGroup != nil:
		o = Read(*waiter.ResourceGroup, nil)
	}
	if o == nil || len(o.problems) > 0 {
		w.hiddenWaiters++
		return
	}
	lease := w.LeaseIn(o.Group, o.demand.Lease, w.Now)
	w.enqueue(scheduler.Waiter{
		ID: o.ID, Kind: o.Kind, Name: o.Name, Project: waiter.Project, Group: o.Group, Ticket: waiter.Ticket,
		Demand: o.demand, StartsAt: lease.StartsAt, TTL: lease.TTL, GivesUpAt: waiter.GivesUpAt,
	})
}

func (w *world) clone() *world {
	c := *w
	c.Fleet, c.Projects, c.Groups = w.Fleet.Clone(), maps.Clone(w.Projects), maps.Clone(w.Groups)
	c.claims, c.ids, c.instances = maps.Clone(w.claims), maps.Clone(w.ids), maps.Clone(w.instances)
	return &c
}

// store records a type, instance or project, and checks nothing.
func (w *world) store(id string, o *Object) {
	w.ids[name{o.Kind, "", o.Name}] = id
	switch o.Kind {
	case api.KindResourceType:
		w.Fleet.PutType(o.resourceType)
	case api.KindResourceInstance:
		w.instances[o.Name] = o.instance
		w.Fleet.PutInstance(o.instance)
	default:
		w.Projects[o.Name] = o.limits
		w.Fleet.SetQuota(o.Name, o.limits.Quota)
	}
}

// drop forgets an object, and checks nothing.
func (w *world) drop(o *Object) {
	if o.Kind.IsClaim() {
		w.release(o.ID)
		return
	}
	key := name{o.Kind, "", o.Name}
	if w.ids[key] != o.ID {
		return
	}
	delete(w.ids, key)
	switch o.Kind {
	case api.KindResourceType:
		w.Fleet.RemoveType(o.Name)
	case api.KindResourceInstance:
		w.Fleet.RemoveInstance(o.Name)
	default:
		delete(w.Projects, o.Name)
		w.Fleet.SetQuota(o.Name, demand.NoQuota())
	}
}

func (w *world) note(c scheduler.Claim) {
	w.forgetName(c.ID)
	w.claims[c.ID], w.ids[name{c.Kind, c.Project, c.Name}] = c, c.ID
	if c.Kind == api.KindResourceGroup && c.Holds != nil {
		w.Groups[c.ID] = c.During
	}
}

func (w *world) forgetName(id string) {
	if c, known := w.claims[id]; known {
		delete(w.ids, name{c.Kind, c.Project, c.Name})
	}
}

func (w *world) grant(c scheduler.Claim) {
	w.note(c)
	w.Fleet.Grant(c)
}

func (w *world) enqueue(waiter scheduler.Waiter) {
	w.ticket = max(w.ticket, waiter.Ticket)
	w.note(scheduler.Claim{ID: waiter.ID, Kind: waiter.Kind, Name: waiter.Name, Project: waiter.Project, Group: waiter.Group})
	w.Fleet.Enqueue(waiter)
}

func (w *world) isWaiting(id string) bool {
	c, known := w.claims[id]
	return known && c.Holds == nil
}

func (w *world) release(id string) {
	if w.isWaiting(id) {
		w.Fleet.Dequeue(id)
	}
	w.forgetName(id)
	delete(w.claims, id)
	delete(w.Groups, id)
	w.Fleet.Release(id)
}

// serveQueue grants every waiter whose turn has come.
func (w *world) serveQueue() {
	for id, order, holds := w.Fleet.Serve(w.Now); holds != nil; id, order, holds = w.Fleet.Serve(w.Now) {
		c := w.claims[id]
		c.During, c.Holds = order.During, holds
		w.Fleet.Dequeue(id)
		w.grant(c)
	}
}

// ownedBy describes the first few claims of a project.
func (w *world) ownedBy(project string) []string {
	const mostNamed = 5
	var owned []string
	for _, c := range w.claims {
		if c.Project == project && c.Name != "" {
			owned = append(owned, "the "+c.Kind.Noun()+" "+strconv.Quote(c.Name))
		}
	}
	slices.Sort(owned)
	return owned[:min(len(owned), mostNamed)]
}
