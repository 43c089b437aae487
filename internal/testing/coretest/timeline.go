package coretest

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// horizon is an hour by which every lease of a timeline has ended.
const horizon = 20

// Timeline is a scene with a clock, whose claims start and end on the hour. Nothing releases those that have ended.
type Timeline struct {
	*Scene
	Now int
}

// Window draws a window that starts now or soon.
func (s *Timeline) Window() ledger.Window {
	start := s.Now + Pick(s.T, 0, 0, 1, 2, 3)
	return Hours(start, Pick(s.T, start+1, start+1, start+2, start+3, 0))
}

func (s *Timeline) heldAt(at int, but, group string) (held []api.Hold) {
	for _, id := range slices.Sorted(maps.Keys(s.Holds)) {
		if o := s.Requests[id]; id != but && o.Group == group && covers(o.During, at) {
			held = append(held, s.Holds[id]...)
		}
	}
	return held
}

func covers(w ledger.Window, at int) bool {
	return !w.Start.After(Hour(at)) && (w.End.IsZero() || w.End.After(Hour(at)))
}

// oracleDuring sees each hour of a window, and every core that is pinned in any.
func (s *Timeline) oracleDuring(w ledger.Window, but, group string) Oracle {
	o := Oracle{instances: s.Instances, group: s.Holds[group], quota: s.quota}
	var cores []api.Hold
	for at := s.Now; at <= horizon; at++ {
		held := s.heldAt(at, but, group)
		isSame := func(other []api.Hold) bool { return reflect.DeepEqual(held, other) }
		if !covers(w, at) || slices.ContainsFunc(o.spentAt, isSame) {
			continue
		}
		o.spentAt = append(o.spentAt, held)
		for _, h := range held {
			for _, core := range h.Cores {
				isCore := func(c api.Hold) bool { return c.Instance == h.Instance && c.Cores[0] == core }
				if !slices.ContainsFunc(cores, isCore) {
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

// ExpectNoOvercommit checks every hour from now on, in the fleet or inside a group.
func (s *Timeline) ExpectNoOvercommit(group string) {
	for at := s.Now; at <= horizon; at++ {
		held := s.heldAt(at, "", group)
		oracle := Oracle{instances: s.Instances, group: s.Holds[group]}
		if pinsTwice(held) || !oracle.RoomFor(held) {
			s.Fatalf("hour %d is overcommitted: %+v", at, held)
		}
	}
}

// offerAgainstOracle grants a new claim if it fits, and checks the answer and any later start against brute force.
func (s *Timeline) offerAgainstOracle(id, text string) {
	r := s.Request(text)
	r.Now = Hour(s.Now)
	r.During = s.Window()
	holds, refusal := s.Try(id, r)
	s.Log(id, text, r.During, Layout(holds))
	oracle := s.oracleDuring(r.During, id, r.Group)
	var want api.Code
	if !oracle.decide(r.Demand, nil).fits {
		want = oracle.codeOfRefusal(r.Demand)
	}
	if CodeOf(holds, refusal) != want {
		s.Fatalf("got %+v; the oracle says %q", refusal, want)
	}
	switch want {
	case "":
		s.Record(id, r, holds)
	case api.Busy:
		start := s.earliestStart(r)
		inDetail := strings.Contains(refusal.Detail, "fits from "+start.Format(time.RFC3339)+".")
		if !refusal.Facts.FitsFrom.Equal(start) || inDetail == start.IsZero() {
			s.Fatalf("it fits from %s, but the refusal is %#v", start, refusal)
		}
	}
}

// earliestStart is the first later hour at which the oracle can place a request, or zero if there is none.
func (s *Timeline) earliestStart(r ledger.Request) time.Time {
	for w := r.During; w.Start.Before(Hour(horizon - 4)); {
		w.Start = w.Start.Add(time.Hour)
		if !w.End.IsZero() {
			w.End = w.End.Add(time.Hour)
		}
		if s.oracleDuring(w, "", r.Group).decide(r.Demand, nil).fits {
			return w.Start
		}
	}
	return time.Time{}
}

func (s *Timeline) renewAgainstOracle(id string) {
	r, held := s.Requests[id]
	if !held || !r.During.End.After(Hour(s.Now)) {
		return
	}
	added := ledger.Window{Start: r.During.End, End: r.During.End.Add(2 * time.Hour)}
	r.Now = Hour(s.Now)
	r.During.End = added.End
	r.MayMove = false
	oracle := s.oracleDuring(added, id, r.Group)
	pinnedByOthers := oracle.heldAt[len(oracle.heldAt)-1]
	fits := oracle.decide(r.Demand, ByPart(r.Demand, s.Holds[id])).fits &&
		!pinsTwice(slices.Concat(pinnedByOthers, s.Holds[id]))

	s.Log("renew", id)
	holds, refusal := s.Try(id, r)
	if fits != (refusal == nil) || fits && !reflect.DeepEqual(holds, s.Holds[id]) {
		s.Fatalf("got %s, %+v; the oracle says %t", Layout(holds), refusal, fits)
	}
	r.Replaces = id
	r.Before = r.Demand
	if verified := s.Verify(r, s.Holds[id]) == nil; verified != fits {
		s.Fatalf("Verify disagrees with the oracle's %t", fits)
	}
	if fits {
		s.Record(id, r, holds)
	}
}

// change gives a claim other parts or another start, if that fits.
func (s *Timeline) change(id, text string) {
	r, held := s.Requests[id]
	if !held || !r.During.End.After(Hour(s.Now)) {
		return
	}
	r.Now = Hour(s.Now)
	r.MayMove = s.OneIn(2)
	if r.MayMove {
		r.During = s.Window()
	} else {
		r.Demand = s.Request(text).Demand
	}
	if holds, refusal := s.Try(id, r); refusal == nil {
		s.Log("change", id, r.During, text, Layout(holds))
		s.Record(id, r, holds)
	}
}

// RunClaims offers seven claims, with random ticks, renewals, edits and releases between
// them, and checks each step against the oracle.
func (s *Timeline) RunClaims(group string, claim func() string) {
	for i := range 7 {
		s.offerAgainstOracle(fmt.Sprint("c", i), claim())
		earlier := fmt.Sprint("c", Pick(s.T, 0, i/2, i))
		switch Pick(s.T, "", "tick", "renew", "change", "release") {
		case "tick":
			s.Now++
		case "renew":
			s.renewAgainstOracle(earlier)
		case "change":
			s.change(earlier, claim())
		case "release":
			s.Drop(earlier)
		}
		s.ExpectNoOvercommit(group)
	}
}
