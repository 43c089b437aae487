package preempt

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Victim is a claim that is to end early.
type Victim struct {
	Claim *ledger.Claim
	// End is when its lease is to end. For a claim that is kept alive, that may be later than it ends now.
	End time.Time
	// Borrower is set if it is taken because its project is above its quota.
	Borrower bool
}

// compareVictims puts first those that are taken first: borrowers, then the lowest priority, then the newest.
func compareVictims(a, b Victim) int {
	if a.Borrower != b.Borrower {
		if a.Borrower {
			return -1
		}
		return 1
	}
	return cmp.Or(
		cmp.Compare(a.Claim.Priority, b.Claim.Priority),
		cmp.Compare(b.Claim.Span().Start, a.Claim.Span().Start),
		cmp.Compare(b.Claim.Ticket, a.Claim.Ticket),
		strings.Compare(b.Claim.ID, a.Claim.ID),
	)
}

// noticeEnd is when a claim ends if it is pre-empted now. A booking that would not have begun by the end of
// its grace is called off then, unless it has a minimum run time.
func noticeEnd(c *ledger.Claim, terms *demand.Project, now time.Time) time.Time {
	end := now.Add(terms.Grace)
	ranEnough := c.During.Start.Add(terms.MinRuntime - c.HeldBefore)
	if terms.MinRuntime > c.HeldBefore && ranEnough.After(end) {
		return ranEnough
	}
	return end
}

// Shortened is the window of a victim. If it ends before it would have begun, the window is empty.
func (v Victim) Shortened() ledger.Window {
	if v.Claim.During.Start.After(v.End) {
		return ledger.Window{Start: v.End, End: v.End}
	}
	return ledger.Window{Start: v.Claim.During.Start, End: v.End}
}

// preemptibleClaims lists the claims that could be pre-empted and are in the waiter's way: those on its
// nodes and, if its quota is used up, those of its own project.
func (q *Query) preemptibleClaims() []*ledger.Claim {
	seen := map[*ledger.Claim]bool{}
	var claims []*ledger.Claim
	add := func(c *ledger.Claim) {
		if c.Preemptible && !c.Preempted && !seen[c] {
			seen[c] = true
			claims = append(claims, c)
		}
	}
	for _, state := range q.Nodes {
		for _, e := range state.Entries {
			add(e.Claim)
		}
	}
	if accounts := q.Ledger.Accounts(q.Request.Project, true); q.LacksQuota && len(accounts) > 0 {
		for c := range accounts[0].StartingBefore(ledger.Never) {
			add(c)
		}
	}
	return claims
}

// candidates lists, in the order in which they are taken, those of some claims that the waiter may pre-empt
// and that would then end sooner, and in time.
func (q *Query) candidates(claims []*ledger.Claim, isBorrower func(*ledger.Claim) bool) []Victim {
	var candidates []Victim
	terms := map[string]*demand.Project{}
	for _, c := range claims {
		if terms[c.Project] == nil {
			terms[c.Project] = q.Terms(c.Project)
		}
		v := Victim{c, noticeEnd(c, terms[c.Project], q.Request.Now), isBorrower(c)}
		if start := q.Request.Demand.Lease.StartsAt; start.After(v.End) {
			v.End = start // A booking has no use for the hardware before that.
		}
		endsSooner := c.KeptAlive || v.End.UnixMicro() < c.Span().End
		if q.mayTake(v) && endsSooner && v.End.UnixMicro() < q.Before {
			candidates = append(candidates, v)
		}
	}
	slices.SortFunc(candidates, compareVictims)
	return candidates
}

// mayTake is the rule of who may pre-empt whom. A waiter that may borrow spares other projects that are within
// their quotas. They could take the hardware back once it did, and the two would pre-empt each other in turn.
func (q *Query) mayTake(v Victim) bool {
	isLower := v.Claim.Priority < q.Request.Demand.Lease.Priority
	switch {
	case v.Claim.Project == q.Request.Project:
		return isLower
	case q.Borrows:
		return isLower && v.Borrower
	case q.MayBorrow:
		return v.Borrower
	default:
		return isLower || v.Borrower
	}
}

// excess tells how far projects are above their quotas. Claims that have been given notice count as gone.
type excess struct {
	ledger *ledger.Ledger
	now    int64
	known  map[projectAt]ledger.Usage
}

type projectAt struct {
	project string
	instant ledger.Span
}

func newExcess(l *ledger.Ledger, now time.Time) excess {
	return excess{l, now.UnixMicro(), map[projectAt]ledger.Usage{}}
}

// of is what a project holds of each resource at an instant, less its quota.
func (x excess) of(at projectAt) ledger.Usage {
	usage, known := x.known[at]
	if known {
		return usage
	}
	usage = ledger.Usage{}
	if x.ledger.MayBeAboveQuota(at.project) {
		claims := x.ledger.Accounts(at.project, true)[0].ClaimsDuring(at.instant, "")
		claims = slices.DeleteFunc(claims, func(c *ledger.Claim) bool { return c.Preempted })
		quota := x.ledger.Quota(at.project)
		for r, held := range ledger.PeakUsage(claims, x.ledger.Held) {
			usage[r] = held - r.Limit(quota)
		}
	}
	x.known[at] = usage
	return usage
}

// includes reports whether a claim holds some resource of which its project has too much, even with some
// other victims gone. A booking is judged at its start.
func (x excess) includes(c *ledger.Claim, gone []Victim) bool {
	start := max(x.now, c.Span().Start)
	instant := ledger.Span{Start: start, End: start + 1}
	above := x.of(projectAt{c.Project, instant})
	if len(above) == 0 || c.Group != "" {
		return false
	}
	var others []*ledger.Claim
	for _, v := range gone {
		if v.Claim != c && v.Claim.Project == c.Project && v.Claim.Span().Overlaps(instant) {
			others = append(others, v.Claim)
		}
	}
	var returned ledger.Usage
	if others != nil {
		returned = ledger.PeakUsage(others, x.ledger.Held)
	}
	isAbove := func(charge ledger.Charge) bool { return above[charge.Resource] > returned[charge.Resource] }
	return slices.ContainsFunc(x.ledger.Held(c), isAbove)
}

// isAllOf reports whether each victim that is taken as a borrower would keep its project above its
// quota, even with all the others gone. Such a victim cannot fit in its quota when it asks again.
func (x excess) isAllOf(victims []Victim) bool {
	return !slices.ContainsFunc(victims, func(v Victim) bool { return v.Borrower && !x.includes(v.Claim, victims) })
}

// first picks, from candidates in order, as many borrowers as make up the excess of their projects.
func (x excess) first(candidates []Victim) map[*ledger.Claim]bool {
	var picked []Victim
	isPicked := map[*ledger.Claim]bool{}
	for _, v := range candidates {
		if v.Borrower && x.includes(v.Claim, picked) {
			picked = append(picked, v)
			isPicked[v.Claim] = true
		}
	}
	return isPicked
}
