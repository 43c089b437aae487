package forecast

import (
	"context"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/where"
)

// conditionProblems finds the likely mistakes in the where and the prefer of an object's selectors, and in
// the levels of its topology.
func (s *scenario) conditionProblems(object *Object) api.Problems {
	var problems api.Problems
	for _, located := range object.selectors {
		for _, problem := range s.state.Ledger().CheckConditions(located.selector) {
			problem.Field = located.at + problem.Field
			problems = append(problems, problem)
		}
		problems = append(problems, s.misspeltValues(located.at.Field("where"), located.selector.Where)...)
		problems = append(problems, s.misspeltValues(located.at.Field("prefer"), located.selector.Prefer)...)
	}
	if object.Kind.IsClaim() {
		problems = append(problems, s.levelsOutOfOrder(object.demand().Topology)...)
	}
	return problems
}

// UnnoticedMistakes finds the conditions of a reservation that do not suit the resource types, and would cause no
// refusal: preferences, and those such as "rakc != r2" that an instance with no value meets.
func UnnoticedMistakes(reservation api.Reservation, types []api.ResourceType) api.Problems {
	l := newScenario(api.Fleet{Types: types}).state.Ledger()
	var problems api.Problems
	for _, located := range selectorsOf(reservation) {
		check := func(at api.Path, selector demand.Selector) {
			selector.Type = located.selector.Type
			for _, problem := range l.CheckConditions(selector) {
				problem.Field = at
				problems = append(problems, problem)
			}
		}
		for i, c := range located.selector.Where {
			if !c.TestsName() && c.Operator.Negates() {
				check(located.at.Field("where").Index(i), demand.Selector{Where: []where.Condition{c}})
			}
		}
		for i, c := range located.selector.Prefer {
			if !c.TestsName() {
				check(located.at.Field("prefer").Index(i), demand.Selector{Prefer: []where.Condition{c}})
			}
		}
	}
	return problems
}

// conditionWarnings gives a warning on each condition that is probably a mistake.
func (s *scenario) conditionWarnings(object *Object) []Finding {
	var findings []Finding
	for _, problem := range s.conditionProblems(object) {
		findings = append(findings, Finding{Problem: worded(problem, "")})
	}
	return findings
}

// judgeConditions is conditionWarnings for a change that fits, unless the plan goes on to add what is missing.
func (p *Preview) judgeConditions(ctx context.Context, object *Object) []Finding {
	hasProblems := func() bool { return len(p.scenario.conditionProblems(object)) > 0 }
	if !p.staysTrue(ctx, hasProblems) {
		return nil
	}
	return p.scenario.conditionWarnings(object)
}
