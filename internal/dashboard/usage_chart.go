package dashboard

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/dashboard/barchart"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// maxSeries is how many patterns style.css defines, as the classes p1 to p6.
const maxSeries = 6

// fill tells a series from the others by both its colour and its pattern. Its zero value is that of "others".
type fill struct {
	Colour  colour
	Pattern int
}

// series is one layer of the chart: a value of the key, or all those that have no layer of their own.
type series struct {
	Name     valueName
	Fill     fill
	value    string
	isOthers bool
}

func (s series) has(value string) bool { return s.isOthers || s.value == value }

// seriesOf gives the largest totals a series each, and ends with one for the others, if there are any.
func (v *visit) seriesOf(totals []keyTotal, request usageRequest) []series {
	used := slices.DeleteFunc(slices.Clone(totals), func(t keyTotal) bool { return request.measure.of(t.hours) == 0 })
	var all []series
	taken := map[colour]bool{}
	for i, total := range firstN(used, maxSeries) {
		s := series{Name: v.valueName(request.key, total.value), Fill: fill{Pattern: i + 1}, value: total.value}
		// A project keeps the colour that it has on the other pages.
		if own := v.palette[total.value]; request.key == api.ByProject && own != 0 && !taken[own] {
			s.Fill.Colour = own
			taken[own] = true
		}
		all = append(all, s)
	}
	next := colour(1)
	for i := range all {
		for all[i].Fill.Colour == 0 {
			if !taken[next] {
				all[i].Fill.Colour = next
			}
			next++
		}
	}
	if others := len(used) - len(all); others > 0 {
		name := valueName{link: link{Text: spell.Count(others, "other")}, IsAbsent: true}
		all = append(all, series{Name: name, isOthers: true})
	}
	return all
}

// usageChart is a column for each day or month, and a table of the same numbers.
type usageChart struct {
	// Unit is "day" or "month".
	Unit    string
	Series  []series
	Ticks   []usageTick
	Columns []usageColumn
	// Rows leaves out the days and months that are still to come.
	Rows []usageRow
}

type usageTick struct {
	Text   string
	Height percent
}

type usageColumn struct {
	// Label is empty for most columns of a long period.
	Label    string
	Segments []usageSegment
}

type usageSegment struct {
	Fill   fill
	Height percent
	Title  string
}

type usageRow struct {
	Name, Total string
	Hours       []string
}

// usageChart returns nil if there is no usage in the chosen measure.
func (v *visit) usageChart(report api.UsageReport, drawn []series, request usageRequest) *usageChart {
	const maxLabels = 12
	if len(drawn) == 0 {
		return nil
	}
	slots := request.period.slots()
	hours := hoursBySlotAndSeries(report, slots, drawn, request)
	geometry := barchart.Stack(hours)

	chart := &usageChart{Unit: request.period.unit(), Series: drawn}
	for _, tick := range geometry.Ticks {
		chart.Ticks = append(chart.Ticks, usageTick{Text: formatHours(tick.Value), Height: percentOf(tick.Height, 1)})
	}
	labelEvery := barchart.LabelEvery(len(slots), maxLabels)
	for i, slot := range slots {
		column := usageColumn{Segments: usageSegments(geometry.Columns[i], slot, drawn)}
		if i%labelEvery == 0 {
			column.Label = slot.short
		}
		chart.Columns = append(chart.Columns, column)
		if slot.start.After(v.clock.today()) {
			continue
		}
		row := usageRow{Name: slot.long, Total: formatHours(geometry.Columns[i].Total)}
		for _, value := range hours[i] {
			row.Hours = append(row.Hours, formatHours(value))
		}
		chart.Rows = append(chart.Rows, row)
	}
	return chart
}

func hoursBySlotAndSeries(report api.UsageReport, slots []timeSlot, drawn []series, request usageRequest) [][]float64 {
	hours := make([][]float64, len(slots))
	bySlotKey := map[string][]float64{}
	for i, slot := range slots {
		hours[i] = make([]float64, len(drawn))
		bySlotKey[slot.key] = hours[i]
	}
	unit := request.period.unit()
	for _, item := range report.Items {
		ofSlot := bySlotKey[item.Keys[unit]]
		i := slices.IndexFunc(drawn, func(s series) bool { return s.has(item.Keys[request.key]) })
		if ofSlot != nil && i >= 0 {
			ofSlot[i] += request.measure.of(item)
		}
	}
	return hours
}

func usageSegments(column barchart.Column, slot timeSlot, drawn []series) []usageSegment {
	var segments []usageSegment
	for _, segment := range column.Segments {
		s := drawn[segment.Series]
		segments = append(segments, usageSegment{
			Fill:   s.Fill,
			Height: percentOf(segment.Height, 1),
			Title:  slot.long + ", " + s.Name.Text + ": " + formatHours(segment.Value),
		})
	}
	return segments
}
