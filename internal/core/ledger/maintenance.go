package ledger

import (
	"cmp"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// PutMaintenance closes the instances that a maintenance selects during its window, in place of any other
// maintenance with the id. Instances that come to match later are closed too. Every hold stays.
func (l *Ledger) PutMaintenance(id string, m demand.Maintenance) {
	l.RemoveMaintenance(id)
	closure := Closure{Cause: ForMaintenance, Reason: m.Reason, filter: NewFilter(m.Selector)}
	c := newClosure(api.KindMaintenance, Window{m.Start, m.End}, closure)
	c.ID, c.Name = id, m.Name

	at, _ := slices.BinarySearchFunc(l.maintenance, c, func(a, b *Claim) int {
		return cmp.Or(cmp.Compare(a.span.End, b.span.End), cmp.Compare(a.ID, b.ID))
	})
	l.maintenance = slices.Insert(slices.Clip(l.maintenance), at, c)
	for _, i := range l.positionsClosedBy(c) {
		l.replaceState(i, l.nodes[i].WithClaims(closing(l.nodes[i].Node, c)))
	}
}

// RemoveMaintenance forgets a maintenance, if the ledger knows it.
func (l *Ledger) RemoveMaintenance(id string) {
	c := l.Maintenance(id)
	if c == nil {
		return
	}
	l.maintenance = slices.DeleteFunc(slices.Clone(l.maintenance), func(other *Claim) bool { return other == c })
	for _, i := range l.positionsClosedBy(c) {
		l.replaceState(i, l.nodes[i].without(c))
	}
}

// Maintenance finds the closure of the maintenance with an id, or returns nil.
func (l *Ledger) Maintenance(id string) *Claim {
	if at := slices.IndexFunc(l.maintenance, func(c *Claim) bool { return c.ID == id }); at >= 0 {
		return l.maintenance[at]
	}
	return nil
}

// AllMaintenance lists the closure of each maintenance, in the order of their ends. Callers must not modify it.
func (l *Ledger) AllMaintenance() []*Claim { return l.maintenance }

// ClosedBy lists the nodes that a maintenance closes.
func (l *Ledger) ClosedBy(maintenance *Claim) Scope {
	var nodes Scope
	for _, i := range l.positionsClosedBy(maintenance) {
		nodes = append(nodes, l.nodes[i])
	}
	return nodes
}

func (l *Ledger) positionsClosedBy(maintenance *Claim) []int {
	var positions []int
	for i, s := range l.nodes {
		if maintenance.closure.filter.Matches(s.Node) {
			positions = append(positions, i)
		}
	}
	return positions
}

// ClaimsOn lists, each once, the claims that hold any of some nodes during a span.
// It has the reservations inside groups too.
func (l *Ledger) ClaimsOn(nodes Scope, span Span) []*Claim {
	isOnNodes := func(h api.Hold) bool { return nodes.StateOf(&api.Hold{Instance: h.Instance}) != nil }
	seen := map[*Claim]bool{}
	var claims []*Claim
	for _, s := range nodes {
		for _, e := range s.EntriesDuring(span) {
			if e.IsClosure() || seen[e.Claim] {
				continue
			}
			seen[e.Claim] = true
			claims = append(claims, e.Claim)
			for _, inner := range l.ClaimsInside(e.Claim.ID) {
				if l.heldSpan(inner).Overlaps(span) && slices.ContainsFunc(inner.Holds, isOnNodes) {
					claims = append(claims, inner)
				}
			}
		}
	}
	return claims
}

// heldSpan is when a claim really has its hardware. Inside a group, that is only while the group has it too.
func (l *Ledger) heldSpan(c *Claim) Span {
	group := l.Claim(c.Group)
	if group == nil {
		return c.span
	}
	return Span{max(c.span.Start, group.span.Start), min(c.span.End, group.span.End)}
}
