package queue_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func idsIn(q queue.Queue) []string {
	var ids []string
	for w := range q.All() {
		ids = append(ids, w.ID)
	}
	return ids
}

func TestACopyOfAQueueIsIndependentAndInOrderOfPriorityAndTicket(t *testing.T) {
	l := coretest.NewLab(t)
	waiter := func(id string, ticket int64, priority int) queue.Waiter {
		w := l.NewWaiter(id, h100(1), 1)
		w.Ticket, w.Demand.Lease.Priority = ticket, priority
		return w
	}
	var two queue.Queue
	two.Add(waiter("d", 4, 0), waiter("b", 2, 0))
	for want, change := range map[string]func(*queue.Queue){
		"a b d": func(q *queue.Queue) { q.Add(waiter("a", 1, 0)) },
		"b c d": func(q *queue.Queue) { q.Add(waiter("c", 3, 0)) },
		"e b d": func(q *queue.Queue) { q.Add(waiter("e", 5, 1)) },
		"d":     func(q *queue.Queue) { q.Remove("b", 0, 2) },
		"b d":   func(q *queue.Queue) { q.Remove("missing", 0, 2) },
	} {
		changed := two
		change(&changed)
		coretest.WantSame(t, idsIn(changed), strings.Fields(want))
		coretest.WantSame(t, idsIn(two), []string{"b", "d"})
	}
}

// halfHeld has four of eight cards held for two hours, and a waiter for all eight.
func halfHeld(t *testing.T) (*coretest.Lab, queue.Waiter) {
	l := coretest.NewLab(t, coretest.H100Server("a", 8))
	l.Book("holder", h100(4), hours(0, 2))
	waiter := l.AddWaiter("large", h100(8), 1)
	l.ServeAll(noon)
	return l, waiter
}

func TestRequestYieldsOnlyToLowerTickets(t *testing.T) {
	l, waiter := halfHeld(t)
	r := l.RequestFor(h100(1), hours(0, 3))
	for ticket, want := range map[int64]bool{0: false, waiter.Ticket: true, waiter.Ticket + 1: false} {
		coretest.WantSame(t, l.At(noon).Place(r, ticket, queue.Quick).Holds != nil, want)
	}
}

func TestReasonHasFactsButNoAdviceToWait(t *testing.T) {
	l, _ := halfHeld(t)
	l.AddWaiter("alike", h100(8), 1)
	l.ServeAll(noon)
	reasons := reasonsOf(l.At(noon))
	coretest.WantSame(t, reasons[0].Facts.FitsFrom, hour(2))
	coretest.WantSame(t, reasons[1].Facts.FitsFrom, hour(3))
	for _, reason := range reasons {
		if reason.Hints != nil || strings.Contains(reason.Detail, "Ask for") || len(reason.Facts.Blockers) != 1 {
			t.Errorf("got %#v", reason)
		}
	}
}

func TestViewGivesTheSameAnswersBesideReads(t *testing.T) {
	l, _ := halfHeld(t)
	for cards := 2; cards <= 7; cards++ {
		l.AddWaiter(fmt.Sprint(cards), h100(cards), 3)
	}
	l.ServeAll(noon)
	r := l.RequestFor(h100(1), hours(0, 3))
	want := l.At(noon).Place(r, 0, queue.Full).Refusal
	wantReasons := reasonsOf(l.At(noon))
	view := l.At(noon)
	var readers sync.WaitGroup
	for _, effort := range []queue.Effort{queue.Quick, queue.Full, queue.Quick, queue.Full} {
		readers.Go(func() {
			coretest.WantSame(t, view.Place(r, 0, effort).Refusal, want)
			coretest.WantSame(t, reasonsOf(view), wantReasons)
		})
	}
	readers.Wait()
}
