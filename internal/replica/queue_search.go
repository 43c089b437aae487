package replica

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
)

const (
	// hardSearchInterval is the least time between two full searches for waiters whose last one was long and in
	// vain. Such a search takes about 0.3 s, so they get a tenth of one core.
	hardSearchInterval = 3 * time.Second
	// spareRounds is how many of its searches may be overtaken before a caller leaves the rest to the next one.
	spareRounds = 3
)

// queueSearch plans, outside the lock, for the waiters whose searches ran out of steps under it. Until then
// they keep the plans that they had, so newcomers stay off that hardware.
type queueSearch struct {
	// mutex lets one caller search at a time. The others leave the work to that one.
	mutex sync.Mutex
	// hardSince has, by id, when the full search for a waiter was last in vain. lastHardSearch is the last
	// time that one of those was searched again.
	hardSince      map[string]time.Time
	lastHardSearch time.Time
}

// searchForUndecided gives a full search to each waiter that needs one. The caller's own write has been
// committed, so a failure here is not its failure. The need is stored, so the next write or read tries again.
func (r *Replica) searchForUndecided(ctx context.Context, patience time.Duration) {
	search := &r.queueSearch
	if latest := r.latest.Load(); latest == nil || !latest.state.Queue().HasUndecided() || !search.mutex.TryLock() {
		return
	}
	defer search.mutex.Unlock()
	ctx = context.WithoutCancel(ctx) // The waiters are served even if this caller leaves.
	for rounds := r.latest.Load().state.Queue().Len() + spareRounds; rounds > 0; rounds-- {
		latest, now, err := r.current(ctx)
		if err != nil {
			return
		}
		view := latest.state.QueueAt(now)
		id := search.next(latest.state, view, now)
		if id == "" {
			return
		}
		r.beforeSearch()
		found := view.Resolve(id)
		if found.IsHard {
			search.hardSince[id] = now
		} else {
			delete(search.hardSince, id)
		}
		if r.submit(ctx, adoption(found), nil, patience).err != nil {
			return
		}
	}
}

func adoption(found queue.Resolution) Write {
	return Write{Decide: func(_ context.Context, t *Txn) ([]Change, error) {
		t.State.Adopt(found)
		return nil, nil
	}}
}

// next is the id of the waiter to search for now, or empty. Hard waiters come last, and take turns.
func (q *queueSearch) next(s *state.State, view *queue.View, now time.Time) string {
	if q.hardSince == nil {
		q.hardSince = map[string]time.Time{}
	}
	maps.DeleteFunc(q.hardSince, func(id string, _ time.Time) bool { return s.Queue().Plan(id) == nil })

	var longestHard string
	for _, id := range view.Undecided() {
		since, isHard := q.hardSince[id]
		if !isHard {
			return id
		}
		if longestHard == "" || since.Before(q.hardSince[longestHard]) {
			longestHard = id
		}
	}
	if longestHard == "" || now.Sub(q.lastHardSearch).Abs() < hardSearchInterval {
		return ""
	}
	q.lastHardSearch = now
	return longestHard
}
