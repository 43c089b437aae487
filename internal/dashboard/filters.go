package dashboard

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// filters is the form that narrows a page.
type filters struct {
	form
	Search  search
	Choices []choice
	// Clear is empty if nothing is narrowed.
	Clear string
}

type search struct {
	parameter
	Label, Hint string
}

type choice struct {
	parameter
	Label   string
	Options []string
}

func (v *visit) filters(key, label, hint string, choices ...choice) filters {
	rest := v.at.without(filterKeys...).without(pageKey, cursorKey)
	f := filters{form: formOf(rest), Search: search{parameter{key, v.at.get(key)}, label, hint}, Choices: choices}
	if v.at.isFiltered() {
		f.Clear = rest.String()
	}
	return f
}

// choice offers what is chosen too, so that the form always says what narrows the page.
func (v *visit) choice(key, label string, options []string) choice {
	chosen := v.at.get(key)
	if chosen != "" && !slices.Contains(options, chosen) {
		options = append([]string{chosen}, options...)
	}
	return choice{parameter{key, chosen}, label, options}
}

// narrowed is the instances that the visitor has asked for, and the form that asks.
func (v *visit) narrowed() (scheduler.Survey, filters) {
	criteria := scheduler.Criteria{
		Text: v.at.get(textKey), Type: v.at.get(typeKey), Model: v.at.get(modelKey), Project: v.at.get(projectKey), Status: api.InstanceStatus(v.at.get(statusKey)),
	}
	return v.fleet.Where(criteria).SortedBy(spell.CompareNames), v.filters(textKey, "Search", "Instance, claim or rack=r1",
		v.choice(typeKey, "Type", v.fleet.Types()), v.choice(modelKey, "Model", v.fleet.Models()),
		v.choice(projectKey, "Project", v.projects), v.choice(statusKey, "Status", statuses))
}
