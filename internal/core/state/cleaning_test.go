package state_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

const board = "'requests': [{'selector': {'type': 'board'}}]"

// newLab has boards named b0, b1 and so on, which need cleaning.
func newLab(t *testing.T, boards int, cleaningTime string) *fleet {
	t.Helper()
	f := newFleet(t)
	put[api.ResourceType](f, "board", "'needs_cleaning': true, 'cleaning_time': '"+cleaningTime+"'")
	for i := range boards {
		put[api.ResourceInstance](f, fmt.Sprint("b", i), "'type': 'board'")
	}
	return f
}

func (f *fleet) ready(instance, janitor string) error {
	return f.do(state.MarkReady{ID: instance, Request: api.ReadyRequest{Janitor: janitor}})
}

// clean is for the first board.
func (f *fleet) clean(janitor string, length time.Duration) error {
	return f.do(state.Clean{ID: "b0", Janitor: janitor, By: "lab", Length: length})
}

func TestABoardNeedsCleaningHoweverItsHoldEnded(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*fleet){
		"released": func(f *fleet) { f.must(f.release("first")) },
		"expired":  func(f *fleet) { f.advanceTo(minutes(60)) },
		"moved":    func(f *fleet) { f.must(f.edit("first", board, startsAt(600))) },
		"pre-empted": func(f *fleet) {
			f.ask("urgent", board, priority(1), waits)
			f.advanceTo(minutes(5))
			f.must(f.release("urgent"))
		},
		"repaired": func(f *fleet) {
			put[api.ResourceInstance](f, "spare", "'type': 'board'")
			f.down("b0")
			f.must(f.repair("first"))
			f.up("b0")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newLab(t, 1, "10m")
			f.ask("first", board, ttl("1h"), preemptible)
			end(f)
			f.expect(api.ActionCleaning, "b0")
			coretest.WantError(t, f.try("next", board, ttl("5m")), api.Busy, `"b0" has awaited cleaning for`)
			f.ask("next", board, ttl("5m"), waits)
			f.must(f.ready("b0", ""))
			f.expect(api.ActionGranted, "next")
		})
	}
}

func TestABoardStaysCleanThroughAnEditATakeOverARenameAndACancelledBooking(t *testing.T) {
	t.Parallel()
	f := newLab(t, 1, "10m")
	f.ask("first", board, ttl("1h"))
	f.must(f.edit("first", board, ttl("2h")))
	f.must(f.takeOver("first", "second", board, ttl("2h")))
	f.must(f.rename("b0", "renamed"))
	f.ask("booking", board, startsAt(600))
	f.must(f.release("booking"))
	f.expect(api.ActionCleaning)
}

func TestTheCleaningTimeIsKeptFreeBetweenHolders(t *testing.T) {
	t.Parallel()
	f := newLab(t, 1, "10m")
	f.ask("booked", board, startsAt(60))
	coretest.WantError(t, f.try("before", board, ttl("51m")), api.Busy, "No time for cleaning")
	f.ask("before", board, ttl("50m"))
	coretest.WantError(t, f.renew("before", 55*time.Minute), api.Busy, "cleaning")
	err := f.try("after", board, startsAt(125))
	coretest.WantSame(t, api.ErrorOf(err).Facts.FitsFrom, minutes(130))
	f.ask("waiter", board, ttl("1h"), waits)
	coretest.WantSame(t, f.expectedStarts()["waiter"], minutes(130))
	f.must(f.release("waiter"))

	f.advanceTo(minutes(55))
	coretest.WantSame(t, f.problems("booked"), "")
	f.ask("next week", board, startsAt(10_000))
	f.advanceTo(minutes(60))
	coretest.WantSame(t, f.problems("booked"), "default[0] b0 cleaning")
	f.must(f.renew("booked", 61*time.Minute))
	f.must(f.ready("b0", ""))
	coretest.WantSame(t, f.problems("booked"), "")
}

func TestTheBoardThatHasBeenIdleLongestIsGranted(t *testing.T) {
	t.Parallel()
	f := newLab(t, 3, "0s")
	var got []string
	for i := range 5 {
		name := fmt.Sprint("job", i)
		f.ask(name, board)
		got = append(got, f.lies(name))
		f.advanceTo(minutes(i + 1))
		f.must(f.release(name))
		f.must(f.ready(got[i], ""))
	}
	coretest.WantSame(t, got, []string{"b0", "b1", "b2", "b0", "b1"})
}

func TestAWaiterPreemptsOneBoardAndWaitsForItsCleaning(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ cleaningTime, grace string }{{"0s", "0s"}, {"0s", "2m"}, {"10m", "0s"}, {"10m", "2m"}} {
		f := newLab(t, 3, c.cleaningTime)
		f.project(api.DefaultProject, "'grace': '"+c.grace+"'")
		for _, name := range []string{"x", "y", "z"} {
			f.ask(name, board, preemptible, ttl("8h"))
		}
		f.advanceTo(minutes(1))
		f.ask("urgent", board, priority(1), waits)
		f.advanceTo(minutes(120))
		f.expect(api.ActionPreempted, "z")
		f.down("b2")
		f.advanceTo(minutes(240))
		f.expect(api.ActionPreempted, "z", "y")
		f.must(f.ready("b1", ""))
		f.expect(api.ActionGranted, "urgent")
	}
}

func TestOneJanitorAtATimeHasABoard(t *testing.T) {
	t.Parallel()
	f := newLab(t, 1, "0s")
	coretest.WantError(t, f.clean("early", time.Minute), api.Conflict, "does not await cleaning")
	f.ask("first", board, ttl("1m"))
	f.ask("second", board, startsAt(2), ttl("2m"))
	f.advanceTo(minutes(1))
	f.must(f.clean("killed", time.Minute))
	coretest.WantError(t, f.clean("rival", time.Minute), api.Conflict, "Janitor at work")
	coretest.WantError(t, f.ready("b0", ""), api.Conflict, "Janitor at work")

	f.advanceTo(minutes(2))
	f.must(f.clean("rival", 10*time.Minute))
	coretest.WantError(t, f.ready("b0", "killed"), api.Conflict, "no longer this janitor's")
	f.advanceTo(minutes(5))
	coretest.WantError(t, f.clean("third", time.Minute), api.Conflict, "Janitor at work")
	f.must(f.ready("b0", "rival")) // The second holder has left since it began, so that does not count.
	f.expect(api.ActionReady)

	f.must(f.clean("third", time.Minute))
	f.must(f.do(state.MarkDown{ID: "b0", Request: api.DownRequest{Reason: "no answer", Janitor: "third"}}))
	coretest.WantError(t, f.clean("fourth", time.Minute), api.Conflict, "is down")
	f.up("b0")
	f.must(f.clean("fourth", time.Minute))
	f.must(f.ready("b0", "fourth"))
	f.ask("next", board)
}

func TestABoardIsNotCleanedUnderAHolderThatKeepsAPortionOfIt(t *testing.T) {
	t.Parallel()
	f := newLab(t, 0, "0s")
	put[api.ResourceInstance](f, "b0", "'type': 'board', 'cpu': 4")
	f.ask("job", board)
	f.advanceTo(minutes(1))
	f.must(f.edit("job", "'requests': [{'selector': {'type': 'board'}, 'resources': {'cpu': 1}}]"))
	coretest.WantSame(t, f.problems("job"), "")
	coretest.WantError(t, f.clean("early", time.Minute), api.Conflict, "still has a portion")
	f.must(f.release("job"))
	f.must(f.clean("later", time.Minute))
}
