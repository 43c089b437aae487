package scheduler_test

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
)

var noon = time.Date(2027, time.January, 5, 12, 0, 0, 0, time.UTC)

func hour(n int) time.Time { return noon.Add(time.Duration(n) * time.Hour) }

// hours is a window after noon. An end of 0 is none.
func hours(start, end int) scheduler.Window {
	if end == 0 {
		return scheduler.Window{Start: hour(start)}
	}
	return scheduler.Window{Start: hour(start), End: hour(end)}
}

func (l *lab) orderFor(text string, w scheduler.Window) scheduler.Order {
	o := l.order(text)
	o.Now, o.During = noon, w
	return o
}

func (l *lab) book(id, text string, w scheduler.Window) []api.Hold {
	l.t.Helper()
	o := l.orderFor(text, w)
	holds, refusal := l.place(id, o)
	if refusal != nil {
		l.t.Fatalf("%s: %v", id, refusal.Err())
	}
	l.record(id, o, holds)
	return holds
}

func (l *lab) isBusy(id, text string, w scheduler.Window, phrases ...string) {
	l.t.Helper()
	holds, refusal := l.place(id, l.orderFor(text, w))
	if refusal == nil {
		l.t.Fatalf("granted %s, want %s", layout(holds), api.Busy)
	}
	wantError(l.t, refusal.Err(), api.Busy, phrases...)
}

// horizon is an hour by which every lease of a timeline has ended.
const horizon = 20

// timeline is a scene with a clock, whose claims start and end on the hour. Nothing releases those that have ended.
type timeline struct {
	*scene
	now int
}

func (s *timeline) window() scheduler.Window {
	start := s.now + pick(s.T, 0, 0, 1, 2, 3)
	return hours(start, pick(s.T, start+1, start+1, start+2, start+3, 0))
}

func (s *timeline) heldAt(at int, but, group string) (held []api.Hold) {
	for _, id := range slices.Sorted(maps.Keys(s.holds)) {
		if o := s.orders[id]; id != but && o.Group == group && covers(o.During, at) {
			held = append(held, s.holds[id]...)
		}
	}
	return held
}

func covers(w scheduler.Window, at int) bool {
	return !w.Start.After(hour(at)) && (w.End.IsZero() || w.End.After(hour(at)))
}

// oracleDuring sees each hour of a window, and every core that is pinned in any.
func (s *timeline) oracleDuring(w scheduler.Window, but, group string) oracle {
	o := oracle{instances: s.instances, group: s.holds[group], quota: s.quota}
	var cores []api.Hold
	for at := s.now; at <= horizon; at++ {
		held := s.heldAt(at, but, group)
		if !covers(w, at) || slices.ContainsFunc(o.spentAt, func(other []api.Hold) bool { return reflect.DeepEqual(held, other) }) {
			continue
		}
		o.spentAt = append(o.spentAt, held)
		for _, h := range held {
			for _, core := range h.Cores {
				if !slices.ContainsFunc(cores, func(c api.Hold) bool { return c.Instance == h.Instance && c.Cores[0] == core }) {
					cores = append(cores, api.Hold{Instance: h.Instance, Bundle: h.Bundle, Cores: []int{core}})
				}
			}
		}
	}
	o.heldAt = append(slices.Clip(o.spentAt), cores)
	return o
}

func pinsTwice(holds []api.Hold) bool {
	var pinned []string
	for _, h := range holds {
		for _, core := range h.Cores {
			pinned = append(pinned, fmt.Sprint(h.Instance, core))
		}
	}
	slices.Sort(pinned)
	return len(slices.Compact(slices.Clone(pinned))) < len(pinned)
}

func (s *timeline) expectNoOvercommit(group string) {
	for at := s.now; at <= horizon; at++ {
		if held := s.heldAt(at, "", group); pinsTwice(held) || !(oracle{instances: s.instances, group: s.holds[group]}).roomFor(held) {
			s.Fatalf("hour %d is overcommitted: %+v", at, held)
		}
	}
}

var fitsFrom = regexp.MustCompile(`fits from (\S+)\.`)

