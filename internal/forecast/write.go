package forecast

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/admit"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
)

// remove deletes an object as the service would, or refuses to.
func (w *world) remove(o *Object) (err error) {
	switch o.Kind {
	case api.KindResourceType:
		err = w.Fleet.CheckRemoveType(o.Name)
	case api.KindResourceInstance:
		err = w.Fleet.CheckRemoveInstance(o.Name)
	case api.KindProject:
		err = admit.CheckRemoveProject(o.Name, w.ownedBy(o.Name))
	default:
		err = cmp.Or(w.mayEnter(o.Project), w.Fleet.CheckRelease(o.ID))
	}
	if err == nil {
		w.drop(o)
	}
	return err
}

// write creates or updates an object as the service would, or refuses to. With a
// refusal that a new claim would wait out comes its place in the queue, not yet taken.
func (w *world) write(c *Change) (*scheduler.Waiter, error) {
	o := c.After
	switch {
	case len(o.problems) > 0:
		return nil, o.problems.Err()
	case o.Kind.IsClaim() && c.Action == Update:
		return nil, w.updateClaim(c)
	case o.Kind.IsClaim():
		return w.createClaim(c)
	}
	err := w.checkName(name{o.Kind, "", o.Name}, c.idAfter())
	if err == nil && o.Kind == api.KindResourceInstance {
		err = w.Fleet.CheckInstance(o.instance)
	}
	if err == nil {
		w.store(c.idAfter(), o)
	}
	return nil, err
}

func (w *world) checkName(n name, id string) error {
	if other, taken := w.ids[n]; taken && other != id {
		return admit.NameTaken(n.kind, n.project, n.name, other)
	}
	return nil
}

func (w *world) mayEnter(project *string) error {
	if own := w.viewer.Project; own != "" && ptr.Deref(project, own) != own {
		return admit.Outside(own, *project)
	}
	return nil
}

// projectOf is the project of a new claim: the one it names, else its group's,
// else the caller's, else the default.
func (w *world) projectOf(o *Object) (string, error) {
	if err := w.mayEnter(o.Project); err != nil {
		return "", err
	}
	group, found := w.claims[o.Group]
	switch {
	case o.Group == "":
		project := ptr.Deref(o.Project, cmp.Or(w.viewer.Project, api.DefaultProject))
		return project, w.CheckProject(project)
	case !found || group.Kind != api.KindResourceGroup:
		return "", admit.UnknownGroup(o.Group)
	case w.isWaiting(o.Group):
		return "", admit.Waiting(group.Kind, group.Name)
	default:
		return group.Project, admit.CheckGroupsProject(o.Project, group.Project)
	}
}

func (w *world) createClaim(c *Change) (*scheduler.Waiter, error) {
	o := c.After
	project, err := w.projectOf(o)
	claim := scheduler.Claim{ID: c.Address, Kind: o.Kind, Name: cmp.Or(o.Name, c.Address), Project: project, Group: o.Group}
	order := w.orderFor(claim, o)
	lease, inadmissible := w.New(&order)
	if err := cmp.Or(err, w.checkName(name{o.Kind, project, claim.Name}, claim.ID), inadmissible); err != nil {
		return nil, err
	}
	if err = w.place(claim, order); !admit.Queues(lease, err) {
		return nil, err
	}
	return &scheduler.Waiter{
		ID: claim.ID, Kind: o.Kind, Name: claim.Name, Project: project, Group: o.Group, Ticket: w.ticket + 1,
		Demand: o.demand, StartsAt: lease.StartsAt, TTL: lease.TTL, GivesUpAt: admit.GivesUpAt(lease, w.Now),
	}, err
}

func (w *world) updateClaim(c *Change) error {
	claim, err := w.changeable(c.Before)
	if err != nil {
		return err
	}
	claim.Name = cmp.Or(c.After.Name, claim.Name)
	order := w.orderFor(claim, c.After)
	order.Replaces, order.Before = claim.ID, c.Before.demand
	needsRoom, err := w.Edit(&order, claim.During)
	if err := cmp.Or(w.checkName(name{claim.Kind, claim.Project, claim.Name}, claim.ID), err); err != nil {
		return err
	}
	if needsRoom {
		return w.place(claim, order)
	}
	claim.During = order.During
	w.grant(claim)
	return nil
}

// changeable finds the claim that a state describes, if it can still be updated.
func (w *world) changeable(before *Object) (scheduler.Claim, error) {
	claim, found := w.claims[before.ID]
	switch err := w.mayEnter(before.Project); {
	case err != nil:
		return claim, err
	case !before.expiredAt.IsZero():
		return claim, admit.Expired(before.Kind, before.Name, before.expiredAt)
	case w.isWaiting(before.ID):
		return claim, admit.Waiting(before.Kind, before.Name)
	case !found || !holdsItsParts(claim, before):
		return claim, api.Errorf(api.Conflict, "Changed since the plan", "The %s %q has expired, or been released or edited, since its state was read. Plan again.",
			before.Kind.Noun(), before.Name)
	default:
		return claim, nil
	}
}

func holdsItsParts(claim scheduler.Claim, o *Object) bool {
	var held, asked []api.PartKey
	for _, hold := range claim.Holds {
		held = append(held, hold.Part)
	}
	for _, part := range o.demand.Parts {
		asked = append(asked, part.Key)
	}
	return slices.Equal(slices.Compact(held), asked)
}

func (w *world) orderFor(claim scheduler.Claim, o *Object) scheduler.Order {
	return scheduler.Order{Demand: o.demand, Project: claim.Project, Group: claim.Group, Now: w.Now, Viewer: w.viewer}
}

func (w *world) place(claim scheduler.Claim, order scheduler.Order) error {
	holds, refusal := w.Fleet.Place(order)
	if refusal != nil {
		return refusal.Err()
	}
	claim.During, claim.Holds = order.During, holds
	w.grant(claim)
	return nil
}

// selectorProblems reports what keeps a claim's selectors from ever matching.
func (w *world) selectorProblems(o *Object) api.Problems {
	var problems api.Problems
	for _, s := range o.selectors {
		for _, problem := range w.Fleet.CheckSelector(s.Selector) {
			problem.Field = s.at + problem.Field
			problems = append(problems, problem)
		}
	}
	return problems
}
