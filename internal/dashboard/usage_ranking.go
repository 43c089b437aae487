package dashboard

import (
	"math"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/dashboard/barchart"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// keyTotal is the usage of one value of the key during the whole period.
type keyTotal struct {
	value string
	hours api.UsageItem
	// width is the part of the largest total that this one is, in the chosen measure.
	width float64
}

// rankedTotals adds up a report for each value of the key, and puts the largest first.
func rankedTotals(report api.UsageReport, request usageRequest) []keyTotal {
	var totals []keyTotal
	for _, item := range report.Items { // The items of one value are next to one another.
		value := item.Keys[request.key]
		if len(totals) == 0 || totals[len(totals)-1].value != value {
			totals = append(totals, keyTotal{value: value})
		}
		sum := &totals[len(totals)-1].hours
		sum.CardHours += item.CardHours
		sum.CPUHours += item.CPUHours
		sum.InstanceHours += item.InstanceHours
		sum.SeatHours += item.SeatHours
	}

	values := make([]float64, len(totals))
	for i, total := range totals {
		values[i] = request.measure.of(total.hours)
	}
	ranked := make([]keyTotal, len(totals))
	for i, bar := range barchart.Rank(values) {
		ranked[i] = totals[bar.Index]
		ranked[i].width = bar.Width
	}
	return ranked
}

// ranking is a table of the totals, with a bar for each.
type ranking struct {
	// Headings names the hours in each row: first the chosen measure, and then any other that has usage.
	Headings []string
	Rows     []rankingRow
	Total    []string
	Pager    pager
}

type rankingRow struct {
	Name  valueName
	Fill  fill
	Width percent
	Share string
	Hours []string
}

// valueName names a value of the key. IsAbsent is set for the usage that has no value, and for "others".
type valueName struct {
	link
	IsAbsent bool
}

func (v *visit) ranking(totals []keyTotal, all api.UsageItem, drawn []series, request usageRequest) *ranking {
	const rowsPerPage = 50
	shown := []measure{request.measure}
	for _, m := range measures {
		if m.name != request.measure.name && m.of(all) > 0 {
			shown = append(shown, m)
		}
	}
	hoursOf := func(item api.UsageItem) (cells []string) {
		for _, m := range shown {
			cells = append(cells, formatHours(m.of(item)))
		}
		return cells
	}

	r := &ranking{Total: hoursOf(all), Pager: v.pager(len(totals), rowsPerPage)}
	for _, m := range shown {
		r.Headings = append(r.Headings, m.heading)
	}
	for _, total := range totals[r.Pager.from:r.Pager.to] {
		row := rankingRow{
			Name:  v.valueName(request.key, total.value),
			Width: percentOf(total.width, 1),
			Share: spell.Percent(request.measure.of(total.hours), request.measure.of(all)),
			Hours: hoursOf(total.hours),
		}
		if i := slices.IndexFunc(drawn, func(s series) bool { return s.has(total.value) }); i >= 0 {
			row.Fill = drawn[i].Fill
		}
		r.Rows = append(r.Rows, row)
	}
	return r
}

// valueName links a project to its usage by owner, and an owner to theirs by model.
func (v *visit) valueName(key, value string) valueName {
	samePeriod := v.address.without(pageKey)
	switch {
	case value == "" && key == api.ByModel:
		return valueName{link: link{Text: "no card"}, IsAbsent: true}
	case value == "" && (key == api.ByOwner || key == api.ByType):
		return valueName{link: link{Text: "not known"}, IsAbsent: true}
	case value == "":
		return valueName{link: link{Text: "no label"}, IsAbsent: true}
	case key == api.ByProject:
		byOwner := samePeriod.with(projectKey, value).with(byKey, api.ByOwner)
		return valueName{link: link{Text: value, To: byOwner.String()}}
	case key == api.ByOwner:
		byModel := samePeriod.with(ownerKey, value).with(byKey, api.ByModel)
		return valueName{link: link{Text: value, To: byModel.String()}}
	default:
		return valueName{link: link{Text: value}}
	}
}

// formatHours rounds to two decimal places, but never shows some usage as none.
func formatHours(hours float64) string {
	rounded := math.Round(100*hours) / 100
	if rounded == 0 && hours > 0 {
		return "<0.01"
	}
	return formatAmount(rounded)
}
