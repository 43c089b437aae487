package scheduler

import (
	"slices"
	"sync/atomic"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// site is a machine, or one bundle of a group on it, with what is held there.
// It never changes once made: a grant or a release makes another.
type site struct {
	*machine
	room    room      // what is free at every instant
	bundle  *api.Hold // nil outside a group
	entries []entry   // by start, but for those that a search has added
	// firstEnd and lastStart are of the entries, which are all held at once if the first is the later.
	firstEnd, lastStart int64
	// booked is set if the site is seen through a window, and has holds outside that.
	booked bool
	// prefixes only saves work, and is made when first needed.
	prefixes atomic.Pointer[prefixes]
}

// entry is a hold and its claim.
type entry struct {
	claim *Claim
	hold  *api.Hold
}

func (e entry) isShield() bool { return e.claim != nil && e.claim.waits }

func bundleSite(m *machine, bundle *api.Hold) *site {
	return &site{machine: m, room: heldRoom(m, bundle), bundle: bundle}
}

// vacated is the site with nothing held.
func (s *site) vacated() *site {
	if s.bundle != nil {
		return bundleSite(s.machine, s.bundle)
	}
	return s.vacant
}

// with is the site with more held all the time.
func (s *site) with(added ...entry) *site {
	next := &site{machine: s.machine, room: s.room.clone(), bundle: s.bundle, booked: s.booked, entries: slices.Concat(s.entries, added)}
	for _, e := range added {
		next.room.subtract(s.machine, e.hold)
	}
	return next
}

// without is the site with a claim's holds released.
func (s *site) without(c *Claim) *site { return s.vacated().granting(entriesBut(s.entries, c)...) }

func entriesBut(entries []entry, c *Claim) []entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.claim == c })
}

// bundleIndex is what a hold on the site records as its bundle.
func (s *site) bundleIndex() int {
	if s.bundle == nil {
		return 0
	}
	return s.bundle.Part.Index
}

// freeCores lists the cores that no hold has pinned, in ascending order.
func (s *site) freeCores() []int {
	cores := s.Cores
	if s.bundle != nil {
		cores = s.bundle.Cores
	}
	if len(cores) == 0 {
		return nil
	}
	pinned := make([]bool, cores[len(cores)-1]+1)
	for _, e := range s.entries {
		for _, core := range e.hold.Cores {
			if core < len(pinned) && !e.isShield() {
				pinned[core] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(cores), func(core int) bool { return pinned[core] })
}

func sameMachine(a, b *site) bool { return a.machine == b.machine }
