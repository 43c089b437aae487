package state

import (
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

const (
	// StartResolution is what the start of an offered booking is a multiple of, so that it can be shown in full.
	StartResolution = time.Minute
	// OfferLasts is how long an offer can be taken for at least, if nobody changes anything.
	OfferLasts = time.Minute
	// maxStartsTried bounds the starts that are put to the scheduler in full. Each but the first has already been
	// found to fit, or is one at which instances count as clean, so a search seldom needs more than three.
	maxStartsTried = 20
)

// Offer is the earliest time at which a new claim can be had.
type Offer struct {
	// Now is set if the claim needs no start of its own. Otherwise it must be booked from the start of During.
	Now    bool
	During ledger.Window
	// Project is the one that the claim would belong to.
	Project string
	Holds   []api.Hold
	// MayBeSooner is set if the search ran out of steps before it had ruled out every earlier start.
	MayBeSooner bool
	// Interrupts has the running jobs that could no longer renew their leases through the window.
	Interrupts []api.Holder
}

// FindStart finds the earliest start at which a new claim, which has a ttl and lies in no group, would be granted
// both now and once [OfferLasts] has passed. A start that the claim has is the earliest that is wanted.
//
// If there is none, the error is the refusal that no later start would mend. If the claim would fit, but further
// ahead than its project may book, the refusal has that time as its FitsFrom. The state does not change.
func (s *State) FindStart(claim Object, c Context) (Offer, error) {
	project, err := CreateClaim{Object: claim}.project(s, c.Caller)
	if err != nil {
		return Offer{}, err
	}
	claim.Project = project
	from := claim.Claim.Demand.Lease.StartsAt
	if !from.After(c.Now) {
		from = time.Time{}
	}
	present := moment{state: s, context: c}
	if err := s.checkLimits(present.request(claim, from), leaseHistory{}, 0); err != nil {
		return Offer{}, err
	}

	search := startSearch{claim: claim, present: present, later: present.after(OfferLasts)}
	if from.IsZero() && search.fitsNow() {
		return present.offer(claim, time.Time{})
	}
	start, skipped, err := search.firstBooking(from)
	if err != nil {
		return Offer{}, err
	}
	offer, err := present.offer(claim, start)
	if err != nil {
		refusal := *api.ErrorOf(err)
		refusal.Facts.FitsFrom = start
		return Offer{}, &refusal
	}
	offer.MayBeSooner = skipped
	return offer, nil
}

// startSearch looks for a start that is granted at each of two moments.
type startSearch struct {
	claim          Object
	present, later moment
}

// fitsNow reports whether the claim, with no start of its own, is granted at any time between the two moments.
func (f startSearch) fitsNow() bool {
	throughBoth := f.present.request(f.claim, time.Time{})
	throughBoth.During.End = throughBoth.During.End.Add(OfferLasts)
	return f.present.refusal(throughBoth) == nil && f.later.refusal(f.later.request(f.claim, time.Time{})) == nil
}

// firstBooking goes from one start to the next that the moment which refused it would grant, until neither refuses.
// It also reports whether it has passed over a start that it could not rule out.
func (f startSearch) firstBooking(from time.Time) (start time.Time, skipped bool, err error) {
	// A booking that is over by the later moment could not be taken then.
	notOver := f.later.context.Now.Add(time.Microsecond - f.claim.Claim.Demand.Lease.TTL)
	start = roundUp(slices.MaxFunc([]time.Time{from, f.present.context.Now, notOver}, time.Time.Compare))
	for range maxStartsTried {
		refuser, refusal := f.firstRefusal(start)
		if refusal == nil {
			return start, skipped, nil
		}
		undecided := api.HasCode(refusal, api.SearchLimit)
		if !undecided && !api.HasCode(refusal, api.Busy) && !api.HasCode(refusal, api.OverQuota) {
			return time.Time{}, false, refusal
		}

		now := refuser.context.Now
		next := refuser.state.QueueAt(now).NextStart(refuser.request(f.claim, start), StartResolution)
		skipped = skipped || undecided || next.Skipped
		start = earliestOf(next.At.UTC(), refuser.nextCleanStart(start))
		if start.IsZero() && skipped {
			break
		}
		if start.IsZero() {
			return time.Time{}, false, refusal
		}
	}
	return time.Time{}, false, api.Errorf(api.SearchLimit, "No start found",
		"The search reached its limit before it had found a start, or shown that there is none. "+
			"Ask from a later time, or for less.")
}

// firstRefusal is the first of the two moments that refuses a booking, and its reason. That is nil if neither does.
func (f startSearch) firstRefusal(start time.Time) (moment, error) {
	if refusal := f.present.refusal(f.present.request(f.claim, start)); refusal != nil {
		return f.present, refusal
	}
	return f.later, f.later.refusal(f.later.request(f.claim, start))
}

// moment is a state, and the time at which a claim is asked of it.
type moment struct {
	state   *State
	context Context
}

// after is what time alone makes of a moment. The clients of the waiters are taken to go on polling.
func (m moment) after(wait time.Duration) moment {
	m.context.Now = m.context.Now.Add(wait)
	if !m.state.HasDue(m.context.Now) {
		return m
	}
	m.state = m.state.Clone()
	m.state.stopNotices()
	for _, id := range m.state.Unasked(m.context.Now) {
		m.state.SetAskBy(id, time.Time{})
	}
	m.state.Tick(m.context.Now)
	return m
}

// request asks for a claim from a start, or at once if that is zero.
func (m moment) request(claim Object, start time.Time) ledger.Request {
	claim = startingAt(claim, start)
	return requestFor(claim, firstWindow(claim.Claim.Demand.Lease, m.context.Now), m.context)
}

// refusal says why the hardware or the quota has no room for a request. It is nil if both have.
func (m moment) refusal(request ledger.Request) error {
	_, err := m.state.place(m.context, Search{Request: request})
	return err
}

// nextCleanStart is the first start after another for which more instances that await cleaning count as clean.
// It is zero if there is none. See [ledger.Request.StartsAfterCleaning].
func (m moment) nextCleanStart(after time.Time) time.Time {
	var next time.Time
	for _, uncleaned := range m.state.ledger.AwaitingCleaning() {
		lead := max(uncleaned.Node.CleaningTime, time.Microsecond)
		if start := roundUp(m.context.Now.Add(lead)); start.After(after) {
			next = earliestOf(next, start)
		}
	}
	return next
}

// offer decides a claim as its create would be decided.
func (m moment) offer(claim Object, start time.Time) (Offer, error) {
	events, err := m.state.Decide(CreateClaim{Object: startingAt(claim, start)}, m.context)
	if err != nil {
		return Offer{}, err
	}
	grant := Own(events)
	return Offer{
		Now:        start.IsZero(),
		During:     grant.Claim.Window,
		Project:    grant.Project,
		Holds:      grant.Claim.Holds,
		Interrupts: m.context.Caller.Blockers(m.state.jobsInterruptedBy(grant.ledgerClaim()), m.context.Now),
	}, nil
}

// jobsInterruptedBy lists the claims that are kept alive on the instances of a grant,
// and that only the grant would keep from being renewed until its end.
func (s *State) jobsInterruptedBy(grant ledger.Claim) []*ledger.Claim {
	with := s.ledger.Clone()
	with.Grant(grant)
	end := grant.During.Span().End
	var jobs []*ledger.Claim
	seen := map[*ledger.Claim]bool{}
	for _, hold := range grant.Holds {
		for _, e := range s.ledger.State(hold.Instance).Entries {
			job := e.Claim
			if seen[job] || job.Renewals() == nil || job.Span().End >= end {
				continue
			}
			seen[job] = true
			if s.ledger.CanExtend(job, end) && !with.CanExtend(job, end) {
				jobs = append(jobs, job)
			}
		}
	}
	return jobs
}

// startingAt is a copy of a claim with another start, or with none if that is zero.
func startingAt(claim Object, start time.Time) Object {
	wanted := *claim.Claim.Demand
	wanted.Lease.StartsAt = start
	claim.Claim.Demand = &wanted
	return claim
}

// roundUp is the first multiple of [StartResolution] that is not before a time.
func roundUp(t time.Time) time.Time {
	return t.Add(StartResolution - time.Nanosecond).Truncate(StartResolution).UTC()
}
