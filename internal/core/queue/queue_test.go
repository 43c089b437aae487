package queue_test

import (
	"fmt"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestMain(m *testing.M) { coretest.Main(m) }

var (
	noon  = coretest.Noon
	hour  = coretest.Hour
	hours = coretest.Hours
)

// h100 spells a reservation of so many H100 cards.
func h100(cards int) string { return coretest.GPU(fmt.Sprint("H100:", cards)) }

func TestBackfillAdmitsOnlyWhatCannotDelayItsWaiter(t *testing.T) {
	l := coretest.NewLab(t, coretest.H100Server("a", 8))
	l.Book("holder", h100(4), hours(0, 2))
	beforeWaiter := l.At(noon).Place(l.RequestFor(h100(1), hours(0, 3)), 0, queue.Quick)
	coretest.WantLayout(t, beforeWaiter.Holds, "a:4")
	l.AddWaiter("large", h100(8), 1)
	l.ServeAll(noon)

	l.IsBusy("new", h100(1), hours(0, 3),
		`"large" (expected to start at 2027-01-05T14:00:00Z)`, "fits from 2027-01-05T15:00:00Z")
	l.IsBusy("new", h100(1), hours(2, 3), "in the queue")
	l.IsBusy("holder", h100(4), hours(0, 3), `"large"`)
	l.Book("ends in time", h100(1), hours(0, 2))
	l.Book("starts after", h100(8), hours(3, 4))
	l.Book("needs no card", coretest.Portion("'cpu': 8"), hours(0, 0))
	coretest.WantLayout(t, l.Book("holder", h100(5), hours(0, 2)), "a:0,1,2,3,5")
	coretest.WantSame(t, l.ServeAll(hour(2)), []string{"large"})
}

func TestAWaiterKeepsTheInstanceNearestToFreeAndNoOther(t *testing.T) {
	l := coretest.NewLab(t, coretest.H100Server("a", 8), coretest.H100Server("b", 8))
	l.Book("on a", h100(6), hours(0, 0))
	l.Book("on b", h100(3), hours(0, 0))
	l.AddWaiter("large", h100(8), 0)
	l.ServeAll(noon)
	l.IsBusy("on b", h100(4), hours(0, 0), `"large"`)
	coretest.WantLayout(t, l.Book("on b", h100(2), hours(0, 0)), "b:0,1")
	l.IsBusy("new", h100(3), hours(0, 1), `"large"`)
	coretest.WantLayout(t, l.Book("small", h100(1), hours(0, 0)), "a:6")
	l.AddWaiter("second", h100(8), 0)
	l.ServeAll(noon)
	l.IsBusy("new", h100(1), hours(0, 0), `"second"`)
}

func TestAWaiterThatIsInfeasibleOverQuotaOrPastItsWaitKeepsNothing(t *testing.T) {
	l := coretest.NewLab(t, coretest.H100Server("a", 8))
	l.Book("holder", h100(1), hours(0, 0))
	l.Limit("{'devices': {'H100': 4}}")
	l.AddWaiter("infeasible", coretest.H100s("PACK", 8, 8), 0)
	l.AddWaiter("over quota", h100(8), 0)
	l.AddWaiter("orphan", "{'resource_group': 'gone', 'requests': [{'resources': {'gpu': 1}}]}", 0)
	late := l.NewWaiter("late", h100(8), 0)
	late.Project = "other"
	late.GivesUpAt = noon
	l.Queue.Add(late)
	l.ServeAll(noon)
	l.Book("new", h100(1), hours(0, 0))
	var codes []api.Code
	for _, reason := range reasonsOf(l.At(noon)) {
		codes = append(codes, reason.Code)
	}
	coretest.WantSame(t, codes, []api.Code{api.Infeasible, api.OverQuota, api.Infeasible, api.Busy})
}

func reasonsOf(v *queue.View) []*api.Error {
	var reasons []*api.Error
	for _, s := range v.Standings() {
		reasons = append(reasons, v.Reason(s, ledger.Viewer{}).At(s.AssuredStart))
	}
	return reasons
}

func TestPositionCountsWaitersForTheSameHardware(t *testing.T) {
	l := coretest.NewLab(t, coretest.H100Server("a", 1), coretest.Server("b", coretest.Cards("T4", 1)))
	l.Book("holder", coretest.Group("PACK", coretest.H100(1), "{'GPU/T4/count': 1}"), hours(0, 0))
	t4 := coretest.GPU("T4:1")
	for i, text := range []string{h100(1), h100(1), t4, coretest.Portion("'gpu': 1"), t4} {
		l.AddWaiter(fmt.Sprint(i), text, 0)
	}
	wantPositions := func(positions ...int) {
		t.Helper()
		view := l.At(noon)
		for i, want := range positions {
			alone, _ := view.Standing(fmt.Sprint(i))
			coretest.WantSame(t, []int{alone.Position, view.Standings()[i].Position}, []int{want, want})
		}
	}
	wantPositions(1, 2, 1, 4, 3)

	// What each waiter could use is cached across views, and must follow the inventory.
	l.Put(coretest.Server("c", "'devices': [{'model': 'H100'}, {'model': 'T4'}]"))
	wantPositions(1, 2, 3, 4, 5)
}

// Whatever comes after it, the first waiter is served by the start that it was told.
func TestNothingLaterDelaysTheFirstWaiter(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s := &coretest.Timeline{Scene: coretest.NewScene(t, coretest.Themes...)}
		s.SetQuota(api.DefaultProject, demand.NoQuota(), demand.NoQuota())
		for i := range 6 {
			offer(s, fmt.Sprint("c", i), hours(0, coretest.Pick(t, 1, 2, 3)))
		}
		first := s.DrawSpec(2).String()
		ttl := coretest.Pick(t, 0, 1, 2)
		s.Log("first waiter", first, ttl)
		s.AddWaiter("first", first, ttl)
		if s.ServeAll(noon) != nil {
			return
		}
		reason := reasonsOf(s.At(noon))[0]
		if reason.Facts.FitsFrom.IsZero() {
			return
		}
		for s.Holds["first"] == nil {
			now := hour(s.Now)
			if !now.Before(reason.Facts.FitsFrom) {
				t.Fatalf("it still waits at %s", reason.Facts.FitsFrom)
			}
			s.AddWaiter(fmt.Sprint("later", s.Now), s.DrawSpec(2).String(), coretest.Pick(t, 0, 1, 2))
			s.ServeAll(now)
			offer(s, fmt.Sprint("new", s.Now), s.Window())
			if id := fmt.Sprint("c", coretest.Pick(t, 0, 1, 2)); s.Requests[id].During.End.After(now) {
				offer(s, id, hours(0, s.Now+coretest.Pick(t, 1, 2, 4)))
			}
			s.ServeAll(now)
			if !reflect.DeepEqual(reasonsOf(s.At(now)), reasonsOf(s.Fork().At(now))) {
				t.Fatalf("a clone sees another queue")
			}
			s.ExpectNoOvercommit("")
			s.Now++
			s.ServeAll(hour(s.Now))
		}
	})
}

// offer grants a random claim if it fits. If the id is taken, it is an edit, which may keep the demand.
func offer(s *coretest.Timeline, id string, w ledger.Window) {
	r := s.Request(s.DrawSpec(2).String())
	if old, held := s.Requests[id]; held && s.OneIn(2) {
		r.Demand = old.Demand
	}
	r.Now = hour(s.Now)
	r.During = w
	if holds, refusal := s.Try(id, r); refusal == nil {
		s.Log(id, w, coretest.Layout(holds))
		s.Record(id, r, holds)
	}
}

func TestAWaiterAtTheSearchLimitHoldsUpNobodyAndIsServedOnceItFits(t *testing.T) {
	t.Parallel()
	l, gang := coretest.OddCores(t)
	l.Put(coretest.Server("small", "'cpu': 0", coretest.Cards("T4", 1)))
	l.AddWaiter("hard", gang, 0)
	l.AddWaiter("easy", coretest.GPU("T4:1"), 0)
	coretest.WantSame(t, l.ServeAll(noon), []string{"easy"})
	l.Put(coretest.Server("roomy", "'cpu': 1024"))
	coretest.WantSame(t, l.ServeAll(hour(1)), []string{"hard"})
}
