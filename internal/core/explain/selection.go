package explain

import (
	"fmt"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// selectionThatDoesNotFit looks, among many requests, for some that select the same nodes and do not fit together.
func (a analysis) selectionThatDoesNotFit() (found solve.Selection, ok bool) {
	p := a.problem
	p.Steps.Within(ProbeSteps, func() {
		for _, selection := range p.Selections() {
			if len(selection.Shapes) == 1 || len(selection.Shapes) == len(p.Shapes) {
				continue
			}
			alone := p.Only(selection)
			alone.Arranger = nil // A topology is about all the parts.
			if a.withModelRule(alone).Decide() == solve.Impossible {
				found, ok = selection, true
				return
			}
		}
	})
	return found, ok
}

// explainSelection is explainCombination for only the parts of one selection, whose requests it names.
func (a analysis) explainSelection(selection solve.Selection) Refusal {
	problem := *a.problem
	problem.Shapes = selection.Shapes
	a.problem = &problem

	var names []string
	for _, sh := range selection.Shapes {
		names = append(names, spell.Quote(sh.Part.Key.Request))
	}
	requests := spell.AndMore(names, ledger.MaxNamed)
	competing := fmt.Sprintf("The requests %s compete for the same %ss.", requests, a.noun())
	r := a.explainCombination()
	r.Findings = append([]string{competing}, r.Findings...)
	return r
}
