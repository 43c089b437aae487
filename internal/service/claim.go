package service

import (
	"cmp"
	"context"
	"time"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/admit"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// claimRules are the rules of reservations and resource groups alike.
type claimRules[T api.Object] struct {
	spelling spelling[T]
}

func (r claimRules[T]) Admit(object T) (decision[T], error) {
	wanted, problems := r.spelling.Parse(&object)
	if len(problems) > 0 {
		return nil, problems.Err()
	}
	var search longSearch
	return func(ctx context.Context, tx txn, c *change[T]) error {
		meta := *api.MetaOf(&c.object)
		c.object = object
		r.spelling.SetAllocations(&c.object, nil, nil)
		claim := api.ClaimOf(&c.object)
		given := *claim
		*claim = api.Claim{
			Meta: meta, Name: given.Name, Project: given.Project, Labels: given.Labels, Strategy: given.Strategy, ColocateBy: given.ColocateBy,
			TTL: given.TTL, StartsAt: given.StartsAt, Totals: wanted.Totals,
		}
		if c.before != nil {
			if err := cmp.Or(checkChangeable(c.record), checkNoWait(wanted.Lease)); err != nil {
				return err
			}
		}
		if err := r.file(ctx, tx, c, claim); err != nil {
			return err
		}
		order := scheduler.Order{Demand: wanted, Project: c.record.Project, Group: c.record.Group, Now: tx.now, Viewer: c.call.viewer()}
		if c.before != nil {
			return r.update(tx, c, order, &search)
		}
		return r.create(tx, c, order, given.Detached, &search)
	}, nil
}

func checkNoWait(lease demand.Lease) error {
	if lease.Wait == 0 {
		return nil
	}
	return api.Problems{{
		Field: api.Root.Field("wait"), Summary: "An update cannot queue",
		Detail: "Only a new claim waits in the queue. Remove wait, and send the update again if it is refused.",
	}}.Err()
}

// file settles the claim's group, project and name.
func (r claimRules[T]) file(ctx context.Context, tx txn, c *change[T], claim *api.Claim) error {
	group := r.spelling.Group(c.object)
	if c.before == nil {
		project, err := projectOf(ctx, tx, c.call, claim.Project, group)
		if err != nil {
			return err
		}
		// A generated name has the claim's new id in it, so no other claim has it.
		c.record.Project, c.record.Group, c.record.Name = project, group, r.spelling.NamePrefix()+c.record.ID
	}
	if err := unchanged("project", c.record.Project, ptr.Deref(claim.Project, c.record.Project)); err != nil {
		return err
	}
	if err := unchanged("resource_group", c.record.Group, group); err != nil {
		return err
	}
	err := c.setName(ctx, tx, ptr.Deref(claim.Name, c.record.Name))
	claim.Name, claim.Project = new(c.record.Name), new(c.record.Project)
	return err
}

// projectOf is the project of a new claim: the one it names, else its group's,
// else the caller's, else the default.
func projectOf(ctx context.Context, tx txn, call Call, named *string, groupID string) (string, error) {
	if err := call.mayEnter(ptr.Deref(named, "")); err != nil {
		return "", err
	}
	if groupID == "" {
		project := ptr.Deref(named, cmp.Or(call.Project, api.DefaultProject))
		return project, tx.admission().CheckProject(project)
	}
	group, found, err := tx.db.Get(ctx, api.KindResourceGroup, groupID)
	switch {
	case err != nil:
		return "", err
	case !found:
		return "", admit.UnknownGroup(groupID)
	case !call.enters(group.Project):
		return "", call.mayEnter(group.Project)
	case group.Expired() || group.Pending():
		return "", checkChangeable(group)
	}
	return group.Project, admit.CheckGroupsProject(named, group.Project)
}

// create finds hardware for a new claim, or a place in the queue.
func (r claimRules[T]) create(tx txn, c *change[T], order scheduler.Order, detached bool, search *longSearch) error {
	claim := api.ClaimOf(&c.object)
	lease, err := tx.admission().New(&order)
	if err != nil {
		return err
	}
	holds, err := search.place(tx.view, order, claim.Version)
	if err != nil {
		return enqueue(&c.record, claim, detached, lease, tx.now, err)
	}
	r.hold(tx.view, c, order, holds, granted{})
	return nil
}

// update fits a claim's hardware and window to what it now asks for.
func (r claimRules[T]) update(tx txn, c *change[T], order scheduler.Order, search *longSearch) error {
	before, problems := r.spelling.Parse(c.before)
	if len(problems) > 0 {
		return unreadable(c.record, problems.Err())
	}
	holds := c.record.Holds
	order.Replaces, order.Before = c.record.ID, before
	needsRoom, err := tx.admission().Edit(&order, windowOf(c.record))
	if needsRoom {
		holds, err = search.place(tx.view, order, api.MetaOf(&c.object).Version)
	}
	if err != nil {
		return err
	}
	c.record.AskBy = time.Time{}
	r.hold(tx.view, c, order, holds, granted{parts: before.Parts, holds: c.record.Holds, allocations: r.spelling.Allocations(*c.before)})
	return nil
}

// hold writes down a claim's holds, their window and their allocations.
func (r claimRules[T]) hold(v view, c *change[T], order scheduler.Order, holds []api.Hold, had granted) {
	claim, w := api.ClaimOf(&c.object), order.During
	c.record.Holds, c.record.StartsAt, c.record.EndsAt = holds, w.Start, w.End
	claim.HeldFrom, claim.ExpiresAt, claim.Status = w.Start, w.End, statusAt(w.Start, v.now)
	r.spelling.SetAllocations(&c.object, holds, had.allocationsFor(v.fleet, order.Demand.Parts, holds))
}

func (claimRules[T]) CheckDelete(_ context.Context, tx txn, _ Call, record store.Record) error {
	return tx.fleet.CheckRelease(record.ID)
}
