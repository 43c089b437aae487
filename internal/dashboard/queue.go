package dashboard

import (
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
)

// queuePage is the pending claims, in the order in which they came.
type queuePage struct {
	Filters filters
	Waiters []waiterRow
	Pager   pager
}

func (queuePage) template() string { return "queue" }
func (queuePage) title() string    { return "Queue" }

// waiterRow has a position, a project and a time alone if the visitor may not see its claim.
type waiterRow struct {
	Position      int
	Claim         link
	Project       project
	Asks, GivesUp string
	Why           *api.Standing
}

func (v *visit) queue() (content, error) {
	const waitersOnAPage = 100
	lineup, err := v.service.Lineup(v.ctx, v.call)
	if err != nil {
		return nil, err
	}
	text, model, project := strings.ToLower(v.at.get(textKey)), v.at.get(modelKey), v.at.get(projectKey)
	waiters := slices.DeleteFunc(lineup.Waiters, func(w api.Waiter) bool {
		return project != "" && w.Project != project || model != "" && !asksFor(w.Totals, model) || w.ID != text && !strings.Contains(strings.ToLower(w.Name), text)
	})
	p := queuePage{
		Filters: v.filters(textKey, "Search", "Claim", v.choice(modelKey, "Model", v.fleet.Models()), v.choice(projectKey, "Project", v.projects)),
		Pager:   v.pager(len(waiters), waitersOnAPage),
	}
	for _, w := range waiters[p.Pager.from:p.Pager.to] {
		row := waiterRow{Position: w.Position, Claim: v.claimLink(w.Holder), Project: v.project(w.Project), GivesUp: v.clock.withDistance(w.GivesUpAt)}
		if w.ID != "" {
			if err := lineup.Explain(v.ctx, &w); err != nil {
				return nil, err
			}
			row.Asks, row.Why = asked(w.Totals), &w.Standing
		}
		p.Waiters = append(p.Waiters, row)
	}
	return p, nil
}

// asksFor reports whether a claim names a model, in any form, or would take any.
func asksFor(t api.Totals, model string) bool {
	for key := range t.Devices {
		if key == model || key == api.AnyModel || key == model+catalog.SharedSuffix || strings.HasPrefix(key, model+"/") {
			return true
		}
	}
	return false
}
