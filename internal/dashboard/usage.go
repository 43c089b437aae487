package dashboard

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// byLabel is the choice of key that takes the label's own key from another parameter.
const byLabel = "label"

var usageKeys = []string{api.ByProject, api.ByOwner, api.ByModel, api.ByType, byLabel}

// measure is one of the sorts of hours in a report of usage.
type measure struct {
	// name is the value of the parameter that chooses the measure.
	name, heading string
	of            func(api.UsageItem) float64
}

// measures has the default first.
var measures = []measure{
	{"cards", "Card-hours", func(item api.UsageItem) float64 { return item.CardHours }},
	{"cores", "Core-hours", func(item api.UsageItem) float64 { return item.CPUHours }},
	{"instances", "Instance-hours", func(item api.UsageItem) float64 { return item.InstanceHours }},
	{"seats", "Seat-hours", func(item api.UsageItem) float64 { return item.SeatHours }},
}

func measureNames() []string {
	var names []string
	for _, m := range measures {
		names = append(names, m.name)
	}
	return names
}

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
	Chart        *usageChart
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

// usageRequest is the report that an address asks for.
type usageRequest struct {
	period  dayRange
	key     string
	measure measure
}

// usageRequest reads the address. With an error, the request has defaults in place of what is wrong.
func (v *visit) usageRequest() (usageRequest, error) {
	period, err := v.usagePeriod()
	request := usageRequest{
		period:  period,
		key:     cmp.Or(v.address.get(byKey), api.ByProject),
		measure: measures[max(slices.Index(measureNames(), v.address.get(measureKey)), 0)],
	}
	label := v.address.get(labelKey)
	switch {
	case err != nil:
		return request, err
	case period.first.Year() < earliestUsageYear || period.last.Year() > latestUsageYear:
		return request, invalidPeriod("Choose a period in the years %d to %d.", earliestUsageYear, latestUsageYear)
	case request.key == byLabel && label == "":
		return request, api.Errorf(api.Invalid, "No label key",
			"To group usage by a label, give the label's key, such as team.")
	case request.key == byLabel:
		request.key = api.ByLabelPrefix + label
	case !strings.HasPrefix(request.key, api.ByLabelPrefix):
		return request, api.Problems(v.address.checkChoice(byKey, usageKeys)).Err()
	}
	return request, nil
}

// readUsage reads the usage of a period by some keys, for the project and the owner in the address.
func (v *visit) readUsage(period dayRange, keys ...string) (api.UsageReport, error) {
	return v.service.Usage(v.ctx, v.call, api.UsageQuery{
		From:     period.first.Format(time.DateOnly),
		To:       period.last.AddDate(0, 0, 1).Format(time.DateOnly),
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
		Period:      request.period.String(),
		Periods:     v.periodLinks(request.period),
		Zone:        v.clock.now.Location().String(),
		OnlyProject: v.call.Project,
		Measure:     request.measure.heading,
		Key:         strings.Replace(request.key, api.ByLabelPrefix, "label ", 1),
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
func (v *visit) withReport(page usagePage, request usageRequest) (usagePage, error) {
	unit := request.period.unit()
	report, chartErr := v.readUsage(request.period, request.key, unit)
	err := chartErr
	if api.HasCode(chartErr, api.Invalid) {
		report, err = v.readUsage(request.period, request.key)
	}
	if err != nil || len(report.Items) == 0 {
		return page, err
	}

	totals := rankedTotals(report, request)
	series := v.seriesOf(totals, request)
	page.Ranking = v.ranking(totals, report.Total, series, request)
	download := v.address.keepingFilters(usageFile)
	page.Downloads = []link{{Text: "Totals", To: download.String()}}
	if chartErr == nil {
		page.Chart = v.usageChart(report, series, request)
		page.Downloads = append(page.Downloads, link{Text: "By " + unit, To: download.with(perKey, unit).String()})
	}
	return page, chartErr
}

func (v *visit) usageForm(request usageRequest) usageForm {
	f := usageForm{
		form:     formOf(v.address.without(pageKeys["usage"]...)),
		FirstDay: cmp.Or(v.address.get(firstDayKey), request.period.first.Format(time.DateOnly)),
		LastDay:  cmp.Or(v.address.get(lastDayKey), request.period.last.Format(time.DateOnly)),
		Label:    v.address.get(labelKey),
		Owner:    v.address.get(ownerKey),
		Key:      choice{parameter: parameter{byKey, request.key}, Label: "By", Options: usageKeys},
		Measure: choice{
			parameter: parameter{measureKey, request.measure.name}, Label: "Hours of", Options: measureNames(),
		},
		Project: v.choice(projectKey, "Project", v.readableProjects()),
	}
	if label, isLabel := strings.CutPrefix(request.key, api.ByLabelPrefix); isLabel {
		f.Key.Value = byLabel
		f.Label = label
	}
	return f
}
