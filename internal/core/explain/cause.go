package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const (
	// maxCompared bounds the attribute values among which a near miss is looked for.
	maxCompared = 1000
	// maxListed is how many models, or items of a request, a sentence lists.
	maxListed = 2 * ledger.MaxNamed
)

// selectorCause says why no node meets the condition on an attribute, or returns "" if it cannot tell.
func (a analysis) selectorCause(selector demand.Selector, attribute string) string {
	if problems := a.explainer.Ledger.CheckSelector(selector); len(problems) > 0 {
		return problems[0].Detail
	}
	values := map[string]bool{}
	for _, s := range a.problem.Nodes {
		if value, set := s.Node.Instance.Attributes[attribute]; set && len(values) < maxCompared {
			values[value] = true
		}
	}
	wanted := selector.Attributes[attribute]
	if values[wanted] {
		return "Some have that value, but not the rest of the selector."
	}
	if ledger.HintToUseWhere(attribute, wanted) != nil {
		return "" // The nearest value to "!r2" is the very one that was not wanted.
	}
	return spell.DidYouMean(wanted, slices.Sorted(maps.Keys(values)))
}

// modelCause says which models there are, when no node has the one that is needed.
func (a analysis) modelCause(need *solve.Need) string {
	if slices.ContainsFunc(a.cardKinds(), need.SuitsModel) {
		return fmt.Sprintf("All the %ss that have %s were ruled out for the other reasons.", a.noun(), cardsNoun(need))
	}
	model := need.Device.Model
	if model.MinMemory > 0 {
		return a.memoryCause(need)
	}
	classes := need.Device.Classes
	var models []string
	for _, kind := range a.cardKinds() {
		if model.Name != "" && model.Matches(kind.Model) && !slices.Contains(classes, kind.Class) {
			return fmt.Sprintf("%s is declared with the class %s, and this asks for %s.",
				kind.Model, kind.Class, spell.Or(classes))
		}
		models = append(models, kind.Model)
	}
	models = slices.Compact(models)
	if len(models) == 0 {
		return "None has any device."
	}
	if model.Names != nil {
		return "There are " + spell.AndMore(models, maxListed) + "."
	}
	others := slices.DeleteFunc(slices.Clone(models), func(name string) bool { return name == model.Name })
	return "There are " + spell.AndMore(models, maxListed) + "." + spell.DidYouMean(model.Name+model.Pattern, others)
}

// modeCause says how the cards of the right model are divided.
func (a analysis) modeCause(need *solve.Need) string {
	if a.inGroup() {
		return "A group holds whole cards and fractions, so MIG partitions, shares and TPUs cannot be carved from it."
	}
	var modes []string
	for _, kind := range a.cardKinds() {
		if need.SuitsModel(kind) {
			modes = append(modes, describeMode(kind))
		}
	}
	return fmt.Sprintf("The %s serve %s. "+
		"The inventory decides that, with the mig, shares, partition and slice of each device.",
		cardsNoun(need), spell.And(slices.Compact(modes)))
}

// missingAmountCause says why no node has any of an amount.
func (a analysis) missingAmountCause(kind amountKind) string {
	isBundle := a.explainer.Request.Demand.Parts[0].Key.Request == ""
	switch {
	case a.inGroup() && kind.resource == resourceDisk:
		return "Bundles hold no disk. Ask for it in a reservation outside the group."
	case a.inGroup():
		return "Whole cores are exclusive, and a bundle has such cores only if its CPU is a multiple of 1000."
	case isBundle:
		return "A bundle takes 300 millicores and 128 MiB unless it says otherwise, " +
			"so its instance must declare cpu and memory."
	default:
		return "An instance has only the cpu, memory and disk that it declares."
	}
}

func (a analysis) missingAmountHints(kind amountKind) []api.Hint {
	if a.inGroup() && kind.resource == resourceCPU {
		return []api.Hint{{ID: api.HintShareCores}}
	}
	return nil
}

// cardKinds lists the kinds of card on the nodes, by model.
func (a analysis) cardKinds() []ledger.CardKind {
	handles := map[unique.Handle[ledger.CardKind]]bool{}
	for _, s := range a.problem.Nodes {
		for _, bank := range s.Node.Banks {
			handles[bank.Kind] = true
		}
	}
	var kinds []ledger.CardKind
	for handle := range handles {
		kinds = append(kinds, handle.Value())
	}
	slices.SortFunc(kinds, func(x, y ledger.CardKind) int {
		return cmp.Or(
			cmp.Compare(x.Model, y.Model),
			cmp.Compare(describeMode(x), describeMode(y)),
			cmp.Compare(x.Class, y.Class),
		)
	})
	return kinds
}