// offerAgainstOracle grants a new claim if it fits, and holds the verdict and any later start against brute force.
func (s *timeline) offerAgainstOracle(id, text string) {
	o := s.order(text)
	o.Now, o.During = hour(s.now), s.window()
	holds, refusal := s.place(id, o)
	s.Log(id, text, o.During, layout(holds))
	want := s.oracleDuring(o.During, id, o.Group)
	if fits := want.decide(o.Demand, nil).fits; fits != (refusal == nil) || !fits && refusal.Code != want.codeOfRefusal(o.Demand) {
		s.Fatalf("got %+v; the oracle says %t, else %s", refusal, fits, want.codeOfRefusal(o.Demand))
	}
	if refusal == nil {
		s.record(id, o, holds)
	} else if got := append(fitsFrom.FindStringSubmatch(refusal.Detail), "", "")[1]; refusal.Code == api.Busy && got != s.earliestStart(o) {
		s.Fatalf("it fits from %q, but the refusal is %s", s.earliestStart(o), refusal.Detail)
	}
}

func (s *timeline) earliestStart(o scheduler.Order) string {
	for w := o.During; w.Start.Before(hour(horizon - 4)); {
		if w.Start = w.Start.Add(time.Hour); !w.End.IsZero() {
			w.End = w.End.Add(time.Hour)
		}
		if s.oracleDuring(w, "", o.Group).decide(o.Demand, nil).fits {
			return w.Start.Format(time.RFC3339)
		}
	}
	return ""
}

func (s *timeline) renewAgainstOracle(id string) {
	o, held := s.orders[id]
	if !held || !o.During.End.After(hour(s.now)) {
		return
	}
	added := scheduler.Window{Start: o.During.End, End: o.During.End.Add(2 * time.Hour)}
	o.Now, o.During.End, o.MayMove = hour(s.now), added.End, false
	want := s.oracleDuring(added, id, o.Group)
	fits := want.decide(o.Demand, byPart(o.Demand, s.holds[id])).fits && !pinsTwice(slices.Concat(want.heldAt[len(want.heldAt)-1], s.holds[id]))
	holds, refusal := s.place(id, o)
	if s.Log("renew", id); fits != (refusal == nil) || fits && !reflect.DeepEqual(holds, s.holds[id]) {
		s.Fatalf("got %s, %+v; the oracle says %t", layout(holds), refusal, fits)
	}
	if o.Replaces, o.Before = id, o.Demand; fits != (s.Verify(o, s.holds[id]) == nil) {
		s.Fatalf("Verify disagrees with the oracle's %t", fits)
	}
	if fits {
		s.record(id, o, holds)
	}
}

// change gives a claim other parts or another start, if that fits.
func (s *timeline) change(id, text string) {
	o, held := s.orders[id]
	if !held || !o.During.End.After(hour(s.now)) {
		return
	}
	if o.Now, o.MayMove = hour(s.now), s.oneIn(2); o.MayMove {
		o.During = s.window()
	} else {
		o.Demand = s.order(text).Demand
	}
	if holds, refusal := s.place(id, o); refusal == nil {
		s.Log("change", id, o.During, text, layout(holds))
		s.record(id, o, holds)
	}
}

func (s *timeline) run(group string, claim func() string) {
	for i := range 7 {
		s.offerAgainstOracle(fmt.Sprint("c", i), claim())
		switch earlier := fmt.Sprint("c", pick(s.T, 0, i/2, i)); pick(s.T, "", "tick", "renew", "change", "release") {
		case "tick":
			s.now++
		case "renew":
			s.renewAgainstOracle(earlier)
		case "change":
			s.change(earlier, claim())
		case "release":
			s.release(earlier)
		}
		s.expectNoOvercommit(group)
	}
}

func TestOverTimeAClaimIsPlacedExactlyWhenBruteForceCanAndNoInstantIsOvercommitted(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s := &timeline{scene: newScene(t, themes...)}
		s.run("", func() string { return s.spec(2).String() })
	})
}

