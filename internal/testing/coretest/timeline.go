package coretest

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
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

func (s *Timeline) ExpectNoOvercommit(group string) {
	for at := s.Now; at <= horizon; at++ {
		if held := s.heldAt(at, "", group); pinsTwice(held) || !(Oracle{instances: s.Instances, group: s.Holds[group]}).RoomFor(held) {
			s.Fatalf("hour %d is overcommitted: %+v", at, held)
		}
	}
}

var FitsFrom = regexp.MustCompile(`fits from (\S+)\.`)

// offerAgainstOracle grants a new claim if it fits, and holds the verdict and any later start against brute force.
func (s *Timeline) offerAgainstOracle(id, text string) {
	o := s.Request(text)
	o.Now, o.During = Hour(s.Now), s.Window()
	holds, refusal := s.Try(id, o)
	s.Log(id, text, o.During, Layout(holds))
	want := s.oracleDuring(o.During, id, o.Group)
	if fits := want.decide(o.Demand, nil).fits; fits != (refusal == nil) || !fits && refusal.Code != want.codeOfRefusal(o.Demand) {
		s.Fatalf("got %+v; the oracle says %t, else %s", refusal, fits, want.codeOfRefusal(o.Demand))
	}
	if refusal == nil {
		s.Record(id, o, holds)
	} else if got := append(FitsFrom.FindStringSubmatch(refusal.Detail), "", "")[1]; refusal.Code == api.Busy && got != s.earliestStart(o) {
		s.Fatalf("it fits from %q, but the refusal is %s", s.earliestStart(o), refusal.Detail)
	}
}

func (s *Timeline) earliestStart(o ledger.Request) string {
	for w := o.During; w.Start.Before(Hour(horizon - 4)); {
		if w.Start = w.Start.Add(time.Hour); !w.End.IsZero() {
			w.End = w.End.Add(time.Hour)
		}
		if s.oracleDuring(w, "", o.Group).decide(o.Demand, nil).fits {
			return w.Start.Format(time.RFC3339)
		}
	}
	return ""
}

func (s *Timeline) renewAgainstOracle(id string) {
	o, held := s.Requests[id]
	if !held || !o.During.End.After(Hour(s.Now)) {
		return
	}
	added := ledger.Window{Start: o.During.End, End: o.During.End.Add(2 * time.Hour)}
	o.Now, o.During.End, o.MayMove = Hour(s.Now), added.End, false
	want := s.oracleDuring(added, id, o.Group)
	fits := want.decide(o.Demand, ByPart(o.Demand, s.Holds[id])).fits && !pinsTwice(slices.Concat(want.heldAt[len(want.heldAt)-1], s.Holds[id]))
	holds, refusal := s.Try(id, o)
	if s.Log("renew", id); fits != (refusal == nil) || fits && !reflect.DeepEqual(holds, s.Holds[id]) {
		s.Fatalf("got %s, %+v; the oracle says %t", Layout(holds), refusal, fits)
	}
	if o.Replaces, o.Before = id, o.Demand; fits != (s.Verify(o, s.Holds[id]) == nil) {
		s.Fatalf("Verify disagrees with the oracle's %t", fits)
	}
	if fits {
		s.Record(id, o, holds)
	}
}

// change gives a claim other parts or another start, if that fits.
func (s *Timeline) change(id, text string) {
	o, held := s.Requests[id]
	if !held || !o.During.End.After(Hour(s.Now)) {
		return
	}
	if o.Now, o.MayMove = Hour(s.Now), s.OneIn(2); o.MayMove {
		o.During = s.Window()
	} else {
		o.Demand = s.Request(text).Demand
	}
	if holds, refusal := s.Try(id, o); refusal == nil {
		s.Log("change", id, o.During, text, Layout(holds))
		s.Record(id, o, holds)
	}
}

func (s *Timeline) RunClaims(group string, claim func() string) {
	for i := range 7 {
		s.offerAgainstOracle(fmt.Sprint("c", i), claim())
		switch earlier := fmt.Sprint("c", Pick(s.T, 0, i/2, i)); Pick(s.T, "", "tick", "renew", "change", "release") {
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
