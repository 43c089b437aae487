package replica

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// pollCredit is how much time a poll gets beyond [api.AskWithin], so that those that follow soon need no write.
const pollCredit = 10 * time.Second

// unwrittenPolls has, by id, the AskBy that waiters have earned by polling and that the database does not have yet.
// Every commit writes them before it drops any waiter, so a poll counts even if the lock was not to be had then.
type unwrittenPolls struct {
	mutex sync.Mutex
	askBy map[string]time.Time
}

func (p *unwrittenPolls) add(ids []string, askBy time.Time) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.askBy == nil {
		p.askBy = map[string]time.Time{}
	}
	for _, id := range ids {
		p.askBy[id] = askBy
	}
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

// NotePoll puts off the drop of a waiter whose client has asked after it. askBy is when the waiter would be dropped.
//
// Most polls write nothing, because an earlier write has left them time enough. One that has to write does so for
// every open poll of this process that soon would, so the number of commits does not grow with that of the clients.
// If the write cannot be made just now, this process goes by it all the same, and makes it with its next commit.
func (r *Replica) NotePoll(ctx context.Context, view View, id string, askBy time.Time) {
	earned := view.Now.Add(api.AskWithin)
	if !putsOff(earned, askBy) {
		return
	}
	ids := []string{id}
	for _, open := range r.OpenPolls() {
		claim, _ := view.State.Get(open)
		if putsOff(earned.Add(pollCredit/2), claim.Claim.AskBy) {
			ids = append(ids, open)
		}
	}
	r.polls.add(ids, earned.Add(pollCredit))
	r.TryAdvance(ctx)
}

// recordPolls writes polls to the claims that still need them.
func (t *Txn) recordPolls(polls map[string]time.Time) {
	idsByTime := map[time.Time][]string{}
	for id, polled := range polls {
		if latest := t.Now.Add(api.AskWithin + pollCredit); polled.After(latest) {
			polled = latest // The clock has been reset since.
		}
		if claim, _ := t.State.Get(id); putsOff(polled, claim.Claim.AskBy) {
			idsByTime[polled] = append(idsByTime[polled], id)
			t.State.SetAskBy(id, polled)
			t.stateChanged = true
		}
	}
	for askBy, ids := range idsByTime {
		t.tx.PutOffAskBy(ids, askBy)
	}
}

// putsOff reports whether a poll's AskBy is later than the stored one. A claim with none is never dropped.
func putsOff(polled, stored time.Time) bool { return !stored.IsZero() && polled.After(stored) }

// IsAutomatic reports whether nobody asked for a stored event, as when a waiter is dropped for not being polled.
func IsAutomatic(event store.Event) bool { return event.Actor == automaticActor }