func TestOverTimeReservationsInsideAGroupAgreeWithBruteForce(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s := &timeline{scene: newScene(t, themes[0])}
		if s.offer("outer", group("PACK", "{'CPU': 2000, 'Memory': 1024, 'GPU/.+/count': 2}", "{'CPU': 1000, 'Memory': 1024, 'GPU/.+/count': 1}")) {
			s.run("outer", func() string { return s.innerSpec().String() })
		}
	})
}

func TestAMovedBookingKeepsItsHardwareIfItCan(t *testing.T) {
	l := newLab(t, server("a", cards("H100", 2)))
	l.book("first", gpu("H100:1"), hours(1, 2))
	wantLayout(t, l.book("moved", gpu("H100:1"), hours(1, 2)), "a:1")
	l.book("later", gpu("H100:1"), hours(5, 6))
	o := l.orderFor(gpu("H100:1"), hours(3, 4))
	o.MayMove = true
	holds, _ := l.place("moved", o)
	wantLayout(t, holds, "a:1")
	o.During = hours(5, 6)
	holds, _ = l.place("first", o)
	wantLayout(t, holds, "a:1")
}

func TestAnInstanceMayShrinkToThePeakOfItsBookings(t *testing.T) {
	l := newLab(t, server("a"))
	l.book("monday", portion("'memory': '300Gi'"), hours(1, 2))
	l.book("tuesday", portion("'memory': '300Gi'"), hours(2, 3))
	l.put(server("a", "'memory': '300Gi'"))
	wantError(t, l.CheckInstance(l.instance(server("a", "'memory': '299Gi'"))), api.InUse, "below 300Gi", `"tuesday" (booked from 2027-01-05T14:00:00Z`)
	wantError(t, l.CheckRemoveInstance("a"), api.InUse, `"monday" (booked from`)
}

func TestStateAndCapacityShowTheMomentAndListBookings(t *testing.T) {
	l := newLab(t, server("a", cards("H100", 8)))
	l.book("soon", gpu("H100:2"), hours(1, 2))
	wantSame(t, l.State("a", noon, scheduler.Viewer{}).Status, api.Available)
	wantSame(t, l.State("a", noon, scheduler.Viewer{Project: "other"}).Holders, []api.Holder{{Project: "default", StartsAt: hour(1), ExpiresAt: hour(2)}})
	wantSame(t, l.State("a", hour(1), scheduler.Viewer{Project: "other"}).Holders, []api.Holder{{Project: "default", ExpiresAt: hour(2)}})
	for at, want := range []float64{0, 2, 0} {
		wantSame(t, l.Capacity(everything, hour(at)).Models["H100"].Held, want)
	}
}

func TestGapsBetweenBookingsAreUsedFirstInFleetsOfAnySize(t *testing.T) {
	l := newLab(t, server("a", cards("H100", 8)), server("b", cards("H100", 8), inRack("r1")))
	l.book("booked", "{'selector': {"+inRack("r1")+"}, 'bundles': ["+h100(8)+"]}", hours(2, 3))
	wantLayout(t, l.book("short", gpu("H100:1"), hours(0, 1)), "b:0")

	l = newLab(t)
	for i := range 200 {
		l.put(server(fmt.Sprint("node-", i), cards("H100", 8)))
	}
	for i := range 400 {
		l.book(fmt.Sprint(i), gpu("H100:8"), hours(1+i/200, 2+i/200))
	}
	l.book("short", gpu("H100:8"), hours(0, 1))
	l.isBusy("long", gpu("H100:1"), hours(0, 2), "fits from 2027-01-05T15:00:00Z")
}

func TestEachLeaseSeesItsOwnBookingsWhateverWasAskedBefore(t *testing.T) {
	l := newLab(t, server("a", cards("H100", 8)))
	for start := 1; start <= 6; start++ {
		l.book(fmt.Sprint("from-", start), gpu("H100:1"), hours(start, 10))
	}
	for _, length := range []int{3, 6, 2, 5, 3, 7, 4, 6} {
		free := 8 - (length - 1)
		wantSame(t, codeOf(l.Place(l.orderFor(gpu(fmt.Sprint("H100:", free)), hours(0, length)))), "")
		wantSame(t, codeOf(l.Place(l.orderFor(gpu(fmt.Sprint("H100:", free+1)), hours(0, length)))), api.Busy)
	}
}
