package scheduler_test

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
)

// enqueue adds a waiter that gives up at 22:00, with a ttl in hours, or 0 for none.
func (l *lab) enqueue(id, text string, ttl int) scheduler.Waiter {
	o := l.order(text)
	l.granted++
	w := scheduler.Waiter{
		ID: id, Name: id, Kind: api.KindReservation, Project: o.Project, Group: o.Group, Ticket: int64(l.granted), Demand: o.Demand,
		TTL: time.Duration(ttl) * time.Hour, GivesUpAt: hour(10),
	}
	l.Enqueue(w)
	return w
}

// serve grants every waiter that can be, as the service does.
func (l *lab) serve(now time.Time) (served []string) {
	l.t.Helper()
	for id, o, holds := l.Serve(now); holds != nil; id, o, holds = l.Serve(now) {
		if err := l.Verify(o, holds); err != nil {
			l.t.Fatalf("%s: %v", id, err)
		}
		l.Dequeue(id)
		o.Waiter = ""
		l.record(id, o, holds)
		served = append(served, id)
	}
	return served
}

func TestAShieldAdmitsOnlyWhatCannotDelayItsWaiter(t *testing.T) {
	l := newLab(t, server("a", cards("H100", 8)))
	l.book("holder", gpu("H100:4"), hours(0, 2))
	early, _ := l.place("new", l.orderFor(gpu("H100:1"), hours(0, 3)))
	l.enqueue("large", gpu("H100:8"), 1)

	l.isBusy("new", gpu("H100:1"), hours(0, 3), `"large" (expected to start at 2027-01-05T14:00:00Z)`, "fits from 2027-01-05T23:00:00Z")
	l.isBusy("new", gpu("H100:1"), hours(10, 11), "in the queue")
	l.isBusy("holder", gpu("H100:4"), hours(0, 3), `"large"`)
	wantError(t, l.Clone().Verify(l.orderFor(gpu("H100:1"), hours(0, 3)), early), api.Conflict, "queue")
	l.book("ends in time", gpu("H100:1"), hours(0, 2))
	l.book("starts after", gpu("H100:8"), hours(11, 12))
	l.book("needs no card", portion("'cpu': 8"), hours(0, 0))
	wantLayout(t, l.book("holder", gpu("H100:5"), hours(0, 2)), "a:0,1,2,3,5")
	wantSame(t, l.serve(hour(2)), []string{"large"})
}

func TestAWaiterShieldsTheInstanceNearestToFreeAndNoOther(t *testing.T) {
	l := newLab(t, server("a", cards("H100", 8)), server("b", cards("H100", 8)))
	l.book("on a", gpu("H100:6"), hours(0, 0))
	l.book("on b", gpu("H100:3"), hours(0, 0))
	l.enqueue("large", gpu("H100:8"), 0)
	l.isBusy("on b", gpu("H100:4"), hours(0, 0), `"large"`)
	wantLayout(t, l.book("on b", gpu("H100:2"), hours(0, 0)), "b:0,1")
	l.isBusy("new", gpu("H100:3"), hours(0, 1), `"large"`)
	wantLayout(t, l.book("small", gpu("H100:1"), hours(0, 0)), "a:6")
	l.enqueue("second", gpu("H100:8"), 0)
	l.isBusy("new", gpu("H100:1"), hours(0, 0), `"second"`)
}

func TestAWaiterThatIsInfeasibleOverQuotaOrPastItsWaitShieldsNothing(t *testing.T) {
	l := newLab(t, server("a", cards("H100", 8)))
	l.book("holder", gpu("H100:1"), hours(0, 0))
	l.setQuota("{'devices': {'H100': 4}}")
	l.enqueue("infeasible", group("PACK", h100(8), h100(8)), 0)
	l.enqueue("over quota", gpu("H100:8"), 0)
	l.enqueue("orphan", "{'resource_group': 'gone', 'requests': [{'resources': {'gpu': 1}}]}", 0)
	late := l.enqueue("late", gpu("H100:8"), 0)
	late.Project, late.GivesUpAt = "other", noon
	l.Enqueue(late)
	l.book("new", gpu("H100:1"), hours(0, 0))
	var codes []api.Code
	for _, reason := range reasonsOf(l.Fleet, noon) {
		codes = append(codes, reason.Code)
	}
	wantSame(t, codes, []api.Code{api.Infeasible, api.OverQuota, api.Infeasible, api.Busy})
}

