// Package state is the state machine of dibs: every rule for what may be created, changed, renewed and
// deleted, and for what time does, written once. The service runs it on the database's objects, and the plan
// checks run it on a private copy, so the two refuse the same things in the same words.
//
// [State.Decide] turns a command into events or a refusal, and changes nothing. [State.Apply] follows events,
// whoever decided them. [State.Tick] and [State.Serve] make the events that nobody asks for: leases end, and
// waiters give up or are granted. The package touches no clock, file or network, so callers pass the time in.
package state

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/tidwall/btree"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
)

// State is every object but the expired claims, which hold nothing and would only slow it down.
//
// Apply, Tick, Serve and SetAskBy need the state to themselves. All other methods may run beside one another.
type State struct {
	ledger *ledger.Ledger
	queue  queue.Queue

	objects   *btree.BTreeG[idEntry]
	names     *btree.BTreeG[nameEntry]
	deadlines *btree.BTreeG[deadline]
	// unreadable is replaced and never changed, so that clones can share it.
	unreadable []api.Unreadable
	// lastTicket is the highest ticket that any claim has had.
	lastTicket int64
}

// idEntry finds an object by its id. The object never changes once it is stored.
type idEntry struct {
	id     string
	object *Object
}

// nameEntry finds an object by its name. No two objects have the same name, kind and project.
type nameEntry struct {
	name    string
	kind    api.Kind
	project string
	id      string
}

func nameEntryOf(o *Object) nameEntry {
	entry := nameEntry{name: o.Name, kind: o.Kind, id: o.ID}
	// A member's token has a project too, but its name is unique across all projects.
	if o.Kind.IsClaim() {
		entry.project = o.Project
	}
	return entry
}

func (a nameEntry) before(b nameEntry) bool {
	if a.name != b.name {
		return a.name < b.name
	}
	return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.project, b.project)) < 0
}

// New makes a state with these objects in it, and checks nothing. An object must come after those that it
// depends on: types before instances, and groups before the reservations inside them.
func New(objects iter.Seq[Object]) *State {
	s := &State{
		ledger:    ledger.New(),
		objects:   btree.NewBTreeG(func(a, b idEntry) bool { return a.id < b.id }),
		names:     btree.NewBTreeG(nameEntry.before),
		deadlines: btree.NewBTreeG(deadline.before),
	}
	// The ledger takes many claims several times faster in one call.
	var granted []ledger.Claim
	for object := range objects {
		if object.Claim.State == api.StateGranted {
			granted = append(granted, s.index(object).ledgerClaim())
			continue
		}
		if s.hasLostItsGroup(object.Claim) {
			object.Claim.GivesUpAt = time.Unix(0, 0) // The next tick drops it.
		}
		s.put(object)
	}
	s.ledger.Grant(granted...)
	return s
}

// Clone makes an independent copy. It is cheap, because the two share whatever neither changes.
func (s *State) Clone() *State {
	clone := *s
	clone.ledger = s.ledger.Clone()
	clone.objects = s.objects.Copy()
	clone.names = s.names.Copy()
	clone.deadlines = s.deadlines.Copy()
	return &clone
}

// Ledger is the inventory and the holds on it. The caller must only read it.
func (s *State) Ledger() *ledger.Ledger { return s.ledger }

// Queue is the claims that wait.
func (s *State) Queue() queue.Queue { return s.queue }

// Unreadable lists the stored objects that were loaded although they are not valid.
func (s *State) Unreadable() []api.Unreadable { return slices.Clone(s.unreadable) }

// Get finds an object by its id.
func (s *State) Get(id string) (Object, bool) {
	entry, found := s.objects.Get(idEntry{id: id})
	if !found {
		return Object{}, false
	}
	return *entry.object, true
}

// Named finds an object that is not a claim by its name.
func (s *State) Named(kind api.Kind, name string) (Object, bool) {
	entry, found := s.names.Get(nameEntry{name: name, kind: kind})
	if !found {
		return Object{}, false
	}
	return s.Get(entry.id)
}

// all yields every object in the order of their ids.
func (s *State) all() iter.Seq[*Object] {
	return func(yield func(*Object) bool) {
		s.objects.Scan(func(entry idEntry) bool { return yield(entry.object) })
	}
}
