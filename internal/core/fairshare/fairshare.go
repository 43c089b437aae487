// Package fairshare keeps count of what each project holds and has held, for the fair order of the queue.
//
// A project's use of a resource is what it holds now, plus an exponentially weighted average of what it
// has held. Projects are compared by their dominant share, as in Dominant Resource Fairness (Ghodsi and
// others, 2011): the largest part of the fleet that they use of any one resource.
package fairshare

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/tidwall/btree"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// Past is the average of what a project has held up to a time. It is all that has to be stored.
type Past struct {
	Average Use `json:"average"`
	// AsOf is in microseconds since 1970.
	AsOf int64 `json:"as_of"`
}

// Book has the use of every project. Its methods that take a time expect times not to go back.
type Book struct {
	// accounts locks itself, because two clones may copy it at the same time.
	accounts *btree.BTreeG[account]
	halfLife time.Duration
}

// account is a value. Its list of bookings is replaced and never changed, so that clones can share it.
type account struct {
	project string
	past    Past
	// held adds up the claims that had begun at past.AsOf, and bookings has the others, in order.
	held     Size
	bookings []booking
}

type booking struct {
	start int64
	id    string
	size  Size
}

func compareBookings(a, b booking) int {
	return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.id, b.id))
}

// New makes a book from what was stored and the claims that hold hardware now or later.
func New(halfLife time.Duration, stored map[string]Past, claims iter.Seq[*ledger.Claim]) Book {
	accounts := map[string]*account{}
	for project, past := range stored {
		accounts[project] = &account{project: project, past: past}
	}
	for c := range claims {
		if c.Group != "" {
			continue
		}
		a := accounts[c.Project]
		if a == nil {
			a = &account{project: c.Project}
			accounts[c.Project] = a
		}
		if b := bookingOf(c); b.start > a.past.AsOf {
			a.bookings = append(a.bookings, b)
		} else {
			a.held = a.held.plus(b.size, +1)
		}
	}
	book := Book{btree.NewBTreeG(func(a, b account) bool { return a.project < b.project }), halfLife}
	for _, a := range accounts {
		slices.SortFunc(a.bookings, compareBookings)
		book.accounts.Set(*a)
	}
	return book
}

func bookingOf(c *ledger.Claim) booking { return booking{c.Span().Start, c.ID, SizeOf(c.Holds)} }

// Clone makes an independent copy.
func (b Book) Clone() Book { return Book{b.accounts.Copy(), b.halfLife} }

// WithHalfLife is a copy in which use decays at another rate from a time on.
func (b Book) WithHalfLife(halfLife time.Duration, now time.Time) Book {
	changed := Book{b.accounts.Copy(), halfLife}
	for _, a := range b.accounts.Items() {
		changed.accounts.Set(a.at(now.UnixMicro(), b.halfLife))
	}
	return changed
}

// Replace records that a claim of the ledger has given way to another at a time. Either may be nil.
// Reservations inside a group do not count, because the group already does.
func (b Book) Replace(before, after *ledger.Claim, now time.Time) {
	claim := cmp.Or(before, after)
	if claim == nil || claim.Group != "" {
		return
	}
	if before != nil && after != nil && bookingOf(before) == bookingOf(after) {
		return
	}
	a := b.accountAt(claim.Project, now)
	if before != nil {
		a.remove(bookingOf(before))
	}
	if after != nil {
		a.add(bookingOf(after))
	}
	b.accounts.Set(a)
}

// Forget removes a project, which must hold nothing.
func (b Book) Forget(project string) { b.accounts.Delete(account{project: project}) }

// Use is what a project holds at a time, plus the average of what it has held.
func (b Book) Use(project string, now time.Time) Use {
	a := b.accountAt(project, now)
	return a.past.Average.plus(a.held.use())
}

// Stored has what is to be stored of each project.
func (b Book) Stored() map[string]Past {
	stored := make(map[string]Past, b.accounts.Len())
	b.accounts.Scan(func(a account) bool {
		stored[a.project] = a.past
		return true
	})
	return stored
}

func (b Book) accountAt(project string, now time.Time) account {
	a, _ := b.accounts.Get(account{project: project})
	a.project = project
	return a.at(now.UnixMicro(), b.halfLife)
}

// at moves the account on to a later time, through the start of each booking before it.
func (a account) at(now int64, halfLife time.Duration) account {
	for len(a.bookings) > 0 && a.bookings[0].start <= now {
		a.decayUntil(a.bookings[0].start, halfLife)
		a.held = a.held.plus(a.bookings[0].size, +1)
		a.bookings = a.bookings[1:]
	}
	a.decayUntil(now, halfLife)
	return a
}

// decayUntil moves the average towards what is held. After one half-life, it has gone half the way.
func (a *account) decayUntil(now int64, halfLife time.Duration) {
	if now <= a.past.AsOf {
		return
	}
	remains := math.Exp2(-float64(now-a.past.AsOf) / float64(max(halfLife.Microseconds(), 1)))
	average := a.past.Average.times(remains).plus(a.held.use().times(1 - remains))
	a.past = Past{average, now}
}

func (a *account) add(b booking) {
	if b.start <= a.past.AsOf {
		a.held = a.held.plus(b.size, +1)
		return
	}
	i, _ := slices.BinarySearchFunc(a.bookings, b, compareBookings)
	a.bookings = slices.Insert(slices.Clip(a.bookings), i, b)
}

func (a *account) remove(b booking) {
	if i, found := slices.BinarySearchFunc(a.bookings, b, compareBookings); found {
		a.bookings = slices.Concat(a.bookings[:i], a.bookings[i+1:])
	} else {
		a.held = a.held.plus(b.size, -1)
	}
}