func reasonsOf(f *scheduler.Fleet, now time.Time) (reasons []*scheduler.Refusal) {
	for _, s := range f.Standings() {
		reasons = append(reasons, f.Reason(s, now, scheduler.Viewer{}))
	}
	return reasons
}

func TestPositionCountsWaitersForTheSameHardware(t *testing.T) {
	l := newLab(t, server("a", cards("H100", 1)), server("b", cards("T4", 1)))
	l.book("holder", group("PACK", h100(1), "{'GPU/T4/count': 1}"), hours(0, 0))
	for i, text := range []string{gpu("H100:1"), gpu("H100:1"), gpu("T4:1"), portion("'gpu': 1"), gpu("T4:1")} {
		l.enqueue(fmt.Sprint(i), text, 0)
	}
	for i, want := range []int{1, 2, 1, 4, 3} {
		alone, _ := l.Standing(fmt.Sprint(i))
		wantSame(t, []int{alone.Position, l.Standings()[i].Position}, []int{want, want})
	}
}

// Whatever comes after it, the first waiter is served by the start that it was told.
func TestNothingLaterDelaysTheFirstWaiter(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s := &timeline{scene: newScene(t, themes...)}
		s.SetQuota(api.DefaultProject, demand.NoQuota())
		offer := func(id string, w scheduler.Window) {
			o := s.order(s.spec(2).String())
			if old, held := s.orders[id]; held && s.oneIn(2) {
				o.Demand = old.Demand
			}
			o.Now, o.During = hour(s.now), w
			if holds, refusal := s.place(id, o); refusal == nil {
				s.Log(id, w, layout(holds))
				s.record(id, o, holds)
			}
		}
		for i := range 6 {
			offer(fmt.Sprint("c", i), hours(0, pick(t, 1, 2, 3)))
		}
		s.enqueue("first", s.spec(2).String(), pick(t, 0, 1, 2))
		standing, _ := s.Standing("first")
		reason := s.Reason(standing, noon, scheduler.Viewer{})
		if reason == nil || !fitsFrom.MatchString(reason.Detail) {
			return
		}
		for promised := fitsFrom.FindStringSubmatch(reason.Detail)[1]; s.holds["first"] == nil; s.serve(hour(s.now)) {
			if hour(s.now).Format(time.RFC3339) == promised {
				t.Fatalf("it still waits at %s", promised)
			}
			s.enqueue(fmt.Sprint("later", s.now), s.spec(2).String(), pick(t, 0, 1, 2))
			s.serve(hour(s.now))
			offer(fmt.Sprint("new", s.now), s.window())
			if id := fmt.Sprint("c", pick(t, 0, 1, 2)); s.orders[id].During.End.After(hour(s.now)) {
				offer(id, hours(0, s.now+pick(t, 1, 2, 4)))
			}
			if !reflect.DeepEqual(reasonsOf(s.Fleet, hour(s.now)), reasonsOf(s.Clone(), hour(s.now))) {
				t.Fatalf("a clone sees another queue")
			}
			s.expectNoOvercommit("")
			s.now++
		}
	})
}

func TestAWaiterAtTheSearchLimitHoldsUpNobodyAndIsServedOnceItFits(t *testing.T) {
	t.Parallel()
	l, gang := oddCores(t)
	l.put(server("small", "'cpu': 0", cards("T4", 1)))
	l.enqueue("hard", gang, 0)
	l.enqueue("easy", gpu("T4:1"), 0)
	wantSame(t, l.serve(noon), []string{"easy"})
	l.put(server("roomy", "'cpu': 1024"))
	wantSame(t, l.serve(hour(1)), []string{"hard"})
}
