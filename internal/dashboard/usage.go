package dashboard

import (
	"cmp"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/dashboard/usageview"
)

// usagePage shows what was held during a period, over time and as a ranking.
type usagePage struct {
	Form    usageForm
	Period  string
	Periods []link
	// Zone is where the days begin and end. OnlyProject is the project of a member, who sees no other's usage.
	Zone, OnlyProject string
	// Problem says why there is no report or, beside a ranking, why there is no chart.
	Problem *api.Error

	// Measure is such as "Card-hours", and Key such as "project" or "label team".
	Measure, Key string
	Chart        *usageview.Chart
	Ranking      *ranking
	Downloads    []link
}

func (usagePage) template() string { return "usage" }
func (usagePage) title() string    { return "Usage" }

// usageForm chooses the report. It shows the period in force as two days, even if the address has a month.
type usageForm struct {
	form
	FirstDay, LastDay, Label, Owner string
	Key, Measure, Project           choice
}

// ranking is one page of the totals.
type ranking struct {
	Headings, Total []string
	Rows            []rankingRow
	Pager           pager
}

type rankingRow struct {
	Usage usageview.RankingRow
	Name  link
}

func (v *visit) usageRequest() (usageview.Request, error) {
	choices := usageview.Choices{
		Month: v.address.get(monthKey), FirstDay: v.address.get(firstDayKey), LastDay: v.address.get(lastDayKey),
		By: v.address.get(byKey), Label: v.address.get(labelKey), Measure: v.address.get(measureKey),
	}
	return choices.Request(v.clock.now)
}

// readUsage reads the usage of a period by some keys, for the project and the owner in the address.
func (v *visit) readUsage(period usageview.Period, keys ...string) (api.UsageReport, error) {
	return v.service.Usage(v.ctx, v.call, api.UsageQuery{
		From:     period.First.Format(time.DateOnly),
		To:       period.Last.AddDate(0, 0, 1).Format(time.DateOnly),
		TimeZone: v.clock.now.Location().String(),
		GroupBy:  keys,
		Project:  v.address.get(projectKey),
		Owner:    v.address.get(ownerKey),
	})
}

// usage keeps the form on the page if the request is invalid, so that the visitor can correct it.
func (v *visit) usage() (content, error) {
	request, err := v.usageRequest()
	page := usagePage{
		Form:        v.usageForm(request),
		Period:      request.Period.String(),
		Periods:     v.periodLinks(request.Period),
		Zone:        v.clock.now.Location().String(),
		OnlyProject: v.call.Project,
		Measure:     request.Measure.Heading,
		Key:         strings.Replace(request.Key, api.ByLabelPrefix, "label ", 1),
	}
	if err == nil {
		page, err = v.withReport(page, request)
	}
	if api.HasCode(err, api.Invalid) {
		page.Problem = api.ErrorOf(err)
		return page, nil
	}
	return page, err
}

// withReport gives a page its ranking and its chart. If a report by day or month would be too long, the page has
// only the ranking, and comes with that error.
func (v *visit) withReport(page usagePage, request usageview.Request) (usagePage, error) {
	unit := request.Period.Unit()
	report, chartErr := v.readUsage(request.Period, request.Key, unit)
	err := chartErr
	if api.HasCode(chartErr, api.Invalid) {
		report, err = v.readUsage(request.Period, request.Key)
	}
	if err != nil || len(report.Items) == 0 {
		return page, err
	}

	summary := usageview.Summarise(report, request, func(project string) int { return int(v.palette[project]) })
	page.Ranking = v.ranking(summary.Ranking(), request.Key)
	download := v.address.keepingFilters(usageFile)
	page.Downloads = []link{{Text: "Totals", To: download.String()}}
	if chartErr == nil {
		page.Chart = summary.Chart(v.clock.now)
		page.Downloads = append(page.Downloads, link{Text: "By " + unit, To: download.with(perKey, unit).String()})
	}
	return page, chartErr
}

func (v *visit) usageForm(request usageview.Request) usageForm {
	f := usageForm{
		form:     formOf(v.address.without(pageKeys["usage"]...)),
		FirstDay: cmp.Or(v.address.get(firstDayKey), request.Period.First.Format(time.DateOnly)),
		LastDay:  cmp.Or(v.address.get(lastDayKey), request.Period.Last.Format(time.DateOnly)),
		Label:    v.address.get(labelKey),
		Owner:    v.address.get(ownerKey),
		Key:      choice{parameter: parameter{byKey, request.Key}, Label: "By", Options: usageview.Keys()},
		Measure: choice{
			parameter: parameter{measureKey, request.Measure.Name},
			Label:     "Hours of",
			Options:   usageview.MeasureNames(),
		},
		Project: v.choice(projectKey, "Project", v.readableProjects()),
	}
	if label, isLabel := strings.CutPrefix(request.Key, api.ByLabelPrefix); isLabel {
		f.Key.Value = usageview.ByLabel
		f.Label = label
	}
	return f
}

func (v *visit) periodLinks(shown usageview.Period) []link {
	anyPeriod := v.address.without(lastDayKey, pageKey)
	var links []link
	for _, shortcut := range shown.Shortcuts(v.clock.now) {
		target := anyPeriod.with(monthKey, shortcut.Month).with(firstDayKey, shortcut.FirstDay)
		links = append(links, link{Text: shortcut.Text, To: target.String(), Current: shortcut.Period == shown})
	}
	return links
}

func (v *visit) ranking(all usageview.Ranking, key string) *ranking {
	const rowsPerPage = 50
	r := &ranking{Headings: all.Headings, Total: all.Total, Pager: v.pager(len(all.Rows), rowsPerPage)}
	for _, row := range all.Rows[r.Pager.from:r.Pager.to] {
		r.Rows = append(r.Rows, rankingRow{Usage: row, Name: link{Text: row.Name, To: v.breakdownOf(key, row.Value)}})
	}
	return r
}

// breakdownOf is the address of a project's usage by owner, or of an owner's by model. It is empty for other keys.
func (v *visit) breakdownOf(key, value string) string {
	samePeriod := v.address.without(pageKey)
	switch key {
	case api.ByProject:
		return samePeriod.with(projectKey, value).with(byKey, api.ByOwner).String()
	case api.ByOwner:
		return samePeriod.with(ownerKey, value).with(byKey, api.ByModel).String()
	default:
		return ""
	}
}
