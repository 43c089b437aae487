package service

import (
	"context"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
)

// Lineup is the queue at one moment. A reason takes a search to work out, so it has a
// copy of the fleet on which to do that when asked, without holding up any write.
type Lineup struct {
	// Waiters have no reasons yet.
	Waiters []api.Waiter

	fleet  *scheduler.Fleet
	now    time.Time
	viewer scheduler.Viewer
	// standings has those that the caller may see, by id.
	standings map[string]scheduler.Standing
}

// Lineup reads the pending claims, in the order in which they came.
func (s *Service) Lineup(ctx context.Context, call Call) (Lineup, error) {
	l := Lineup{Waiters: []api.Waiter{}, viewer: call.viewer(), standings: map[string]scheduler.Standing{}}
	if err := call.mayRead(api.KindReservation); err != nil {
		return l, err
	}
	err := s.read(ctx, func(v view) error {
		if len(v.waiting) > 0 {
			l.fleet, l.now = v.fleet.Clone(), v.now
		}
		return nil
	})
	if l.fleet == nil {
		return l, err
	}
	for _, standing := range l.fleet.Standings() {
		w := standing.Waiter
		entry := api.Waiter{Holder: api.Holder{Project: w.Project}, Standing: standingOf(standing, w.GivesUpAt, l.now)}
		if call.enters(w.Project) {
			entry.ID, entry.Kind, entry.Name, entry.Totals = w.ID, w.Kind, w.Name, w.Demand.Totals
			l.standings[w.ID] = standing
		}
		l.Waiters = append(l.Waiters, entry)
	}
	return l, nil
}

// Explain gives one of the waiters its reason, if the caller may see it. It fails only if the caller has gone.
func (l Lineup) Explain(ctx context.Context, w *api.Waiter) error {
	if standing, seen := l.standings[w.ID]; seen {
		setReason(&w.Standing, l.fleet.Reason(standing, l.now, l.viewer))
	}
	return ctx.Err()
}

// Queue lists the pending claims, with their reasons.
func (s *Service) Queue(ctx context.Context, call Call) (api.Queue, error) {
	l, err := s.Lineup(ctx, call)
	for i := 0; i < len(l.Waiters) && err == nil; i++ {
		err = l.Explain(ctx, &l.Waiters[i])
	}
	return api.Queue{Items: l.Waiters}, err
}

func standingOf(s scheduler.Standing, givesUpAt, now time.Time) api.Standing {
	return api.Standing{Position: s.Position, GivesUpAt: givesUpAt, SecondsLeft: max(givesUpAt.Sub(now).Seconds(), 0)}
}

func setReason(standing *api.Standing, reason *scheduler.Refusal) {
	if reason != nil {
		standing.Code, standing.Title, standing.Reason = reason.Code, reason.Title, reason.Detail
	}
}
