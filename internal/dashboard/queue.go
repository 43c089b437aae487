package dashboard

import (
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/claimtext"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// queuePage lists the waiting claims, in the order in which they are considered.
type queuePage struct {
	Filters filters
	// Fair is true if equal priorities are ordered by fair share, and not by arrival.
	Fair    bool
	Waiters []waiterRow
	Pager   pager
}

func (queuePage) template() string { return "queue" }
func (queuePage) title() string    { return "Queue" }

// waiterRow is one waiting claim. If the visitor may not see the claim, only the position, the project and
// the times are set.
type waiterRow struct {
	Position          int
	Claim, Owner      link
	Project           project
	Asks, Priority    string
	Expected, GivesUp string
	Why               *api.Standing
}

func (v *visit) queue() (content, error) {
	const waitersPerPage = 100
	queue, err := v.service.QueueSnapshot(v.ctx, v.call)
	if err != nil {
		return nil, err
	}
	settings, err := v.service.Settings.Current(v.ctx, v.call)
	if err != nil {
		return nil, err
	}
	waiters := slices.DeleteFunc(queue.Waiters, func(w api.Waiter) bool { return !v.matchesFilters(w) })
	page := queuePage{
		Filters: v.filters(
			v.searchBox(textKey, "Search", "Claim, owner or label"),
			v.choice(modelKey, "Model", v.fleet.Models()),
			v.choice(projectKey, "Project", v.projects),
		),
		Fair:  ptr.Deref(settings.QueueOrder, "") == string(demand.Fair),
		Pager: v.pager(len(waiters), waitersPerPage),
	}
	for _, waiter := range waiters[page.Pager.from:page.Pager.to] {
		row := waiterRow{
			Position: waiter.Position,
			Claim:    v.claimLink(waiter.Holder),
			Owner:    v.ownerLink(waiter.Owner),
			Project:  v.project(waiter.Project),
			GivesUp:  v.clock.withDistance(waiter.GivesUpAt),
		}
		if waiter.ID != "" {
			// A reason takes a search, so only the waiters on this page get one.
			if err := queue.Explain(v.ctx, &waiter); err != nil {
				return nil, err
			}
			row.Asks = formatRequest(waiter.Totals)
			if waiter.MaxParts > 0 {
				least := spell.Int(waiter.MinParts) + " of " + spell.Count(waiter.MaxParts, "part")
				row.Asks += ", or as few as " + least
			}
			row.Priority = spell.Int(waiter.Priority)
			row.Why = v.clock.standingInZone(waiter.Standing)
		}
		row.Expected = v.expectedStart(waiter.Standing)
		page.Waiters = append(page.Waiters, row)
	}
	return page, nil
}

func (v *visit) expectedStart(standing api.Standing) string {
	if standing.ExpectedStart.IsZero() {
		return "not known"
	}
	return v.clock.withDistance(standing.ExpectedStart)
}

// matchesFilters reports whether a waiter passes the filters in the address.
func (v *visit) matchesFilters(waiter api.Waiter) bool {
	if project := v.address.get(projectKey); project != "" && waiter.Project != project {
		return false
	}
	if model := v.address.get(modelKey); model != "" && !asksFor(waiter.Totals, model) {
		return false
	}
	return v.address.get(textKey) == "" || v.found.IDs[waiter.ID]
}

// asksFor reports whether a claim asks for cards, shares or partitions of a model, or would take any model.
func asksFor(totals api.Totals, model string) bool {
	isModel := func(key string) bool {
		return key == model || key == model+catalog.SharedSuffix || strings.HasPrefix(key, model+"/")
	}
	for key := range claimtext.Devices(totals) {
		if isModel(key) || key == api.AnyModel {
			return true
		}
	}
	_, inCatalog := catalog.Lookup(model)
	for _, choice := range totals.DeviceChoices {
		if slices.ContainsFunc(choice.Models, isModel) || (choice.MinMemoryBytes != nil && !inCatalog) {
			return true
		}
	}
	return false
}
