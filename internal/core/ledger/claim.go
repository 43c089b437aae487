package ledger

import (
	"iter"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Claim is a reservation or a resource group, as the ledger knows it.
type Claim struct {
	ID      string
	Kind    api.Kind
	Name    string
	Project string
	// Owner is whom to ask about the claim, if that is known.
	Owner string
	// Group is the id of the group that the holds are carved from, if any.
	Group  string
	During Window
	Holds  []api.Hold

	// Ticket orders claims by when they were asked for.
	Ticket   int64
	Priority int
	// Preemptible claims may borrow beyond the quota. Preempted is set once such a claim has been given notice.
	Preemptible, Preempted bool
	// KeptAlive is set if a running job renews the claim again and again, so that its end is not known.
	KeptAlive bool
	// HeldBefore is how long the claim held its hardware before an edit moved its start.
	HeldBefore time.Duration

	span     Span
	backfill bool
	charges  *chargeCache
	// renewals is set if KeptAlive is. It stands for the time after the claim's present end.
	renewals *Claim
	// closure is set if this is no real claim, but the time for which an instance is closed.
	closure *Closure
}

// Span is when the holds count. It is set only on claims that come from a ledger or from [Claim.AsBackfill].
func (c *Claim) Span() Span { return c.span }

// AsBackfill makes a tentative claim, whose holds are kept free for a waiter during a
// span and are not granted. It shows a start and no end, since its end is only a bound.
func (c Claim) AsBackfill(during Span) *Claim {
	c.During = Window{Start: time.UnixMicro(during.Start)}
	c.span = during
	c.backfill = true
	c.charges = new(chargeCache)
	c.renewals = nil
	return &c
}

// WithWindow is a copy of a claim of the ledger, as it would be during another window.
func (c Claim) WithWindow(during Window) *Claim {
	c.During = during
	c.span = during.Span()
	return &c
}

// Renewals is a tentative claim on the same hardware from the end of the lease on. It is nil
// unless the claim comes from a ledger, has an end, and is kept alive.
func (c *Claim) Renewals() *Claim { return c.renewals }

// Entry is a hold together with its claim. The claim is nil for a hold that a search has added.
type Entry struct {
	Claim *Claim
	Hold  *api.Hold
}

// IsBackfill reports whether the hold is only kept free for a waiter.
func (e Entry) IsBackfill() bool { return e.Claim != nil && e.Claim.backfill }

// ClaimsOf lists the claim of each entry.
func ClaimsOf(entries []Entry) []*Claim {
	return ClaimsWhere(entries, func(*api.Hold) bool { return true })
}

// ClaimsWhere lists the claim of each entry whose hold passes a test.
func ClaimsWhere(entries []Entry, test func(*api.Hold) bool) []*Claim {
	var claims []*Claim
	for _, e := range entries {
		if test(e.Hold) {
			claims = append(claims, e.Claim)
		}
	}
	return claims
}

// EntriesExcept copies entries, leaving out those of one claim, and the gaps around them.
func EntriesExcept(entries []Entry, c *Claim) []Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return e.Claim == c || e.isGapOf(c) })
}

// Grant records claims, each in place of any other with its id. It checks nothing;
// package verify does that. Many claims are several times quicker in one call.
func (l *Ledger) Grant(claims ...Claim) {
	for i := range claims {
		l.Release(claims[i].ID)
	}
	added := map[string][]Entry{}
	for _, c := range slices.Backward(claims) {
		if l.Claim(c.ID) != nil {
			continue // A later claim of this call has the same id.
		}
		c.span = c.During.Span()
		if c.span.End == c.span.Start {
			c.Holds = nil // It is a booking that was called off.
		}
		c.charges = new(chargeCache)
		c.renewals = nil
		if c.KeptAlive && !c.Preempted && c.span.End != Never {
			c.renewals = c.AsBackfill(Span{c.span.End, Never})
		}
		l.claims.Set(c.ID, &c)
		l.preemptible.count(&c, +1)
		if c.Group != "" {
			l.insideGroup.add(c.Group, c.ID)
			continue
		}
		c.addEntriesTo(added)
		for _, account := range l.ownAccountsOf(&c) {
			account.addClaim(&c)
		}
	}
	for instance, entries := range added {
		i, found := l.Position(instance)
		if !found {
			l.orphans.Set(instance, slices.Concat(l.entriesOn(instance), entries))
			continue
		}
		l.count(l.nodes[i].Node, entries, +1)
		l.replaceState(i, l.nodes[i].WithClaims(withGaps(l.nodes[i].Node, entries)...))
	}
}

