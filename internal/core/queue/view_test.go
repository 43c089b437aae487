package queue_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func ids(waiters []queue.Waiter) []string {
	var list []string
	for _, w := range waiters {
		list = append(list, w.ID)
	}
	return list
}

func TestQueueIsAnImmutableValueInTicketOrder(t *testing.T) {
	var empty queue.Queue
	two := empty.With(queue.Waiter{ID: "b", Ticket: 2}).With(queue.Waiter{ID: "d", Ticket: 4})
	for _, c := range []struct {
		queue queue.Queue
		want  []string
	}{
		{two.With(queue.Waiter{ID: "a", Ticket: 1}), []string{"a", "b", "d"}},
		{two.With(queue.Waiter{ID: "c", Ticket: 3}), []string{"b", "c", "d"}},
		{two.With(queue.Waiter{ID: "b", Ticket: 5}), []string{"d", "b"}},
		{two.Without("b"), []string{"d"}},
		{two.Without("missing"), []string{"b", "d"}},
		{two, []string{"b", "d"}},
		{empty, nil},
	} {
		coretest.WantSame(t, ids(slices.Collect(c.queue.All())), c.want)
		coretest.WantSame(t, c.queue.Len(), len(c.want))
	}
}

// halfHeld has four of eight cards held for two hours, and a waiter for all eight.
func halfHeld(t *testing.T) (*coretest.Lab, queue.Waiter) {
	l := coretest.NewLab(t, coretest.H100Server("a", 8))
	l.Book("holder", h100(4), hours(0, 2))
	return l, l.AddWaiter("large", h100(8), 1)
}

func TestRequestYieldsOnlyToLowerTickets(t *testing.T) {
	l, waiter := halfHeld(t)
	r := l.RequestFor(h100(1), hours(0, 3))
	for ticket, want := range map[int64]bool{0: false, waiter.Ticket: true, waiter.Ticket + 1: false} {
		coretest.WantSame(t, l.At(noon).Place(r, ticket, queue.Quick).Holds != nil, want)
	}
}

func TestPlaceAroundRespectsEarlierBackfillForAsLongAsItsWaiterWaits(t *testing.T) {
	l, _ := halfHeld(t)
	l.Put(coretest.H100Server("spare", 1))
	r := l.RequestFor(h100(1), hours(0, 3))
	first := l.At(noon).Place(r, 0, queue.Full)
	coretest.WantLayout(t, first.Holds, "spare:0")

	// The first decision never came near the waiter's hardware, but a later one may.
	l.RemoveInstance("spare")
	refusal := l.At(noon).PlaceAround(r, first.Backfill, queue.Quick).Refusal
	coretest.WantError(t, refusal, api.Busy, "in the queue", `"large"`)

	gaveUp := l.At(hour(10)).PlaceAround(r, first.Backfill, queue.Quick)
	coretest.WantLayout(t, gaveUp.Holds, "a:4")
	left := l.Queue.Without("large").At(l.Ledger, noon).PlaceAround(r, first.Backfill, queue.Quick)
	coretest.WantLayout(t, left.Holds, "a:4")
	unplanned := l.At(noon).PlaceAround(r, queue.Backfill{}, queue.Quick)
	coretest.WantLayout(t, unplanned.Holds, "a:4")

	l.Drop("holder")
	l.Put(coretest.H100Server("a", 1))
	coretest.WantError(t, l.At(noon).PlaceAround(r, first.Backfill, queue.Quick).Refusal, api.Busy, `"large"`)
	l.RemoveInstance("a")
	l.Put(coretest.H100Server("b", 1))
	coretest.WantLayout(t, l.At(noon).PlaceAround(r, first.Backfill, queue.Quick).Holds, "b:0")
}

func TestQuickDecisionCountsThePlanningOfBackfill(t *testing.T) {
	l, gang := coretest.OddCores(t)
	l.AddWaiter("hard", gang, 0)
	r := l.RequestFor(coretest.Portion("'cpu': 1"), hours(0, 1))
	view := l.At(noon)
	coretest.WantSame(t, view.Place(r, 0, queue.Quick).Unfinished, true)

	// The plan that was cut short must not be kept, and the full one is.
	full := view.Place(r, 0, queue.Full)
	coretest.WantLayout(t, full.Holds, "node-00000")
	coretest.WantSame(t, view.Place(r, 0, queue.Quick).Holds, full.Holds)
	coretest.WantSame(t, l.At(noon).PlaceAround(r, full.Backfill, queue.Quick).Holds, full.Holds)
}

func TestQuickTurnListsHardWaitersAndReachesThoseBehindThem(t *testing.T) {
	t.Parallel()
	l, gang := coretest.OddCores(t)
	l.Put(coretest.Server("small", "'cpu': 0", coretest.Cards("T4", 1)))
	l.AddWaiter("hard", gang, 2)
	l.AddWaiter("alike", gang, 2)
	l.AddWaiter("shorter", gang, 1)
	l.AddWaiter("behind the plan", coretest.Portion("'cpu': 1"), 0)
	l.AddWaiter("infeasible", h100(1), 0)
	l.AddWaiter("easy", coretest.GPU("T4:1"), 0)

	view := l.At(noon)
	turn := view.Next(queue.Quick)
	coretest.WantSame(t, ids(turn.Undecided), []string{"hard", "shorter", "behind the plan"})
	if turn.Grant == nil || turn.Grant.Waiter.ID != "easy" {
		t.Fatalf("got the grant %+v", turn.Grant)
	}
	coretest.WantSame(t, ids(view.Try("hard").Undecided), []string{"hard"})
	coretest.WantLayout(t, view.Try("behind the plan").Grant.Holds, "node-00000")
	for _, id := range []string{"infeasible", "missing"} {
		if turn := view.Try(id); turn.Grant != nil || turn.Undecided != nil {
			t.Errorf("%s got %+v", id, turn)
		}
	}
}

func TestReasonHasFactsButNoAdviceToWait(t *testing.T) {
	l, _ := halfHeld(t)
	l.AddWaiter("alike", h100(8), 1)
	reasons := reasonsOf(l.At(noon))
	coretest.WantSame(t, reasons[0].Facts.FitsFrom, hour(2))
	coretest.WantSame(t, reasons[1].Facts.FitsFrom, time.Time{})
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
	r := l.RequestFor(h100(1), hours(0, 3))
	want := l.At(noon).Place(r, 0, queue.Full).Refusal
	wantReasons := reasonsOf(l.At(noon))
	view := l.At(noon)
	var readers sync.WaitGroup
	for _, effort := range []queue.Effort{queue.Quick, queue.Full, queue.Quick, queue.Full} {
		readers.Go(func() {
			coretest.WantSame(t, view.Place(r, 0, effort).Refusal, want)
			coretest.WantSame(t, view.Next(effort).Grant == nil, true)
			coretest.WantSame(t, reasonsOf(view), wantReasons)
		})
	}
	readers.Wait()
}
