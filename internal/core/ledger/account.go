package ledger

import (
	"iter"
	"maps"

	"github.com/tidwall/btree"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Account is the quota of one project, and the claims that count against it.
// Reservations inside a group do not count, because the group already does.
type Account struct {
	quota demand.Quota
	// totals adds up all the project's holds by [ChargeHeld], whatever their times.
	totals map[Resource]wideSum
	// These trees lock themselves, because two clones may copy one at the same time.
	byStart, byEnd *btree.BTreeG[*Claim]
	owner          *owner
}

// SetQuota bounds what a project may be granted from now on. It takes nothing away.
func (l *Ledger) SetQuota(project string, q demand.Quota) {
	if q.Equal(demand.NoQuota()) {
		l.accounts.Delete(project)
		return
	}
	account := l.ownAccount(project)
	if account == nil {
		account = l.openAccount(project)
		l.accounts.Set(project, account)
	}
	account.quota = q
}

// Account finds the account of a project. It returns nil if the project has no quota.
func (l *Ledger) Account(project string) *Account {
	account, _ := l.accounts.Get(project)
	return account
}

func (l *Ledger) openAccount(project string) *Account {
	a := &Account{
		totals:  map[Resource]wideSum{},
		byStart: newClaimTree(func(s Span) int64 { return s.Start }),
		byEnd:   newClaimTree(func(s Span) int64 { return s.End }),
		owner:   l.owner,
	}
	l.claims.Scan(func(_ string, c *Claim) bool {
		if c.Project != project || c.Group != "" {
			return true
		}
		a.addClaim(c)
		for i := range c.Holds {
			if s := l.State(c.Holds[i].Instance); s != nil {
				a.count(s.Node, &c.Holds[i], +1)
			}
		}
		return true
	})
	return a
}

func newClaimTree(timeOf func(Span) int64) *btree.BTreeG[*Claim] {
	less := func(a, b *Claim) bool {
		if x, y := timeOf(a.span), timeOf(b.span); x != y {
			return x < y
		}
		return a.ID < b.ID
	}
	return btree.NewBTreeGOptions(less, btree.Options{Degree: treeDegree})
}

// ownAccount is Account for a caller that will change the account.
func (l *Ledger) ownAccount(project string) *Account {
	shared := l.Account(project)
	if shared == nil || shared.owner == l.owner {
		return shared
	}
	own := &Account{
		quota:   shared.quota,
		totals:  maps.Clone(shared.totals),
		byStart: shared.byStart.Copy(),
		byEnd:   shared.byEnd.Copy(),
		owner:   l.owner,
	}
	l.accounts.Set(project, own)
	return own
}

func (a *Account) addClaim(c *Claim) {
	a.byStart.Set(c)
	a.byEnd.Set(c)
}

func (a *Account) removeClaim(c *Claim) {
	a.byStart.Delete(c)
	a.byEnd.Delete(c)
}

func (a *Account) count(n *Node, h *api.Hold, sign int64) {
	ChargeHeld(n, h, func(r Resource, amount int64) {
		a.totals[r] = a.totals[r].plus(sign * amount)
	})
}

// Quota is the project's quota.
func (a *Account) Quota() demand.Quota { return a.quota }

// TotalExcept is the sum of a resource over all the project's claims, less the usage of
// one of them. It ignores time, so it is an upper bound on the usage at any instant.
func (a *Account) TotalExcept(r Resource, own Usage) int64 { return a.totals[r].plus(-own[r]).capped() }

// AllHeldAtOnce reports whether a span has an instant at which every claim holds its
// hardware. If so, the totals are the peak usage during that span.
func (a *Account) AllHeldAtOnce(span Span) bool {
	lastToStart, hasClaims := a.byStart.Max()
	if !hasClaims {
		return true
	}
	firstToEnd, _ := a.byEnd.Min()
	return max(lastToStart.span.Start, span.Start) < min(firstToEnd.span.End, span.End)
}

// StartingBefore yields the claims that start before a time, the earliest first.
func (a *Account) StartingBefore(end int64) iter.Seq[*Claim] {
	return func(yield func(*Claim) bool) {
		a.byStart.Scan(func(c *Claim) bool { return c.span.Start < end && yield(c) })
	}
}

// EntriesDuring lists the holds that overlap a span, except for those of the claim with an id.
func (a *Account) EntriesDuring(span Span, exceptID string) []Entry {
	var entries []Entry
	for c := range a.StartingBefore(span.End) {
		if c.span.End <= span.Start || c.ID == exceptID {
			continue
		}
		for i := range c.Holds {
			entries = append(entries, Entry{c, &c.Holds[i]})
		}
	}
	return entries
}