// Release forgets a claim, if the ledger knows it.
func (l *Ledger) Release(id string) {
	c := l.Claim(id)
	if c == nil {
		return
	}
	l.claims.Delete(id)
	l.preemptible.count(c, -1)
	if c.Group != "" {
		l.insideGroup.remove(c.Group, id)
		return
	}
	for _, account := range l.ownAccountsOf(c) {
		account.removeClaim(c)
	}
	removed := map[string][]Entry{}
	c.addEntriesTo(removed)
	for instance, entries := range removed {
		i, found := l.Position(instance)
		if !found {
			l.releaseOrphans(instance, c)
			continue
		}
		l.count(l.nodes[i].Node, entries, -1)
		l.replaceState(i, l.nodes[i].without(c))
	}
}

func (l *Ledger) releaseOrphans(instance string, c *Claim) {
	rest := EntriesExcept(l.entriesOn(instance), c)
	if len(rest) == 0 {
		l.orphans.Delete(instance)
	} else {
		l.orphans.Set(instance, rest)
	}
}

// replaceState puts a new state of the same node at a position.
func (l *Ledger) replaceState(i int, s *NodeState) {
	l.ownNodes()
	l.free.remove(l.nodes[i], l.owner)
	l.free.add(s, l.owner)
	l.nodes[i] = s
}

// count adds holds to the running totals or, with a sign of -1, takes them out.
func (l *Ledger) count(n *Node, entries []Entry, sign int64) {
	for _, e := range entries {
		l.mix.count(e.Hold, sign)
		for _, account := range l.ownAccountsOf(e.Claim) {
			account.count(n, e.Hold, sign)
		}
	}
}

func (c *Claim) addEntriesTo(byInstance map[string][]Entry) {
	for i := range c.Holds {
		h := &c.Holds[i]
		byInstance[h.Instance] = append(byInstance[h.Instance], Entry{c, h})
	}
}

// Claim finds a claim by id, or returns nil. Callers must not modify it.
func (l *Ledger) Claim(id string) *Claim {
	if id == "" { // Requests use the empty id for no group, and for no claim to replace.
		return nil
	}
	c, _ := l.claims.Get(id)
	return c
}

// HoldsOf lists the holds of a claim, or none if the ledger lacks the claim.
func (l *Ledger) HoldsOf(id string) []api.Hold {
	if c := l.Claim(id); c != nil {
		return c.Holds
	}
	return nil
}

// Inside lists the ids of the reservations inside a group, in order.
func (l *Ledger) Inside(group string) []string { return l.insideGroup.names(group) }

// ClaimsInside lists the reservations inside a group.
func (l *Ledger) ClaimsInside(group string) []*Claim {
	var inner []*Claim
	for _, id := range l.Inside(group) {
		inner = append(inner, l.Claim(id))
	}
	return inner
}

// EntriesInside lists the holds inside a group, by the index of their bundle.
func (l *Ledger) EntriesInside(group string) map[int][]Entry {
	byBundle := map[int][]Entry{}
	for _, c := range l.ClaimsInside(group) {
		for i := range c.Holds {
			h := &c.Holds[i]
			byBundle[h.Bundle] = append(byBundle[h.Bundle], Entry{c, h})
		}
	}
	return byBundle
}

// Claims yields every claim, in the order of their ids.
func (l *Ledger) Claims() iter.Seq[*Claim] {
	return func(yield func(*Claim) bool) {
		l.claims.Scan(func(_ string, c *Claim) bool { return yield(c) })
	}
}

// InnerClaims yields every reservation that lies inside a group.
func (l *Ledger) InnerClaims() iter.Seq[*Claim] {
	return func(yield func(*Claim) bool) {
		l.insideGroup.pairs.Scan(func(pair keyedName) bool { return yield(l.Claim(pair.name)) })
	}
}

// Drained lists the instances on which something that a claim holds is drained.
func (l *Ledger) Drained(id string) []string {
	var names []string
	for _, h := range l.HoldsOf(id) {
		s := l.State(h.Instance)
		if s == nil {
			continue
		}
		isDrained := func(d api.DeviceHold) bool {
			card := s.Node.Card(d)
			return card != nil && card.Drained
		}
		if s.Node.OutOfService || slices.ContainsFunc(h.Devices, isDrained) {
			names = append(names, h.Instance)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
