package service

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// claimRules are the rules of reservations and resource groups alike.
type claimRules[T api.Object] struct {
	spelling spelling[T]
}

func (r claimRules[T]) admit(object T) (decision[T], error) {
	wanted, problems := r.spelling.parse(&object)
	if len(problems) > 0 {
		return nil, problems.Err()
	}
	var search longSearch
	return func(ctx context.Context, tx txn, c *change[T]) error {
		meta := *api.MetaOf(&c.object)
		c.object = object
		claim := r.spelling.claim(&c.object)
		claim.Meta, claim.Status, claim.ExpiresAt, claim.Totals = meta, api.Active, c.record.EndsAt, wanted.Totals
		if err := r.file(ctx, tx, c, claim); err != nil {
			return err
		}
		return r.grant(tx, c, wanted, &search)
	}, nil
}

// file settles the claim's group, project and name.
func (r claimRules[T]) file(ctx context.Context, tx txn, c *change[T], claim *api.Claim) error {
	group := r.spelling.group(c.object)
	if c.before == nil {
		project, err := projectOf(ctx, tx, c.call, claim.Project, group)
		if err != nil {
			return err
		}
		// A generated name has the claim's new id in it, so no other claim has it.
		c.record.Project, c.record.Group, c.record.Name, c.record.StartsAt = project, group, r.spelling.namePrefix()+c.record.ID, tx.now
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
	invalid := func(field, summary, detail string) error {
		return api.Problems{{Field: api.Root.Field(field), Summary: summary, Detail: detail}}.Err()
	}
	if err := call.mayEnter(ptr.Deref(named, "")); err != nil {
		return "", err
	}
	if groupID == "" {
		project := ptr.Deref(named, cmp.Or(call.Project, api.DefaultProject))
		return project, tx.checkProject(project)
	}
	group, found, err := tx.db.Get(ctx, api.KindResourceGroup, groupID)
	switch {
	case err != nil:
		return "", err
	case !found:
		return "", invalid("resource_group", "Unknown resource group",
			"No resource group has the id "+spell.Quote(groupID)+". Give the id of a dibs_resource_group, not its name.")
	case !call.enters(group.Project):
		return "", call.mayEnter(group.Project)
	case ptr.Deref(named, group.Project) != group.Project:
		return "", invalid("project", "Project differs from the group's",
			"A reservation inside a group belongs to the group's project, "+spell.Quote(group.Project)+". Set that, or omit project.")
	}
	return group.Project, nil
}

// grant finds hardware for the claim, and writes down its holds and allocations.
func (r claimRules[T]) grant(tx txn, c *change[T], wanted demand.Demand, search *longSearch) error {
	order := scheduler.Order{Demand: wanted, Project: c.record.Project, Group: c.record.Group, Viewer: c.call.viewer()}
	var had granted
	if c.before != nil {
		before, problems := r.spelling.parse(c.before)
		if len(problems) > 0 {
			return unreadable(c.record, problems.Err())
		}
		had = granted{parts: before.Parts, holds: c.record.Holds, allocations: r.spelling.allocations(*c.before)}
		order.Replaces, order.Before = c.record.ID, before
	}
	if c.before == nil || !wanted.Equal(order.Before) {
		var err error
		if c.record.Holds, err = search.place(tx.fleet, order, api.MetaOf(&c.object).Version); err != nil {
			return err
		}
	}
	r.spelling.setAllocations(&c.object, c.record.Holds, had.allocationsFor(tx.fleet, wanted.Parts, c.record.Holds))
	return nil
}

func (claimRules[T]) checkDelete(_ context.Context, tx txn, _ Call, record store.Record) error {
	return tx.fleet.CheckRelease(record.ID)
}

// granted is what a claim had before an update: an allocation for each hold.
type granted struct {
	parts       []demand.Part
	holds       []api.Hold
	allocations []api.Allocation
}

// allocationsFor describes each hold. One that a part had before keeps its
// description word for word, whatever has happened to its instance since.
func (had granted) allocationsFor(fleet *scheduler.Fleet, parts []demand.Part, holds []api.Hold) []api.Allocation {
	type place struct {
		part     api.PartKey
		instance string
	}
	positions := make(map[place]int, len(had.holds))
	for i, hold := range had.holds {
		positions[place{hold.Part, hold.Instance}] = i
	}
	partsBefore, partsNow := byKey(had.parts), byKey(parts)
	allocations := make([]api.Allocation, len(holds))
	for i, hold := range holds {
		part := partsNow[hold.Part]
		if j, there := positions[place{hold.Part, hold.Instance}]; there && part.Equal(partsBefore[hold.Part]) && sameHold(hold, had.holds[j]) {
			allocations[i] = had.allocations[j]
		} else {
			allocations[i] = fleet.Allocation(part, hold)
		}
	}
	return allocations
}

func byKey(parts []demand.Part) map[api.PartKey]demand.Part {
	keyed := make(map[api.PartKey]demand.Part, len(parts))
	for _, part := range parts {
		keyed[part.Key] = part
	}
	return keyed
}

func sameHold(a, b api.Hold) bool {
	if !slices.Equal(a.Cores, b.Cores) || !slices.Equal(a.Devices, b.Devices) {
		return false
	}
	a.Cores, a.Devices, b.Cores, b.Devices = nil, nil, nil, nil
	return reflect.DeepEqual(a, b)
}
