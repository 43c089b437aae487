package ledger

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/btree"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Account is a bound on one project, and the claims that count against it.
// Reservations inside a group do not count, because the group already does.
type Account struct {
	quota demand.Quota
	// guaranteedOnly is set if pre-emptible claims do not count.
	guaranteedOnly bool
	// totals adds up the holds of all the claims by [ChargeHeld], whatever their times.
	totals map[Resource]wideSum
	// These trees lock themselves, because two clones may copy one at the same time.
	byStart, byEnd *btree.BTreeG[*Claim]
	owner          *owner
}

// projectAccounts is the bounds on one project. The first account has all its claims. If the project may
// borrow, that one is bounded by the ceiling, and a second bounds by the quota those that are not pre-emptible.
type projectAccounts []*Account

// of lists the accounts against which a claim counts.
func (p projectAccounts) of(preemptible bool) []*Account {
	if preemptible && len(p) > 1 {
		return p[:1]
	}
	return p
}

// SetQuota bounds what a project may be granted from now on. It takes nothing away. The ceiling is the
// quota with all that the project may borrow added to it.
func (l *Ledger) SetQuota(project string, quota, ceiling demand.Quota) {
	if quota.Equal(demand.NoQuota()) {
		l.accounts.Delete(project)
		return
	}
	bounds := []demand.Quota{ceiling, quota}
	if ceiling.Equal(quota) {
		bounds = bounds[:1]
	}
	had := l.ownAccounts(project)
	accounts := make(projectAccounts, len(bounds))
	for i, bound := range bounds {
		if i < len(had) {
			accounts[i] = had[i]
		} else {
			accounts[i] = l.openAccount(project, i > 0)
		}
		accounts[i].quota = bound
	}
	l.accounts.Set(project, accounts)
}

// Accounts lists the accounts against which a claim of a project counts. There are none if the project has
// no quota. The first has all the project's claims.
func (l *Ledger) Accounts(project string, preemptible bool) []*Account {
	accounts, _ := l.accounts.Get(project)
	return accounts.of(preemptible)
}

// Quota is what a project may hold without borrowing.
func (l *Ledger) Quota(project string) demand.Quota {
	accounts := l.Accounts(project, false)
	if len(accounts) == 0 {
		return demand.NoQuota()
	}
	return accounts[len(accounts)-1].quota
}

// MayBeAboveQuota reports whether a project's claims exceed its quota if their times are ignored.
func (l *Ledger) MayBeAboveQuota(project string) bool {
	quota := l.Quota(project)
	for _, account := range l.Accounts(project, true) {
		for r, total := range account.totals {
			if total.capped() > r.Limit(quota) {
				return true
			}
		}
	}
	return false
}

// AnyMayBeAboveQuota is [Ledger.MayBeAboveQuota] for all projects.
func (l *Ledger) AnyMayBeAboveQuota() bool {
	return slices.ContainsFunc(l.accounts.Keys(), l.MayBeAboveQuota)
}

func (l *Ledger) openAccount(project string, guaranteedOnly bool) *Account {
	a := &Account{
		guaranteedOnly: guaranteedOnly,
		totals:         map[Resource]wideSum{},
		byStart:        newClaimTree(func(s Span) int64 { return s.Start }),
		byEnd:          newClaimTree(func(s Span) int64 { return s.End }),
		owner:          l.owner,
	}
	for c := range l.Claims() {
		if c.Project != project || !a.Counts(c) {
			continue
		}
		a.addClaim(c)
		for i := range c.Holds {
			if s := l.State(c.Holds[i].Instance); s != nil {
				a.count(s.Node, &c.Holds[i], +1)
			}
		}
	}
	return a
}

// Counts reports whether a claim of the project counts against the account.
func (a *Account) Counts(c *Claim) bool {
	return c.Group == "" && (!a.guaranteedOnly || !c.Preemptible)
}

// LeavesOutPreemptible reports whether only the claims that are not pre-emptible count.
func (a *Account) LeavesOutPreemptible() bool { return a.guaranteedOnly }

func newClaimTree(timeOf func(Span) int64) *btree.BTreeG[*Claim] {
	less := func(a, b *Claim) bool {
		if x, y := timeOf(a.span), timeOf(b.span); x != y {
			return x < y
		}
		return a.ID < b.ID
	}
	return btree.NewBTreeGOptions(less, btree.Options{Degree: treeDegree})
}

// ownAccountsOf lists the accounts against which a claim counts, for a caller that will change them.
func (l *Ledger) ownAccountsOf(c *Claim) []*Account {
	return l.ownAccounts(c.Project).of(c.Preemptible)
}

func (l *Ledger) ownAccounts(project string) projectAccounts {
	shared, _ := l.accounts.Get(project)
	if len(shared) == 0 || shared[0].owner == l.owner {
		return shared
	}
	own := make(projectAccounts, len(shared))
	for i, account := range shared {
		own[i] = new(*account)
		own[i].totals = maps.Clone(account.totals)
		own[i].byStart = account.byStart.Copy()
		own[i].byEnd = account.byEnd.Copy()
		own[i].owner = l.owner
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

// Quota is the account's bound.
func (a *Account) Quota() demand.Quota { return a.quota }

// TotalExcept is the sum of a resource over all the project's claims, less the usage of
// one of them. It ignores time, so it is an upper bound on the usage at any instant.
func (a *Account) TotalExcept(r Resource, own Usage) int64 { return a.totals[r].plus(-own[r]).capped() }

// Totals adds up all the claims, whatever their times.
func (a *Account) Totals() Usage {
	totals := make(Usage, len(a.totals))
	for r, total := range a.totals {
		totals[r] = total.capped()
	}
	return totals
}

// HeldAt is what the claims that have begun by a time hold. None may have ended by then.
func (a *Account) HeldAt(l *Ledger, now time.Time) Usage {
	held := a.Totals()
	a.byStart.Reverse(func(c *Claim) bool {
		if c.span.Start <= now.UnixMicro() {
			return false
		}
		for _, charge := range l.Held(c) {
			held[charge.Resource] = max(held[charge.Resource]-charge.Amount, 0)
		}
		return true
	})
	return held
}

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

// ClaimsDuring lists the claims that overlap a span, except for the one with an id.
func (a *Account) ClaimsDuring(span Span, exceptID string) []*Claim {
	claims := make([]*Claim, 0, a.byStart.Len())
	for c := range a.StartingBefore(span.End) {
		if c.span.End > span.Start && c.ID != exceptID {
			claims = append(claims, c)
		}
	}
	return claims
}
