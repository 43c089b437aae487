package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/models"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// modelChoice is a need of a shape whose model the scheduler chooses, with a case for each model that it may get.
type modelChoice struct {
	shape *solve.Shape
	need  *solve.Need
	cases []models.Case
}

// choiceToBlame finds the choice whose models a refusal should go through, and reports whether there is one. That is
// the first whose parts fit on no model even by themselves. Failing that, it is one that settles all the others.
func (a analysis) choiceToBlame() (modelChoice, bool) {
	p := a.problem
	var choices []modelChoice
	var blamed *modelChoice
	p.Steps.Within(ProbeSteps, func() {
		for _, sh := range p.Shapes {
			position := a.modelRule.OpenNeed(sh)
			if position < 0 || blamed != nil || (choices != nil && p.Steps.Exhausted()) {
				continue
			}
			choice := modelChoice{sh, sh.Needs[position], a.withModelRule(*p).OnEachModel(sh, position)}
			choices = append(choices, choice)
			if !slices.ContainsFunc(choice.cases, fitsByItself) && !p.Steps.Exhausted() {
				blamed = &choice
			}
		}
	})
	switch {
	case blamed != nil:
		return *blamed, a.getsAsFarAsModels(blamed.shape)
	case len(choices) == 1 || (len(choices) > 1 && a.explainer.Request.Demand.SameModel):
		unfit := a.shapeThatDoesNotFit()
		isAnotherToBlame := len(p.Shapes) > 1 && unfit != nil && a.modelRule.OpenNeed(unfit) < 0
		return choices[0], !isAnotherToBlame
	default:
		return modelChoice{}, false
	}
}

func fitsByItself(c models.Case) bool {
	alone := c.Problem
	alone.Shapes = []*solve.Shape{c.Shape}
	return alone.Quota.CouldCover(alone.Shapes) && alone.MostParts(c.Shape) >= c.Shape.Count()
}

// getsAsFarAsModels reports whether any node that a shape's selector and the claim's rules allow has cards for it.
// If none does, there is nothing to say about each model.
func (a analysis) getsAsFarAsModels(sh *solve.Shape) bool {
	steps := a.selectorSteps(sh)
	return slices.ContainsFunc(a.problem.Nodes, func(s *ledger.NodeState) bool {
		lacksModel := func(need *solve.Need) bool {
			hasModel := func(b ledger.Bank) bool { return need.SuitsModel(b.Kind.Value()) }
			return !slices.ContainsFunc(s.Node.Banks, hasModel)
		}
		rejects := func(step filterStep) bool { return step.rejects(s) }
		return !slices.ContainsFunc(sh.Needs, lacksModel) && !slices.ContainsFunc(steps, rejects)
	})
}

// explainModels says, for each model that a choice may get, why the parts do not fit on it.
func (a analysis) explainModels(choice modelChoice) Refusal {
	if len(choice.cases) == 0 && !a.modelRule.FixedByKept(choice.shape, choice.need) {
		return a.explainShape(choice.shape)
	}
	r := Refusal{Findings: []string{describeNeeds(choice.shape), a.describeRule(choice)}}
	var titles []string
	for _, c := range choice.cases[:min(len(choice.cases), api.MaxDeviceNames)] {
		onModel := a.explainCase(c)
		titles = append(titles, onModel.Title)
		r.Findings = append(r.Findings, caseName(c)+": "+strings.Join(onModel.Findings, " "))
		r.Facts.Shortfall = append(r.Facts.Shortfall, onModel.Facts.Shortfall...)
		r.Facts.Blockers = withNew(r.Facts.Blockers, onModel.Facts.Blockers)
		r.Hints = withNew(r.Hints, onModel.Hints)
	}
	if more := len(choice.cases) - api.MaxDeviceNames; more > 0 {
		r.Findings = append(r.Findings, "It does not fit on "+spell.Count(more, "more model")+" either.")
	}
	r.Facts.Blockers = firstBlockers(r.Facts.Blockers, nil)
	r.Title = "No model fits"
	titles = slices.Compact(titles)
	if len(titles) == 1 {
		r.Title = titles[0]
	}
	return r
}

