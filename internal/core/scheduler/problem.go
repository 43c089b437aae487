package scheduler

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/arrange"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/explain"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/models"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
)

const (
	// keepSteps is the budget for all the tries at moving only some parts in an edit. It was
	// chosen by hand, at about a quarter of the full search that follows if they all fail.
	keepSteps = 8_000_000
	// stepsToBuildPart is the cost, for each part, of grouping parts into shapes.
	stepsToBuildPart = 4 * solve.StepsToAssign
)

// solver is a way to solve a problem: bestFit, firstFit or decideOnly.
type solver func(models.Problem) solve.Result

// bestFit finds holds to grant. The problem's nodes must be the scheduler's scope, seen through its view.
func (s *Scheduler) bestFit(p models.Problem) solve.Result {
	if s.canSample() {
		p.Base.Sampler = s.sampler()
	}
	return p.Solve(solve.BestFit)
}

// firstFit finds any holds.
func firstFit(p models.Problem) solve.Result { return p.Solve(solve.FirstFit) }

// decideOnly finds an outcome, and no holds.
func decideOnly(p models.Problem) solve.Result { return solve.Result{Outcome: p.Decide()} }

// solveEdit places the request, and leaves as many parts where they are as it can. For a
// new claim the plan is empty.
func (s *Scheduler) solveEdit(sc scenario, plan editPlan, steps int64, solver solver) solve.Result {
	var result solve.Result
	s.steps.Within(min(steps, keepSteps), func() {
		for staying := range plan.setsToKeep(s.request.Demand, sc.nodes) {
			kept := slices.Concat(plan.pinned, staying)
			if s.steps.Spend(len(kept)*solve.StepsToVisit) && s.obeysRules(sc.nodes, kept) {
				result = s.solveAround(sc, kept, solver)
			}
			if result.Outcome == solve.Fits || s.steps.Exhausted() {
				return
			}
		}
	})
	if result.Outcome != solve.Fits {
		s.steps.Within(steps, func() { result = s.solveAround(sc, plan.pinned, solver) })
	}
	return result
}

// solveAround places the parts that are not kept, and returns them together with those that are.
func (s *Scheduler) solveAround(sc scenario, kept []solve.PlacedPart, solver solver) solve.Result {
	problem, affordable := s.newProblem(sc, kept)
	if !affordable || len(s.view.conflictingHolds(sc.nodes, solve.HoldsOf(kept))) > 0 {
		return s.steps.Failure()
	}
	result := solver(problem)
	if result.Outcome == solve.Fits {
		result.Parts = append(result.Parts, kept...)
	}
	return result
}

// newProblem states the problem of placing the parts that are not kept. It reports
// whether the quota allows the kept ones.
func (s *Scheduler) newProblem(sc scenario, kept []solve.PlacedPart) (models.Problem, bool) {
	d := s.request.Demand
	base := solve.Problem{
		Shapes:   solve.ShapesOf(d, positionsExcept(len(d.Parts), kept)),
		Nodes:    sc.nodes.With(solve.HoldsOf(kept)),
		Strategy: d.Strategy,
		Quota:    sc.quota,
		Scorer:   s.scorer,
		Steps:    s.steps,
	}
	base.Arranger = arrange.New(&d, base.Shapes, s.nodesUnderTopology(sc.nodes, kept))
	problem := models.Problem{Base: base, Rule: models.NewRule(d)}
	s.steps.Spend(len(d.Parts) * stepsToBuildPart)
	for _, part := range kept {
		if !problem.Keep(part) {
			return problem, false
		}
	}
	return problem, true
}

func positionsExcept(parts int, kept []solve.PlacedPart) []int {
	isKept := make([]bool, parts)
	for _, p := range kept {
		isKept[p.Position] = true
	}
	var positions []int
	for i := range parts {
		if !isKept[i] {
			positions = append(positions, i)
		}
	}
	return positions
}

// probe tells whether the request fits in a scenario, if it follows a plan.
func (s *Scheduler) probe(sc scenario, plan editPlan, steps int64) solve.Outcome {
	if !s.steps.Spend(len(sc.nodes)) || plan.displaced != nil {
		return solve.Impossible
	}
	return s.solveEdit(sc, plan, steps, decideOnly).Outcome
}

// fitsAsNew reports whether the request is known to fit in a scenario, if no part has to stay where it is.
func (s *Scheduler) fitsAsNew(sc scenario) bool {
	return !s.steps.Exhausted() && s.probe(sc, editPlan{}, explain.ProbeSteps) == solve.Fits
}

// anyPlacement finds some holds for the request as a new claim, or returns nil.
func (s *Scheduler) anyPlacement(sc scenario) []api.Hold {
	return solve.HoldsOf(s.solveEdit(sc, editPlan{}, explain.ProbeSteps, firstFit).Parts)
}
