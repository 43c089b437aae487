package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/models"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// ProbeSteps is the budget of each search that only serves to word a refusal or to make an
// estimate. It was chosen by hand, at about an eighth of a full search, since a refusal needs several.
const ProbeSteps = 4_000_000

// analysis works out which requirement of a problem is the one that cannot be met.
type analysis struct {
	explainer Explainer
	problem   *solve.Problem
	// modelRule says which parts of the problem must share a model.
	modelRule models.Rule
	situation situation
	// isBrief is set for one of several models. Only the held node that comes closest is then described.
	isBrief bool
}

func (e Explainer) newAnalysis(p models.Problem, s situation) analysis {
	return analysis{explainer: e, problem: &p.Base, modelRule: p.Rule, situation: s}
}

// withModelRule is a problem whose models are chosen by the claim's rule.
func (a analysis) withModelRule(p solve.Problem) models.Problem {
	return models.Problem{Base: p, Rule: a.modelRule}
}

// situation says what the nodes of a problem stand for. Its text ends a sentence.
type situation string

const (
	asHeld   situation = " now"
	ifVacant situation = " when nothing is held"
)

// explain returns a refusal that still lacks its code and, as a rule, its next step.
func (a analysis) explain() Refusal {
	if len(a.problem.Nodes) == 0 {
		return Refusal{Title: "No instances", Findings: []string{"The fleet has no instances."}}
	}
	r := a.explainParts()
	r.Findings = append(r.Findings, nonEmpty(a.describeBoundSeats())...)
	return r
}

// explainParts finds the parts that are to blame, and explains those.
func (a analysis) explainParts() Refusal {
	if choice, found := a.choiceToBlame(); found {
		return a.explainModels(choice)
	}
	if sh := a.shapeThatDoesNotFit(); sh != nil {
		return a.explainShape(sh)
	}
	if selection, found := a.selectionThatDoesNotFit(); found {
		return a.explainSelection(selection)
	}
	return a.explainCombination()
}

// shapeThatDoesNotFit finds a shape whose parts would not fit even by themselves, or returns nil.
func (a analysis) shapeThatDoesNotFit() *solve.Shape {
	p := a.problem
	if len(p.Shapes) == 1 {
		return p.Shapes[0]
	}
	var found *solve.Shape
	p.Steps.Within(ProbeSteps, func() {
		for _, selection := range p.Selections() {
			alone := p.Only(selection)
			alone.Shapes = p.Shapes // A topology's groups may have parts of several selections.
			for _, sh := range selection.Shapes {
				if alone.MostParts(sh) < sh.Count() && !p.Steps.Exhausted() {
					found = sh
					return
				}
			}
		}
	})
	return found
}

func (a analysis) explainShape(sh *solve.Shape) Refusal {
	if r, found := a.explainIndices(sh); found {
		return r
	}
	filtered := a.filterNodes(sh)
	var r Refusal
	if filtered.passed > 0 {
		r = a.explainTooManyParts(sh)
	} else {
		r = a.explainNoNode(sh, filtered)
	}

	holders, blockers := a.describeHolders(sh, filtered.suitable)
	closed, maintenance := a.describeClosed(sh, filtered.closed)
	r.Findings = slices.Concat(nonEmpty(describeNeeds(sh), a.describeRuledOut(filtered)), r.Findings, closed, holders)
	r.Facts.Blockers = firstBlockers(maintenance, blockers)
	return r
}

// describeNeeds says what the parts of a shape ask for.
func describeNeeds(sh *solve.Shape) string {
	if sh.Count() == 1 {
		return fmt.Sprintf("%s needs %s.", partName(sh), formatShape(sh))
	}
	return fmt.Sprintf("%s needs %s, and the claim has %s like that.",
		partName(sh), formatShape(sh), spell.Count(sh.Count(), "part"))
}

// explainNoNode is for a shape of which not even one part fits. The reason is the
// filter step that stopped the nodes that came closest.
func (a analysis) explainNoNode(sh *solve.Shape, filtered filterResult) Refusal {
	step := filtered.steps[filtered.furthest]
	r := Refusal{Title: step.title, NextStep: step.nextStep, Hints: step.hints}
	var cause string
	if step.cause != nil {
		cause = strings.TrimSpace(step.cause())
	}
	r.Findings = nonEmpty(cause, a.describeScattered(sh, filtered.selected), a.describeLargest(sh, filtered.selected))
	if step.shortfall != nil {
		r.Facts.Shortfall = []api.Shortfall{step.shortfall(filtered.closest)}
	}
	return r
}