// withNew appends to a list the items that it does not have yet.
func withNew[T comparable](list, items []T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// describeRule says which parts must share the model of a choice.
func (a analysis) describeRule(choice modelChoice) string {
	rule := "All its parts get one model"
	if a.explainer.Request.Demand.SameModel {
		rule = "Under same_model, all the parts that name no single model get the same one"
	}
	switch {
	case !a.modelRule.FixedByKept(choice.shape, choice.need):
		if choice.shape.Count() == 1 && !a.explainer.Request.Demand.SameModel {
			return "It does not fit on any of those models."
		}
		return rule + ", and they do not fit on any."
	case len(choice.cases) == 0:
		return rule + ". The parts that stay have a model that this one cannot use."
	default:
		return rule + ", which is that of the parts that stay."
	}
}

// explainCase is a short refusal for one model. It describes only the held node that comes closest.
func (a analysis) explainCase(c models.Case) Refusal {
	a.problem = &c.Problem
	a.modelRule = models.Rule{}
	a.isBrief = true
	if !a.getsAsFarAsModels(c.Shape) {
		finding := "No " + a.noun() + " has this model."
		if slices.ContainsFunc(a.cardKinds(), c.Need.SuitsModel) || a.explainer.Unmatched > 0 {
			finding = "No " + a.noun() + " that the claim may use has this model."
		}
		facts := api.Facts{Shortfall: []api.Shortfall{deviceShortfall(c.Need, nil)(nil)}}
		return Refusal{Title: titleNoDevice, Findings: []string{finding}, Facts: facts}
	}
	if r, isOver := explainCaseOverQuota(c); isOver {
		return r
	}
	r := a.explainParts()
	r.Findings = slices.DeleteFunc(r.Findings, func(finding string) bool { return finding == describeNeeds(c.Shape) })
	for i := range r.Facts.Shortfall {
		if shortfall := &r.Facts.Shortfall[i]; shortfall.Model == "" {
			shortfall.Model = c.Need.Device.TotalsKey()
		}
	}
	return r
}

// explainCaseOverQuota is for a model of which the quota leaves less than the claim needs.
// It reports whether that is so.
func explainCaseOverQuota(c models.Case) (Refusal, bool) {
	resource := ledger.DeviceResource(c.Need.Device.Classes[0], c.Need.Device.Model.Name)
	var needed int64
	for _, sh := range c.Problem.Shapes {
		for _, need := range sh.Needs {
			if need.Device.Model.Name == c.Need.Device.Model.Name {
				needed += int64(sh.Count()) * max(need.LeastCards(), 1)
			}
		}
	}
	left := c.Problem.Quota.LeftOf(resource)
	if left == demand.Unbounded || needed <= left {
		return Refusal{}, false
	}
	finding := fmt.Sprintf("The project's quota leaves %s, and this needs %s.",
		formatResource(resource, left), formatResource(resource, needed))
	if c.Need.Device.Kind == demand.Share {
		finding = "The project's quota leaves none of it."
	}
	facts := api.Facts{Shortfall: []api.Shortfall{quotaShortfall(resource, needed, left)}}
	return Refusal{Title: "Over quota", Findings: []string{finding}, Facts: facts}, true
}

// caseName is the model of a case as a request would name it, with its memory if that decides.
func caseName(c models.Case) string {
	device := c.Need.Device
	switch {
	case device.Kind == demand.Share:
		return device.TotalsKey()
	case device.Model.MaxMemory > 0:
		return fmt.Sprintf("%s (%s)", device.Model.Name, spell.Bytes(device.Model.MaxMemory))
	default:
		return device.Model.Name
	}
}

// WithOtherModels adds to a refusal over quota, which gives the numbers for one model, why no other model serves.
// The problem has the nodes with nothing held, and the quota.
func (e Explainer) WithOtherModels(r Refusal, p models.Problem) Refusal {
	a := e.newAnalysis(p, ifVacant)
	choice, found := a.choiceToBlame()
	if !found {
		return r
	}
	isOverOtherQuota := slices.ContainsFunc(r.Facts.Shortfall, func(s api.Shortfall) bool { return s.Model == "" })
	for _, c := range choice.cases[:min(len(choice.cases), api.MaxDeviceNames)] {
		isThisModel := func(s api.Shortfall) bool { return s.Model == c.Need.Device.Model.Name }
		if !isOverOtherQuota && !slices.ContainsFunc(r.Facts.Shortfall, isThisModel) {
			r.Findings = append(r.Findings, caseName(c)+": "+strings.Join(a.explainCase(c).Findings, " "))
		}
	}
	return r
}

// memoryCause says how much memory the cards of a need's class have, when none has enough.
func (a analysis) memoryCause(need *solve.Need) string {
	kinds := slices.DeleteFunc(a.cardKinds(), func(kind ledger.CardKind) bool {
		return !slices.Contains(need.Device.Classes, kind.Class)
	})
	slices.SortStableFunc(kinds, func(x, y ledger.CardKind) int { return cmp.Compare(y.Memory, x.Memory) })
	var sizes []string
	for _, kind := range kinds {
		if kind.Memory == 0 {
			sizes = append(sizes, kind.Model+" (its device declares no memory)")
		} else {
			sizes = append(sizes, fmt.Sprintf("%s (%s)", kind.Model, spell.Bytes(kind.Memory)))
		}
	}
	if sizes == nil {
		return fmt.Sprintf("None has a device of the class %s. To ask for another, set the device's class.",
			need.Device.Classes[0])
	}
	return fmt.Sprintf("Of the class %s there are %s.",
		need.Device.Classes[0], spell.AndMore(slices.Compact(sizes), maxListed))
}

// describeOneModelEach is a finding for parts that do not fit together, if some of them must share a model.
func (a analysis) describeOneModelEach() string {
	isOpen := func(sh *solve.Shape) bool { return a.modelRule.OpenNeed(sh) >= 0 }
	if !slices.ContainsFunc(a.problem.Shapes, isOpen) {
		return ""
	}
	return "Each request by names or min_memory gets one model for all its parts, and no combination of models fits."
}
