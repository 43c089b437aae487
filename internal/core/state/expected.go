package state

import (
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// The work of a forecast is counted in visits to one waiter, which take about 30 ns. The weights were set from
// BenchmarkBusyQueue.
const (
	workPerDeadline   = 1000
	workPerGrant      = 10_000
	workPerFullSearch = 10_000_000
	// stepsPerWork was chosen by hand. It lets searches take some seconds, enough for a few hundred large gangs.
	stepsPerWork = 5
)

// ExpectedStarts tells when each waiter will be granted if nobody else arrives, leaves or renews. It runs the
// rules forward on a copy, so each start comes true. A waiter that would give up first has none.
//
// Running jobs are taken to go on being kept alive, and cleaning to last for its cleaning_time. An instance that
// has awaited cleaning for longer is taken to stay uncleaned. A degraded booking is taken to stay where it is.
//
// It stops once it has done so much work. Of the waiters that are left then, those whose hardware is sure to
// come free in time have that time, and the others have none.
func (s *State) ExpectedStarts(now time.Time, work int64) map[string]time.Time {
	starts := map[string]time.Time{}
	future := s.Clone()
	future.selfRepairing.Clear()
	future.stopNotices()
	cleanings := s.expectedCleanings(now)
	stepsCounted := future.queue.StepsSpent()
	record := func(events []Event) {
		var workOfGrants int64
		for _, event := range events {
			if event.Action == api.ActionCleaning {
				cleanings = append(cleanings, cleaningOf(future.ledger.State(event.Object.Name).Node))
			}
			if event.Action == api.ActionGranted {
				starts[event.Object.ID] = event.At
				workOfGrants += workPerGrant
			}
		}
		// The weight of a grant includes a plain search. One for a gang on a large fleet takes far longer.
		work -= max(workOfGrants, (future.queue.StepsSpent()-stepsCounted)/stepsPerWork)
		stepsCounted = future.queue.StepsSpent()
	}
	if work > 0 {
		future.keepJobsRunning(now)
		record(future.Serve(now))
	}
	for future.queue.Len() > 0 && work > 0 {
		for _, id := range future.QueueAt(now).Undecided() {
			work -= workPerFullSearch
			if work > 0 && future.queue.Plan(id) != nil {
				future.Adopt(future.QueueAt(now).Resolve(id))
				record(future.Serve(now))
			}
		}
		now = earliestOf(future.nextDeadline(), firstReady(cleanings))
		if now.IsZero() {
			break
		}
		for _, id := range future.Unasked(now) {
			future.SetAskBy(id, time.Time{}) // Its client is taken to go on polling.
		}
		cleanings = future.assumeCleaned(cleanings, now)
		record(future.advanceTo(now))
		work -= workPerDeadline + int64(future.queue.Len())
	}

	left := future.QueueAt(future.clock)
	for id := range future.queue.Plans() {
		waiter, _ := future.Get(id)
		if start := left.PromisedStart(id); !start.IsZero() && start.Before(waiter.Claim.GivesUpAt) {
			starts[id] = start
		}
	}
	return starts
}

// HasCourseOf reports whether the state differs from an earlier one only by renewals of running jobs,
// which [State.ExpectedStarts] has expected.
func (s *State) HasCourseOf(earlier *State) bool { return s.course == earlier.course }

// keepJobsRunning extends each claim that is kept alive to its project's max_ttl, or for ever. If a booking or a
// waiter stands in the way of that, the claim keeps its present end.
func (s *State) keepJobsRunning(now time.Time) {
	lent := map[string]bool{}
	for _, plan := range s.queue.Plans() {
		for _, id := range plan.Backfilled {
			lent[id] = true
		}
	}
	var jobs []*ledger.Claim
	for c := range s.ledger.Claims() {
		if c.Renewals() != nil && !lent[c.ID] {
			jobs = append(jobs, c)
		}
	}
	for _, c := range jobs {
		job, _ := s.Get(c.ID)
		job.Claim.Window.End = s.latestEnd(job)
		if job.Claim.Window.Span().End > c.Span().End && s.ledger.CanExtend(c, job.Claim.Window.Span().End) {
			s.Apply(Event{Action: api.ActionRenewed, At: now, Object: job})
		}
	}
}

// expectedCleaning is when an instance is expected to be ready.
type expectedCleaning struct {
	instance string
	at       time.Time
}

func cleaningOf(n *ledger.Node) expectedCleaning {
	return expectedCleaning{n.Name, n.Cleaning().Since.Add(n.CleaningTime)}
}

// expectedCleanings lists those that are not overdue.
func (s *State) expectedCleanings(now time.Time) []expectedCleaning {
	var cleanings []expectedCleaning
	for _, node := range s.ledger.AwaitingCleaning() {
		if cleaning := cleaningOf(node.Node); cleaning.at.After(now) {
			cleanings = append(cleanings, cleaning)
		}
	}
	return cleanings
}

// firstReady is when the first of some cleanings ends, or zero if there are none.
func firstReady(cleanings []expectedCleaning) time.Time {
	var first time.Time
	for _, cleaning := range cleanings {
		first = earliestOf(first, cleaning.at)
	}
	return first
}

// assumeCleaned marks ready the instances that are expected to be so by a time, and returns the other cleanings.
func (s *State) assumeCleaned(cleanings []expectedCleaning, now time.Time) []expectedCleaning {
	var later []expectedCleaning
	for _, cleaning := range cleanings {
		if cleaning.at.After(now) {
			later = append(later, cleaning)
			continue
		}
		instance, _ := s.Named(api.KindResourceInstance, cleaning.instance)
		event := readyEvent(instance, "")
		event.At = now
		s.Apply(event)
	}
	return later
}
