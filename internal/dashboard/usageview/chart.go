package usageview

import (
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/dashboard/barchart"
)

// Chart is a column for each day or month, and a table of the same numbers. Its heights are from 0 to 1.
type Chart struct {
	// Unit is "day" or "month".
	Unit    string
	Series  []Series
	Ticks   []Tick
	Columns []Column
	// Rows leaves out the days and months that are still to come.
	Rows []ChartRow
}

// Tick is a mark on the scale of hours.
type Tick struct {
	Text   string
	Height float64
}

// Column is the usage of one day or month.
type Column struct {
	// Label is empty for most columns of a long period.
	Label    string
	Segments []Segment
}

// Segment is the part of a column that one series has.
type Segment struct {
	Fill   Fill
	Height float64
	Title  string
}

// ChartRow has the numbers of one column, with the hours of each series.
type ChartRow struct {
	Name, Total string
	Hours       []string
}

// Chart needs a report that also has the [Period.Unit] as a key, and the time in the visitor's zone.
// It returns nil if there is no usage in the chosen measure.
func (s Summary) Chart(now time.Time) *Chart {
	const maxLabels = 12
	if len(s.series) == 0 {
		return nil
	}
	slots := s.request.Period.slots()
	hours := s.hoursBySlotAndSeries(slots)
	geometry := barchart.Stack(hours)

	chart := &Chart{Unit: s.request.Period.Unit(), Series: s.series}
	for _, tick := range geometry.Ticks {
		chart.Ticks = append(chart.Ticks, Tick{Text: formatHours(tick.Value), Height: tick.Height})
	}
	labelEvery := barchart.LabelEvery(len(slots), maxLabels)
	for i, slot := range slots {
		column := Column{Segments: s.segments(geometry.Columns[i], slot)}
		if i%labelEvery == 0 {
			column.Label = slot.short
		}
		chart.Columns = append(chart.Columns, column)
		if slot.start.After(dateOf(now)) {
			continue
		}
		row := ChartRow{Name: slot.long, Total: formatHours(geometry.Columns[i].Total)}
		for _, value := range hours[i] {
			row.Hours = append(row.Hours, formatHours(value))
		}
		chart.Rows = append(chart.Rows, row)
	}
	return chart
}

func (s Summary) hoursBySlotAndSeries(slots []timeSlot) [][]float64 {
	hours := make([][]float64, len(slots))
	bySlotKey := map[string][]float64{}
	for i, slot := range slots {
		hours[i] = make([]float64, len(s.series))
		bySlotKey[slot.key] = hours[i]
	}
	unit := s.request.Period.Unit()
	for _, item := range s.report.Items {
		ofSlot := bySlotKey[item.Keys[unit]]
		i := s.seriesWith(item.Keys[s.request.Key])
		if ofSlot != nil && i >= 0 {
			ofSlot[i] += s.request.Measure.of(item)
		}
	}
	return hours
}

func (s Summary) segments(column barchart.Column, slot timeSlot) []Segment {
	var segments []Segment
	for _, segment := range column.Segments {
		series := s.series[segment.Series]
		segments = append(segments, Segment{
			Fill:   series.Fill,
			Height: segment.Height,
			Title:  slot.long + ", " + series.Name + ": " + formatHours(segment.Value),
		})
	}
	return segments
}
