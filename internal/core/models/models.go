// Package models chooses the models of card for the requests that fall back, by names or min_memory, and for a claim
// with same_model. It only narrows a problem: package solve gets needs that name their models, and finds the holds.
//
// A [Rule] says which parts must share a model. The needs that share one are a choice (choices.go), and the models that
// could serve them are its options (options.go). The search finds the first combination of options that fits
// (search.go), and rules out most of the others by totals (supply.go).
package models

import "github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"

// Problem is a problem of package solve whose models are still to be chosen.
type Problem struct {
	// Base lets each need take any model that it accepts. Solving it directly ignores the rule.
	Base solve.Problem
	Rule Rule
}

// Keep records a part that stays where it is. It reports whether the rule and the quota allow it.
func (p *Problem) Keep(part solve.PlacedPart) bool {
	return p.Rule.Keep(p.Base.Nodes, part) && p.Base.Keep(part)
}

// Solve finds holds for every part, on the first models on which they fit.
func (p Problem) Solve(objective solve.Objective) solve.Result {
	if !p.choosesModels() {
		return p.Base.Solve(objective)
	}
	return p.chooseModels(func(chosen solve.Problem) solve.Result { return chosen.Solve(objective) })
}

// Decide tells whether the parts fit on any models.
func (p Problem) Decide() solve.Outcome {
	if !p.choosesModels() {
		return p.Base.Decide()
	}
	decide := func(chosen solve.Problem) solve.Result { return solve.Result{Outcome: chosen.Decide()} }
	return p.chooseModels(decide).Outcome
}
