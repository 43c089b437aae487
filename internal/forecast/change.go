// Package forecast tells what a plan would do to a private copy of the fleet.
//
// It refuses by the service's own rules and scheduler, so in the words that apply
// would use, and it changes and promises nothing. [Check] judges a whole plan in
// the orders that apply may take. A [Preview] judges resources one by one, as
// Terraform plans them.
package forecast

import (
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Action is what a plan does to one object.
type Action string

// The actions.
const (
	Create  Action = "create"
	Update  Action = "update"
	Delete  Action = "delete"
	Replace Action = "replace" // deletes first
	// CreateFirst replaces, but deletes only once the new object is there.
	CreateFirst Action = "create_before_destroy"
)

// Change is one object's part in a plan.
type Change struct {
	// Address is unique in the plan.
	Address string
	Action  Action
	// Before is nil for a create, and After for a delete.
	Before, After *Object

	// Block is the resource block that declares the object. Needs lists the blocks
	// that Terraform applies first, and Needed those that it destroys later.
	Block         string
	Needs, Needed []string
	// Successor is the address of a change, if any, that a delete must follow.
	Successor string
}

// Object is a type, instance, project or claim, as a state or a plan has it.
type Object struct {
	Kind     api.Kind
	ID, Name string
	// Project is the one that a claim names, if any.
	Project *string
	// Group is the id of the group that a reservation lies inside or, if the plan
	// creates that group, the address of its change.
	Group string
	// Unknown lists the values that could decide the matter, but are known only after apply.
	Unknown []api.Path

	expiredAt    time.Time
	problems     api.Problems
	resourceType demand.Type
	instance     demand.Instance
	limits       demand.Project
	demand       demand.Demand
	selectors    []selector
}

type selector struct {
	demand.Selector
	at api.Path
}

// Read reads an object, of which some values may be unknown.
func Read[T api.Object](object T, unknown demand.Unknown) *Object {
	o := &Object{Kind: object.Kind(), ID: api.MetaOf(&object).ID}
	switch given := api.Object(object).(type) {
	case api.ResourceType:
		o.Name = given.Name
		o.resourceType, o.problems = demand.ParseType(given, unknown)
	case api.ResourceInstance:
		o.Name = given.Name
		o.instance, o.problems = demand.ParseInstance(given, unknown)
	case api.Project:
		o.Name = given.Name
		o.limits, o.problems = demand.ParseProject(given, unknown)
	case api.Reservation:
		o.readClaim(given.Claim)
		o.Group = ptr.Deref(given.ResourceGroup, "")
		o.demand, o.problems = demand.ParseReservation(given, unknown)
		for i, request := range given.Requests {
			o.addSelector(api.Root.Field("requests").Index(i), request.Selector)
		}
	case api.ResourceGroup:
		o.readClaim(given.Claim)
		group, problems := demand.ParseGroup(given, unknown)
		o.demand, o.problems = group.Demand, problems
		o.addSelector(api.Root, given.Selector)
	}
	for at := range unknown {
		if o.dependsOn(at.Steps()) {
			o.Unknown = append(o.Unknown, at)
		}
	}
	slices.Sort(o.Unknown)
	return o
}

func (o *Object) readClaim(claim api.Claim) {
	o.Name, o.Project = ptr.Deref(claim.Name, ""), claim.Project
	if claim.Status == api.Expired {
		o.expiredAt = claim.ExpiresAt
	}
}

func (o *Object) addSelector(in api.Path, s *api.Selector) {
	if s != nil {
		read := demand.Selector{Type: ptr.Deref(s.Type, ""), Instance: ptr.Deref(s.Instance, ""), Attributes: s.Attributes}
		o.selectors = append(o.selectors, selector{read, in.Field("selector")})
	}
}

// dependsOn reports whether the field with these steps bears on what fits.
func (o *Object) dependsOn(steps []string) bool {
	switch {
	case len(steps) == 0:
		return true
	case steps[0] == "name":
		return !o.Kind.IsClaim()
	case o.Kind == api.KindResourceType && steps[len(steps)-1] == "description":
		return false
	default:
		return !slices.Contains([]string{
			"id", "database_id", "description", "labels", "on_expiry", "status", "expires_at", "totals", "allocations", "effective_bundles",
		}, steps[0])
	}
}

// idAfter is the id of what the change leaves. A new object goes by its address.
func (c *Change) idAfter() string {
	if c.Action == Update {
		return c.Before.ID
	}
	return c.Address
}

func (c *Change) kind() api.Kind {
	if c.After != nil {
		return c.After.Kind
	}
	return c.Before.Kind
}

func (c *Change) deletes() bool   { return c.Before != nil && c.Action != Update }
func (c *Change) isUnknown() bool { return c.After != nil && len(c.After.Unknown) > 0 }

// mayMakeRoom reports whether writing the change's object could let another through.
func (c *Change) mayMakeRoom() bool { return c.Action == Update || !c.kind().IsClaim() }
