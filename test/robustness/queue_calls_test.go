//go:build robustness

package robustness_test

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
)

// queueCall is a call of a run with leases and waiters, together with its answer.
type queueCall interface {
	call
	// madeEvent reports whether the call, with its answer, is the one that made the event at a position.
	madeEvent(log *eventLog, position int) bool
	// sawState reports whether the call could have had its answer, and changed nothing, at a position.
	sawState(log *eventLog, position int, during interval) bool
}

// interval is when a call was sent and answered, on the clock that the servers use.
type interval struct {
	sent, answered instant
}

type timedCall struct {
	queueCall
	interval
}

// model has a position in the log as its state. Each event that a client made must be matched by one call, and each
// other answer by the state at some position. Between the two, only what dibs does by itself may be passed over.
func (l *eventLog) model() porcupine.Model {
	return porcupine.Model{
		Init: func() any { return 0 },
		Step: func(state, input, _ any) (bool, any) {
			next, legal := l.step(state.(int), input.(timedCall))
			return legal, next
		},
		DescribeOperation: func(input, _ any) string {
			c := input.(timedCall)
			return fmt.Sprintf("%T%+[1]v from %v to %v", c.queueCall, c.sent, c.answered)
		},
	}
}

// step finds the position at which a call took effect. If there are several, the earliest leaves most for other calls.
func (l *eventLog) step(from int, c timedCall) (int, bool) {
	last := from
	for last+1 < len(l.entries) && l.entries[last+1].automatic {
		last++
	}
	// A write has the time of its commit, which may have begun before the write was sent.
	next := last + 1
	if next < len(l.entries) && c.madeEvent(l, next) && l.entries[next].at <= c.answered {
		return next, true
	}
	for position := from; position <= last && l.entries[position].at <= c.answered; position++ {
		if c.sawState(l, position, c.interval) {
			return position, true
		}
	}
	return from, false
}

// A read never waits long for the lock. Without it, the read shows the leases and waits whose time has come as ended,
// and grants nothing. So a read may show a claim as ended once it is due, and must never show a lease past its end.
func (i interval) mayShowEnded(c claim) bool  { return c.deadline() <= i.answered }
func (i interval) mayShowAsItIs(c claim) bool { return c.status != api.Active || c.end >= i.sent }

// records reports whether the event at a position is the given change, and a reply shows its claim then or later.
func (l *eventLog) records(position int, action api.Action, reply shown) bool {
	e := l.entries[position]
	showsReply := func(p int) bool { return p >= position && l.entries[p].claim.shown == reply }
	return e.action == action && e.claim.id == reply.id && slices.ContainsFunc(l.positions[reply.id], showsReply)
}

// lease asks for a claim with a ttl, and perhaps a wait.
type lease struct {
	spec
	answer
	reply shown
}

func (c lease) outcome() string {
	if c.reply.status == api.Pending {
		return "lease pending"
	}
	return c.outcomeOf("lease")
}

func (c lease) madeEvent(l *eventLog, position int) bool {
	e := l.entries[position]
	if e.action != api.ActionCreated || e.claim.spec != c.spec {
		return false
	}
	// If the first reply was lost and the claim has ended before the retry, the retry gets a conflict.
	return api.Code(c.answer) == api.Conflict || l.records(position, api.ActionCreated, c.reply)
}

func (c lease) sawState(l *eventLog, position int, _ interval) bool {
	isRefusal := api.Code(c.answer) == api.Busy || api.Code(c.answer) == api.OverQuota
	return isRefusal && c.wait == 0 && l.entries[position].after.mayRefuse(c.spec, api.Code(c.answer))
}

type renew struct {
	id  string
	ttl time.Duration
	answer
	reply shown
}

func (c renew) outcome() string { return c.outcomeOf("renew") }

func (c renew) madeEvent(l *eventLog, position int) bool {
	before, _ := l.claimAt(c.id, position-1)
	e := l.entries[position]
	return l.records(position, api.ActionRenewed, c.reply) && e.claim.end == max(before.end, e.at.add(c.ttl))
}

func (c renew) sawState(l *eventLog, position int, _ interval) bool {
	current, exists := l.claimAt(c.id, position)
	switch api.Code(c.answer) {
	case "": // A renewal that would not extend the lease makes no event.
		lastsLongEnough := current.status == api.Active && current.end >= l.entries[position].at.add(c.ttl)
		return exists && current.shown == c.reply && lastsLongEnough
	case api.NotFound:
		return !exists
	case api.Conflict:
		return exists && (current.status != api.Active || current.preemptedAt != 0)
	default:
		return exists && current.status == api.Active && l.entries[position].after.keepsAnythingFrom(current.spec)
	}
}

// withdraw releases a lease, a waiter or the record of an expired claim.
type withdraw struct {
	id string
	answer
}

func (c withdraw) outcome() string { return c.outcomeOf("withdraw") }

func (c withdraw) madeEvent(l *eventLog, position int) bool {
	e := l.entries[position]
	return c.answer == "" && e.action == api.ActionDeleted && e.claim.id == c.id
}

func (c withdraw) sawState(l *eventLog, position int, _ interval) bool {
	_, exists := l.claimAt(c.id, position)
	return api.Code(c.answer) == api.NotFound && !exists
}

// get reads one claim.
type get struct {
	id string
	answer
	reply shown
}

func (c get) outcome() string {
	switch {
	case c.answer != "":
		return c.outcomeOf("get")
	case c.reply.preemptedAt != 0:
		return "get preempted"
	default:
		return "get " + string(c.reply.status)
	}
}

func (get) madeEvent(*eventLog, int) bool { return false }

