package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/explain"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
)

// NextStart is the next time at which a booking that was refused is worth asking for again.
type NextStart struct {
	// At is the first later start at which the booking fits. If it fits at none, At is the last time at which
	// anything in its way ends, so that a refusal from then names only what never ends. It is zero if nothing ends.
	At time.Time
	// Skipped is set if the steps ran out, so that some start before At has not been ruled out.
	Skipped bool
}

// NextStart looks at the later starts of a new booking that are multiples of a resolution. Unlike
// [Scheduler.FitsFrom], it tries them in order for as long as its steps last, and says so if they did not.
// It counts as clean the nodes that will be so by the start of the request's own window.
func (s *Scheduler) NextStart(resolution time.Duration) NextStart {
	nodes := s.UsableNodes().Map(s.request.AtStart)
	starts := s.endTimes(nodes, s.view.span.Start, ledger.Never, resolution.Microseconds())
	if len(starts) == 0 {
		return NextStart{}
	}
	last := starts[len(starts)-1]
	first, _ := slices.BinarySearch(starts, s.firstWithEnoughNodes(nodes))
	starts = starts[first:]

	outcome := solve.Impossible
	s.steps.Within(solve.SearchSteps, func() {
		for len(starts) > 0 {
			outcome = s.outcomeFrom(nodes, starts[0])
			if outcome != solve.Impossible {
				return
			}
			starts = starts[1:]
		}
	})
	switch outcome {
	case solve.Fits:
		return NextStart{At: time.UnixMicro(starts[0])}
	case solve.Impossible:
		return NextStart{At: time.UnixMicro(last)}
	}

	start := last
	s.steps.Within(solve.SearchSteps, func() {
		if fitting, found := s.firstThatFits(nodes, starts); found {
			start = fitting
		}
	})
	return NextStart{At: time.UnixMicro(start), Skipped: true}
}

// outcomeFrom tells whether a new claim fits on some nodes from a start.
func (s *Scheduler) outcomeFrom(nodes ledger.Scope, start int64) solve.Outcome {
	outcome := solve.Impossible
	if sc, possible := s.scenarioFrom(nodes, start); possible {
		outcome = s.probe(sc, editPlan{}, explain.ProbeSteps)
	}
	if outcome == solve.Impossible {
		return s.steps.Failure().Outcome
	}
	return outcome
}

// firstWithEnoughNodes is a time before which the request cannot start, or [ledger.Never]. From the first time at
// which a node has room for one of the largest parts, it is taken to have room for as many as when it is vacant.
func (s *Scheduler) firstWithEnoughNodes(nodes ledger.Scope) int64 {
	type offer struct{ from, parts int64 }
	largest := &s.footprintsOfParts()[0]
	offers := make([]offer, len(nodes))
	for i, state := range nodes {
		vacant := state.RoomBeside(nil)
		offers[i] = offer{
			from:  s.view.timelineOf(state).FirstStart(&largest.Each, s.view.span, ledger.Never),
			parts: vacant.Times(&largest.Each),
		}
	}
	slices.SortFunc(offers, func(a, b offer) int { return cmp.Compare(a.from, b.from) })

	var parts int64
	for _, o := range offers {
		parts += o.parts
		if parts >= largest.Count {
			return o.from
		}
	}
	return ledger.Never
}
