package explain

import (
	"fmt"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

func (a analysis) topology() demand.Topology { return a.explainer.Request.Demand.Topology }

// topologySteps test that a node has a value at each level, and lies with the parts that stay.
func (a analysis) topologySteps(selector demand.Selector) []filterStep {
	var steps []filterStep
	for _, level := range a.topology() {
		purpose := " for the topology"
		if level.Rule == demand.Same {
			purpose = " to colocate by"
		}
		declaring := demand.Selector{Type: selector.Type, Attributes: map[string]string{level.Attribute: ""}}
		steps = append(steps, filterStep{
			rejects: func(s *ledger.NodeState) bool { return s.Node.Value(level.Attribute) == "" },
			label:   "without a value of " + spell.Quote(level.Attribute) + purpose,
			title:   titleNoMatch,
			cause:   func() string { return a.selectorCause(declaring, "") },
		})
	}
	if shared := a.topology().Shared(); len(shared) > 0 {
		steps = append(steps, filterStep{
			rejects: func(s *ledger.NodeState) bool { return !a.problem.Arranger.Allows(s.Node) },
			label:   "with another " + spell.Quote(shared[len(shared)-1].Attribute) + " than the parts that stay",
			title:   "No room beside the other parts",
		})
	}
	return steps
}

// strictLevels names the levels of a topology that can be the reason for a refusal.
func strictLevels(topology demand.Topology) []string {
	var names []string
	for _, level := range topology {
		attribute := spell.Quote(level.Attribute)
		switch {
		case level.Rule == demand.Same:
			names = append(names, "colocation by "+attribute)
		case level.Rule == demand.Distinct && level.GroupSize == 1:
			names = append(names, "the rule of a distinct "+attribute+" for each part")
		case level.Rule == demand.Distinct:
			names = append(names, fmt.Sprintf("the rule of a distinct %s for each %d parts",
				attribute, level.GroupSize))
		case level.GroupSize > 1:
			names = append(names, fmt.Sprintf("the rule of one %s for each %d parts", attribute, level.GroupSize))
		}
	}
	return names
}