func (c get) sawState(l *eventLog, position int, during interval) bool {
	current, exists := l.claimAt(c.id, position)
	if api.Code(c.answer) == api.NotFound {
		return !exists || (current.status == api.Pending && during.mayShowEnded(current))
	}
	showsItAsItIs := c.reply == current.shown && during.mayShowAsItIs(current)
	showsItEnded := c.reply == current.expired() && during.mayShowEnded(current)
	return exists && (showsItAsItIs || showsItEnded)
}

// listLive reads every lease and every waiter.
type listLive struct {
	answer
	reply []shown
}

func (c listLive) outcome() string             { return c.outcomeOf("list live") }
func (listLive) madeEvent(*eventLog, int) bool { return false }

func (c listLive) sawState(l *eventLog, position int, during interval) bool {
	f := l.entries[position].after
	listed := 0
	for _, live := range slices.Concat(f.leases, f.waiters) {
		if slices.Contains(c.reply, live.shown) && during.mayShowAsItIs(live) {
			listed++
		} else if !during.mayShowEnded(live) {
			return false
		}
	}
	return c.answer == "" && listed == len(c.reply)
}

// endOfLog is the last call of a history. It finds any event that no call has made.
type endOfLog struct{}

func (endOfLog) outcome() string               { return "end of log" }
func (endOfLog) madeEvent(*eventLog, int) bool { return false }

func (endOfLog) sawState(l *eventLog, position int, _ interval) bool {
	return position == len(l.entries)-1
}

// timeCall makes a call, and notes its times.
func timeCall(makeCall func() queueCall) call {
	sent := time.Now()
	c := makeCall()
	return timedCall{c, interval{instantOf(sent), instantOf(time.Now())}}
}

// nextQueueCall makes one call. A worker has at most two claims of its own, which keeps the queue short enough
// for most waiters to be served. It reads and renews the claims of others too.
func (w *worker) nextQueueCall(ctx context.Context) queueCall {
	kind := w.choices.IntN(12)
	recent, found := w.someClaim(w.choices.Int())
	switch {
	case w.unpolled != "":
		waiter := w.unpolled
		w.unpolled = ""
		return w.get(ctx, waiter)
	case kind < 6 && len(w.own) >= 2:
		oldest := w.own[0]
		w.own = w.own[1:]
		w.forget(oldest)
		if kind == 0 { // The claim is left to run out.
			return w.get(ctx, oldest.id)
		}
		return w.withdraw(ctx, oldest.id)
	case kind < 6 || !found:
		return w.lease(ctx, w.drawSpec())
	case kind < 8:
		return w.renew(ctx, recent.id, w.drawLength())
	case kind < 11:
		return w.get(ctx, recent.id)
	default:
		return w.listLive(ctx)
	}
}

// drawLength is about as long as a worker keeps a claim, so that some claims run out and others are released.
func (w *worker) drawLength() time.Duration {
	return time.Duration(1+w.choices.IntN(8)) * 25 * time.Millisecond
}

func (w *worker) drawSpec() spec {
	s := spec{
		name:        fmt.Sprintf("c%x", w.choices.Uint64()),
		project:     []string{"vision", "speech"}[w.choices.IntN(2)],
		count:       []int{1, 1, 2, 2, 4}[w.choices.IntN(5)],
		ttl:         w.drawLength(),
		priority:    w.choices.IntN(3) - 1,
		preemptible: w.choices.IntN(3) > 0,
	}
	if w.choices.IntN(2) == 0 {
		s.wait = w.drawLength()
	}
	return s
}

func (w *worker) lease(ctx context.Context, s spec) queueCall {
	wanted := reservation(holder{project: s.project}, s.count)
	wanted.Name = &s.name
	wanted.TTL = new(s.ttl.String())
	wanted.Wait = new(s.wait.String())
	wanted.Detached = s.wait > 0
	wanted.Labels = map[string]string{waitLabel: s.wait.String()}
	wanted.Priority = new(int64(s.priority))
	wanted.Preemptible = &s.preemptible

	c := lease{spec: s}
	c.answer = w.ask(ctx, func() error {
		created, err := client.Create(ctx, w.client, wanted)
		c.reply = shownOf(created)
		return err
	}, api.Conflict)
	if c.answer == "" {
		own := holder{c.reply.id, s.project}
		w.own = append(w.own, own)
		w.remember(own)
	}
	if c.reply.status == api.Pending {
		w.unpolled = c.reply.id
	}
	return c
}

func (w *worker) renew(ctx context.Context, id string, ttl time.Duration) queueCall {
	c := renew{id: id, ttl: ttl}
	c.answer = w.ask(ctx, func() error {
		renewed, err := client.Renew[api.Reservation](ctx, w.client, id, new(ttl.String()))
		c.reply = shownOf(renewed)
		return err
	}, api.Conflict)
	return c
}

func (w *worker) withdraw(ctx context.Context, id string) queueCall {
	result := w.ask(ctx, func() error { return client.Delete[api.Reservation](ctx, w.client, id) })
	return withdraw{id: id, answer: result}
}

func (w *worker) get(ctx context.Context, id string) queueCall {
	c := get{id: id}
	c.answer = w.ask(ctx, func() error {
		read, err := client.Get[api.Reservation](ctx, w.client, id)
		c.reply = shownOf(read)
		return err
	})
	return c
}

func (w *worker) listLive(ctx context.Context) listLive {
	var live []api.Reservation
	c := listLive{answer: w.ask(ctx, func() (err error) {
		live, err = client.List[api.Reservation](ctx, w.client, api.Query{Live: true})
		return err
	})}
	for _, claim := range live {
		c.reply = append(c.reply, shownOf(claim))
	}
	return c
}
