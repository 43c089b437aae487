//go:build robustness

package robustness_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
)

// waitLabel carries a claim's wait into the event log, which does not record it.
const waitLabel = "wait"

// entry is one event of the log, and the state of the model after it.
type entry struct {
	at     instant
	action api.Action
	// automatic says that dibs made the event, and no client's call.
	automatic bool
	claim     claim
	after     fleet
}

// eventLog is every change to a claim, in order. Its first entry is the empty fleet.
type eventLog struct {
	entries []entry
	// positions lists the entries of each claim, by id.
	positions map[string][]int
}

func readLog(ctx context.Context, c *client.Client) (entries []entry, err error) {
	for event, err := range c.Events(ctx, api.EventQuery{Kind: api.KindReservation, Limit: 1000}) {
		if err != nil {
			return nil, err
		}
		var object api.Reservation
		if err := json.Unmarshal(event.Object, &object); err != nil {
			return nil, err
		}
		asked, err := specOf(object)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry{
			at:        instantOf(event.At),
			action:    api.Action(event.Action),
			automatic: event.Actor == "dibs",
			claim:     claim{spec: asked, shown: shownOf(object)},
		})
	}
	return entries, nil
}

func specOf(r api.Reservation) (spec, error) {
	ttl, ttlErr := time.ParseDuration(*r.TTL)
	wait, waitErr := time.ParseDuration(r.Labels[waitLabel])
	return spec{
		name:        *r.Name,
		project:     *r.Project,
		count:       int(r.Totals.Devices["H100"]),
		ttl:         ttl,
		wait:        wait,
		priority:    int(*r.Priority),
		preemptible: r.Preemptible != nil && *r.Preemptible,
	}, errors.Join(ttlErr, waitErr)
}

func shownOf(r api.Reservation) shown {
	s := shown{
		id:          r.ID,
		status:      r.Status,
		start:       instantOf(r.HeldFrom),
		end:         instantOf(r.ExpiresAt),
		preemptedAt: instantOf(r.PreemptedAt),
		endReason:   r.EndReason,
	}
	for _, card := range cardsOf(r) {
		s.cards |= 1 << card
	}
	return s
}

// replay runs events through the model. The error is about the first that breaks a rule.
func replay(empty fleet, entries []entry) (*eventLog, error) {
	log := &eventLog{entries: []entry{{after: empty}}, positions: map[string][]int{}}
	notices := expiryNotices{}
	for _, e := range entries {
		position := len(log.entries)
		last := log.entries[position-1]
		e.claim.ticket = position
		e.claim.givesUpAt = e.at.add(e.claim.wait)
		if before, found := last.after.find(e.claim.id); found {
			before.shown = e.claim.shown
			e.claim = before
		}
		var err error
		e.after, err = last.after.apply(e)
		if err := cmp.Or(checkTime(last, e), err, notices.follow(e)); err != nil {
			return nil, fmt.Errorf("%w\n%s", err, describe(append(log.entries[max(position-8, 1):], e), last.after))
		}
		log.entries = append(log.entries, e)
		log.positions[e.claim.id] = append(log.positions[e.claim.id], position)
	}
	return log, nil
}

// describe lists the events that lead up to a fault, and the fleet before the last of them.
func describe(entries []entry, f fleet) (text string) {
	for _, e := range entries {
		text += fmt.Sprintf("at %v %s %v\n", e.at, e.action, e.claim)
	}
	for _, c := range f.leases {
		text += fmt.Sprintf("lease %v\n", c)
	}
	for _, c := range f.waiters {
		text += fmt.Sprintf("waiter %v\n", c)
	}
	return text
}

// describeDuring lists the events that happened while a call was in progress.
func (l *eventLog) describeDuring(c timedCall) string {
	isOutside := func(e entry) bool { return e.at < c.sent || e.at > c.answered }
	return describe(slices.DeleteFunc(slices.Clone(l.entries), isOutside), fleet{})
}

// checkTime checks that all that was due has happened before an event, at its own time.
func checkTime(last, next entry) error {
	if next.at < last.at {
		return errors.New("time runs backwards")
	}
	if next.at == last.at {
		return nil
	}
	for _, claims := range [][]claim{last.after.leases, last.after.waiters} {
		for _, c := range claims {
			if c.deadline() < next.at {
				return fmt.Errorf("the claim %s did not end at its own time", c.id)
			}
		}
	}
	return last.after.checkServed()
}

// apply is the fleet after an event, and any rule that the event breaks.
func (f fleet) apply(e entry) (fleet, error) {
	c := e.claim
	before, _ := f.find(c.id)
	keepsItsCards := before.status == api.Active && before.cards == c.cards && before.start == c.start
	switch {
	case e.action == api.ActionCreated && before.id == "" && c.status == api.Pending:
		if !f.mayRefuse(c.spec, api.Busy) && !f.mayRefuse(c.spec, api.OverQuota) {
			return f, errors.New("the claim queues although nothing is in its way")
		}
		return f.with(c), nil
	case e.action == api.ActionCreated && before.id == "":
		return f.with(c), f.checkGrant(c, e.at)
	case e.action == api.ActionGranted && before.status == api.Pending:
		return f.with(c), f.checkGrant(c, e.at)
	case e.action == api.ActionRenewed && keepsItsCards:
		return f.with(c), f.checkRenewal(before, c, e.at)
	case e.action == api.ActionPreempted && keepsItsCards:
		return f.withNotice(c), f.checkPreemption(before, c, e.at)
	case e.action == api.ActionExpiring && c.shown == before.shown:
		return f, nil
	case e.action == api.ActionExpired && keepsItsCards:
		if e.at != before.end || c.shown != before.expired() {
			return f, errors.New("the lease ends at another time than it should, or for another reason")
		}
		return f.without(c.id), nil
	case e.action == api.ActionDeleted:
		if e.automatic && (before.status != api.Pending || e.at != before.givesUpAt) {
			return f, errors.New("the claim is dropped although no wait has run out")
		}
		return f.without(c.id), nil
	default:
		return f, fmt.Errorf("this cannot happen to %v", before)
	}
}

// claimAt is a claim as it was at a position of the log, if it existed then. An expired claim exists until released.
func (l *eventLog) claimAt(id string, position int) (c claim, exists bool) {
	for _, p := range l.positions[id] {
		if p <= position {
			c = l.entries[p].claim
			exists = l.entries[p].action != api.ActionDeleted
		}
	}
	return c, exists
}
