// Package scheduler keeps the ledger of a fleet, and finds room in it.
//
// It grants nothing twice. It finds a placement whenever one exists, unless the
// search runs out of steps, which it reports as such and never as a lack of
// room. It is pure: an answer depends on the inventory, holds, quotas and queue
// as they stand, not on the order in which they came, and on no clock, file or
// chance: callers say what time it is.
//
// Beside the project's instance, claim, part and hold, it has these words:
//
//   - A machine is an instance held against its type, with its cards in banks.
//   - A bank is the cards of a machine from which one device need may be met.
//   - A site is where a part can go: a machine or, inside a group, a bundle.
//   - A room is what is free on a site throughout some time. Searches read holds only through it.
//   - A shape is what equal parts of a claim ask for.
//   - A seat is a site and the pieces of cards for one part.
//   - A shield is the holds that a waiter is likeliest to get, which later orders must leave it.
package scheduler

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Fleet is an inventory and what is held on it. It keeps the values that it is
// given, so callers must not modify them afterwards.
//
// Put, Remove, Set, Grant, Release, Enqueue and Dequeue methods need the fleet to
// themselves. All others only read, and may run beside one another.
type Fleet struct {
	types  map[string]demand.Type
	quotas map[string]demand.Quota
	claims map[string]*Claim
	sites  []*site  // in name order
	names  []string // of the sites, which are quicker to search
	// strays are the holds on instances that the fleet lacks, by instance name.
	strays map[string][]entry

	inside   lists[string]   // ids of reservations, by the id of their group
	byValue  lists[property] // names of instances
	byUUID   lists[string]   // names of instances, by lower-case card UUID
	bySlice  lists[string]   // names of instances, by TPU slice
	shelves  shelves
	accounts accounts
	mix      mix
	diaries  map[string]*diary // of the projects that have a quota

	queue []*queued // by ticket; replaced, never changed
	// reaches has the reach of each likeness in the queue. Clones share it while they share an inventory.
	reaches *sync.Map
	notes   atomic.Pointer[notes]
	turn    hardTurn
}

// NewFleet makes a fleet with nothing in it.
func NewFleet() *Fleet {
	return &Fleet{
		types: map[string]demand.Type{}, quotas: map[string]demand.Quota{}, claims: map[string]*Claim{}, strays: map[string][]entry{},
		inside: lists[string]{}, byValue: lists[property]{}, byUUID: lists[string]{}, bySlice: lists[string]{},
		shelves: shelves{}, accounts: accounts{}, diaries: map[string]*diary{}, reaches: &sync.Map{},
	}
}

// Clone makes an independent copy. Sites and claims never change once made, so
// the two fleets share them.
func (f *Fleet) Clone() *Fleet {
	return &Fleet{
		queue: f.queue, reaches: f.reaches, diaries: cloneDiaries(f.diaries),
		types: maps.Clone(f.types), quotas: maps.Clone(f.quotas), claims: maps.Clone(f.claims),
		sites: slices.Clone(f.sites), names: slices.Clone(f.names), strays: maps.Clone(f.strays),
		inside: f.inside.clone(), byValue: f.byValue.clone(), byUUID: f.byUUID.clone(), bySlice: f.bySlice.clone(),
		shelves: f.shelves.clone(), accounts: maps.Clone(f.accounts), mix: f.mix,
	}
}

func (f *Fleet) position(instance string) (int, bool) { return slices.BinarySearch(f.names, instance) }

// site finds an instance by name, or returns nil.
func (f *Fleet) site(instance string) *site {
	if i, found := f.position(instance); found {
		return f.sites[i]
	}
	return nil
}
