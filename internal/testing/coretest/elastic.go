package coretest

import (
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// MostCounts is the counts that an elastic demand should get, or nil if its least parts do not fit. It tries each
// count of each request from the largest down, and so does not assume that fewer parts are easier to place.
func (o Oracle) MostCounts(d demand.Demand) demand.Counts {
	if !o.fitsOnAnyModels(d.AtLeast()) {
		return nil
	}
	counts := d.Counts()
	for _, e := range d.Elastic {
		counts[e.Request] = e.Most
		for counts[e.Request] > e.Least && !o.fitsOnAnyModels(d.AtCounts(counts)) {
			counts[e.Request] -= e.Step
		}
	}
	return counts
}

func (o Oracle) fitsOnAnyModels(d demand.Demand) bool {
	return slices.ContainsFunc(o.eachChoiceOfModels(d), func(f filledIn) bool { return o.decide(f.Demand, nil).fits })
}

// AgreesOnChoices is [Scene.Agrees] for a claim that leaves its size, its models and its domains open. It must get
// the most parts, then the first models, and then the fewest domains. It returns the number of parts that it gets.
func (s *Scene) AgreesOnChoices(text string) int {
	s.Log("request", text)
	r := s.Request(text)
	o := s.OracleFor("new", r.Group)
	counts := o.MostCounts(r.Demand)
	holds, refusal := s.Try("new", r)
	if refusal != nil {
		if want := o.codeOfRefusalOnAnyModel(r.Demand); counts != nil || refusal.Code != want {
			s.Fatalf("refused with %+v; the oracle has %v, else %s", refusal, counts, want)
		}
		return 0
	}
	d := r.Demand.AsHeld(holds)
	if !maps.Equal(d.Counts(), counts) {
		s.Fatalf("got %v on %s, want %v", d.Counts(), Layout(holds), counts)
	}

	ways := ByPart(d, holds)
	first := o.firstModelsThatFit(d, nil)
	at := slices.IndexFunc(first, func(f filledIn) bool { return o.areWaysOf(f.Demand, ways) })
	if at < 0 {
		s.Fatalf("placed on %s, which is on none of the oracle's %d first choices", Layout(holds), len(first))
	}
	want, got := o.decide(first[at].Demand, nil), o.decide(first[at].Demand, ways)
	if !got.fits || !slices.Equal(got.rank, want.rank) {
		s.Fatalf("placed on %s with the rank %v; the oracle says %+v", Layout(holds), got.rank, want)
	}
	levels := len(d.Topology)
	for _, equal := range first {
		if other := o.decide(equal.Demand, nil); slices.Compare(other.rank[:levels], got.rank[:levels]) < 0 {
			s.Fatalf("placed on %s with the rank %v; another model has %v", Layout(holds), got.rank, other.rank)
		}
	}
	return len(d.Parts)
}
