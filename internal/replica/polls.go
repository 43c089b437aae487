package replica

import (
	"context"
	"maps"
	"sync"
	"time"
)

// unwrittenPolls has, by id, the AskBy that waiters have earned by polling and that the database does not have yet.
// Every commit writes them before it drops any waiter, so a poll counts even if the lock was not to be had then.
type unwrittenPolls struct {
	mutex sync.Mutex
	askBy map[string]time.Time
}

func (p *unwrittenPolls) add(id string, askBy time.Time) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.askBy == nil {
		p.askBy = map[string]time.Time{}
	}
	p.askBy[id] = askBy
}

func (p *unwrittenPolls) all() map[string]time.Time {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return maps.Clone(p.askBy)
}

// forget removes the polls that have been written, and keeps any that came since.
func (p *unwrittenPolls) forget(written map[string]time.Time) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	maps.DeleteFunc(p.askBy, func(id string, askBy time.Time) bool { return askBy.Equal(written[id]) })
}

// NotePoll puts off the drop of a waiter whose client has asked after it. If that cannot be written just now, this
// process goes by it all the same, and writes it with its next commit.
func (r *Replica) NotePoll(ctx context.Context, id string, askBy time.Time) {
	r.polls.add(id, askBy)
	r.TryAdvance(ctx)
}

// recordPolls writes polls to the claims that still need them.
func (t *Txn) recordPolls(ctx context.Context, polls map[string]time.Time) error {
	for id, polled := range polls {
		record, found, err := t.DB.GetBrief(ctx, id)
		if err != nil {
			return err
		}
		if found && putsOff(polled, record.AskBy) {
			t.SetAskBy(id, polled)
		}
	}
	return nil
}

// putsOff reports whether a poll's AskBy is later than the stored one. A claim with none is never dropped.
func putsOff(polled, stored time.Time) bool { return !stored.IsZero() && polled.After(stored) }
