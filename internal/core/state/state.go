// Package state is the state machine of dibs: every rule for what may be created, changed, renewed and
// deleted, and for what time does, written once. The service runs it on the database's objects, and the plan
// checks run it on a private copy, so the two refuse the same things in the same words.
//
// [State.Decide] turns a command into events or a refusal, and changes nothing. [State.Apply] follows events,
// whoever decided them. [State.Tick] and [State.Serve] make the events that nobody asks for: leases end, and
// waiters give up, are granted or pre-empt. [State.GiveNotices] tells claims of the problems that a command gave them.
// The package touches no clock, file or network, so callers pass the time in.
package state

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/tidwall/btree"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fairshare"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// State is every object but the expired claims, which hold nothing and would only slow it down.
//
// Apply, Tick, Serve, GiveNotices and SetAskBy need the state to themselves. All other methods may run beside
// one another.
type State struct {
	ledger *ledger.Ledger
	queue  queue.Queue

	settings   demand.Settings
	fairShares fairshare.Book
	// clock is the time of the latest event.
	clock time.Time
	// course is replaced by each event that could change an expected start.
	course *course

	objects   *btree.BTreeG[idEntry]
	names     *btree.BTreeG[nameEntry]
	deadlines *btree.BTreeG[deadline]
	// notices has the time of each claim's next notice. It is nil in a state that gives none.
	notices  *btree.BTreeG[deadline]
	suspects suspects
	// selfRepairing has the ids of the bookings that repair themselves, and unchecked what has changed for them.
	selfRepairing *btree.BTreeG[string]
	unchecked     hardwareChanges
	// unreadable is replaced and never changed, so that clones can share it.
	unreadable []api.Unreadable
	// lastTicket is the highest ticket that any claim has had.
	lastTicket int64
}

// course has a size, so that each value has its own address.
type course struct{ _ byte }

// idEntry finds an object by its id. The object never changes once it is stored.
type idEntry struct {
	id     string
	object *Object
	// noticeAt, unless 0, is the object's time among the notices. It is in microseconds, to keep the entries small.
	noticeAt int64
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

// Clone makes an independent copy. It is cheap, because the two share whatever neither changes.
func (s *State) Clone() *State {
	clone := *s
	clone.ledger = s.ledger.Clone()
	clone.fairShares = s.fairShares.Clone()
	clone.objects = s.objects.Copy()
	clone.names = s.names.Copy()
	clone.deadlines = s.deadlines.Copy()
	clone.selfRepairing = s.selfRepairing.Copy()
	if s.givesNotices() {
		clone.notices = s.notices.Copy()
	}
	return &clone
}

// Ledger is the inventory and the holds on it. The caller must only read it.
func (s *State) Ledger() *ledger.Ledger { return s.ledger }

// Queue is the claims that wait.
func (s *State) Queue() queue.Queue { return s.queue }

// QueueAt views the queue at a time.
func (s *State) QueueAt(now time.Time) *queue.View { return s.queue.At(s.ledger, policy{s}, now) }

// Settings are those that are stored, or else the defaults.
func (s *State) Settings() demand.Settings { return s.settings }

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
