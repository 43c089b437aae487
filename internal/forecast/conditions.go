package forecast

import (
	"context"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// conditionProblems finds the likely mistakes in the where and the prefer of an object's selectors.
func (s *scenario) conditionProblems(object *Object) api.Problems {
	var problems api.Problems
	for _, located := range object.selectors {
		for _, problem := range s.state.Ledger().CheckConditions(located.selector) {
			problem.Field = located.at + problem.Field
			problems = append(problems, problem)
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
