package replica

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

const (
	// hardSearchInterval is the least time between two full searches for waiters whose last one ran out of steps.
	// Such a search takes about 0.3 s, so they get a tenth of one core.
	hardSearchInterval = 3 * time.Second
	// spareRounds is how many of its grants may find their hardware taken before a caller leaves the queue to
	// the next write.
	spareRounds = 3
)

// queueSearch serves, outside the lock, the waiters that a commit's quick try has left undecided.
// Until then, the queue keeps newcomers off the hardware that those waiters are expected to get.
type queueSearch struct {
	// mutex lets one caller search at a time. Those that follow often find that their work has been done.
	mutex sync.Mutex
	// exhausted is the last search that found no waiter to grant.
	exhausted searchMoment
	// hardSince has, by id, when the full search for a waiter last ran out of steps. lastHardSearch is the last
	// time that one of those was searched again.
	hardSince      map[string]time.Time
	lastHardSearch time.Time
}

type searchMoment struct {
	revision, stamp, second int64
}

// serveOutside grants the waiters that need a longer search than a commit allows. The caller's own write has been
// committed, so a failure here is not its failure; the next write that makes room, or the next read of the
// waiter or of the queue, tries again.
func (r *Replica) serveOutside(ctx context.Context, patience time.Duration) {
	ctx = context.WithoutCancel(ctx) // The waiters are served even if this caller leaves.
	search := &r.queueSearch
	search.mutex.Lock()
	defer search.mutex.Unlock()
	for rounds := r.latest.Load().state.Queue().Len() + spareRounds; rounds > 0; rounds-- {
		latest, now, err := r.current(ctx)
		if err != nil {
			return
		}
		moment := searchMoment{latest.revision, latest.stamp, now.Unix()}
		if moment == search.exhausted {
			return
		}
		r.beforeSearch()
		grant := search.nextGrant(latest.state, now)
		if grant == nil {
			search.exhausted = moment
			return
		}
		result := r.submit(ctx, grantWrite(grant), nil, patience)
		if result.err != nil || !result.leftUndecided {
			return
		}
	}
}

func grantWrite(grant *queue.Grant) Write {
	return Write{Decide: func(_ context.Context, t *Txn) ([]Change, error) {
		command := state.GrantWaiter{ID: grant.Waiter.ID, Holds: grant.Holds}
		events, err := t.State.Decide(command, state.Context{Now: t.Now})
		return Changes(events, store.Record{}), err
	}}
}

// nextGrant finds the first waiter that can be granted, or gives nil.
func (q *queueSearch) nextGrant(s *state.State, now time.Time) *queue.Grant {
	if q.hardSince == nil {
		q.hardSince = map[string]time.Time{}
	}
	maps.DeleteFunc(q.hardSince, func(id string, _ time.Time) bool {
		_, exists := s.Get(id)
		return !exists
	})

	view := s.Queue().At(s.Ledger(), now)
	quick := view.Next(queue.Quick)
	if quick.Grant != nil {
		return quick.Grant
	}
	var longestHard string
	for _, waiter := range quick.Undecided {
		since, isHard := q.hardSince[waiter.ID]
		if !isHard {
			if grant := q.try(view, waiter.ID, now); grant != nil {
				return grant
			}
		} else if longestHard == "" || since.Before(q.hardSince[longestHard]) {
			longestHard = waiter.ID
		}
	}
	if longestHard == "" || now.Sub(q.lastHardSearch).Abs() < hardSearchInterval {
		return nil
	}
	q.lastHardSearch = now
	return q.try(view, longestHard, now)
}

// try gives one waiter a full search, and notes whether that ran out of steps.
func (q *queueSearch) try(view *queue.View, id string, now time.Time) *queue.Grant {
	turn := view.Try(id)
	if len(turn.Undecided) > 0 {
		q.hardSince[id] = now
	} else {
		delete(q.hardSince, id)
	}
	return turn.Grant
}