// explainTooManyParts is for a shape that fits, but not as often as it is wanted.
func (a analysis) explainTooManyParts(sh *solve.Shape) Refusal {
	most := a.problem.MostParts(sh)
	r := Refusal{Title: "Not enough room for every part"}
	var finding string
	switch {
	case sh.WantsSlice():
		r.Title = "Not enough TPU slices"
		finding = fmt.Sprintf("A slice is granted whole, so every host of it must be declared, match and have room. "+
			"That holds for %s%s.", spell.Count(most, "slice"), a.situation)
	case most < sh.Count():
		finding = fmt.Sprintf("There is room for %s%s%s.", spell.Count(most, "such part"), a.underRules(), a.situation)
	case a.problem.Quota.Bounded():
		finding = fmt.Sprintf("They do not all fit%s within the project's quota.", a.underRules())
	default:
		finding = fmt.Sprintf("Each fits by itself, but they compete for the same cards%s.", a.underRules())
	}
	r.Findings = []string{finding}
	if most < sh.Count() {
		parts := api.Shortfall{Resource: resourceParts, Needed: float64(sh.Count()), Available: float64(most)}
		r.Facts.Shortfall = []api.Shortfall{parts}
	}
	return r
}

// explainCombination is for parts that fit shape by shape, but not together.
func (a analysis) explainCombination() Refusal {
	p := a.problem
	r := Refusal{Title: "Parts do not fit together"}
	r.Findings = nonEmpty(
		fmt.Sprintf("The %s fit one sort at a time, but not together%s.",
			spell.Count(solve.CountParts(p.Shapes), "part"), a.underRules()),
		a.describeOneModelEach(),
		a.describeTotals(),
	)
	if p.Quota.DependsOnPlacement(p.Shapes) {
		r.Findings = append(r.Findings, "The project's quota limits which hardware they may have.")
	}
	largest := p.Shapes[0]
	filtered := a.filterNodes(largest)
	holders, blockers := a.describeHolders(largest, filtered.suitable)
	closed, maintenance := a.describeClosed(largest, filtered.closed)
	r.Findings = slices.Concat(r.Findings, closed, holders)
	r.Facts.Blockers = firstBlockers(maintenance, blockers)
	return r
}

// firstBlockers joins two lists, up to the length that [api.Facts] allows.
func firstBlockers(first, second []api.Holder) []api.Holder {
	all := slices.Concat(first, second)
	return all[:min(len(all), api.MaxBlockers)]
}

// describeTotals compares what all the parts need with what the nodes that can take any of them have free.
func (a analysis) describeTotals() string {
	p := a.problem
	totals := solve.NewTotals(p.Shapes)
	fitter := solve.NewFitter(p.Quota, p.Steps)
	var useful, freeCards int64
	var free ledger.Amounts
	for _, s := range solve.NodesFor(p.Selections(), fitter.TakesAny) {
		useful++
		freeCards += totals.UsableCards(s)
		free.Millis += s.Free.Amounts.Millis
		free.Memory = ledger.Sum(free.Memory, s.Free.Amounts.Memory)
		free.Disk = ledger.Sum(free.Disk, s.Free.Amounts.Disk)
	}
	list := func(cards int64, amounts ledger.Amounts) string {
		var items []string
		if totals.Cards() > 0 {
			items = append(items, ledger.FormatCards(cards, deviceNoun(p.Shapes)))
		}
		return spell.And(append(items, formatAmounts(amounts, totals.Amounts())...))
	}
	needed := list(totals.Cards(), totals.Amounts())
	if needed == "" {
		return ""
	}
	return fmt.Sprintf("They need %s in all. Of %s, %s can take a part, and have %s free between them%s.",
		needed, a.countNodes(), spell.Int(useful), list(freeCards, free), a.situation)
}

func (a analysis) describeRuledOut(filtered filterResult) string {
	var counts []string
	if filtered.unmatched > 0 {
		counts = append(counts, spell.Int(filtered.unmatched)+" by the selector")
	}
	for i, rejected := range filtered.rejected {
		if rejected > 0 {
			counts = append(counts, spell.Int(rejected)+" "+filtered.steps[i].label)
		}
	}
	if counts == nil {
		return ""
	}
	return fmt.Sprintf("Ruled out, of %s: %s.", a.countNodes(), strings.Join(counts, "; "))
}

// underRules names the claim's strict rules, to end a sentence. It is empty if there are none.
func (a analysis) underRules() string {
	p := a.problem
	var rules []string
	if solve.IsStrict(p.Strategy) {
		rules = append(rules, string(p.Strategy))
	}
	rules = append(rules, strictLevels(a.topology())...)
	if rules == nil {
		return ""
	}
	return " under " + spell.And(rules)
}

func (a analysis) inGroup() bool { return a.explainer.Request.Group != "" }

// noun is what users call the places that a part can go.
func (a analysis) noun() string {
	if a.inGroup() {
		return "bundle"
	}
	return "instance"
}

func (a analysis) countNodes() string {
	return spell.Count(len(a.problem.Nodes)+a.explainer.Unmatched, a.noun())
}

func nonEmpty(lines ...string) []string {
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}
