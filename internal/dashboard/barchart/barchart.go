// Package barchart works out the geometry of bar charts: a round scale, stacked columns, a ranking, and which
// columns have room for a label. It draws nothing. Every length is a fraction of the plot, from 0 to 1.
package barchart

import (
	"cmp"
	"math"
	"slices"
)

// Tick is a line across the plot at a round value.
type Tick struct {
	Value, Height float64
}

// Column is one stack of segments.
type Column struct {
	Total float64
	// Segments goes from the bottom up, and leaves out the series whose value is 0.
	Segments []Segment
}

// Segment is the part of a column that shows one series.
type Segment struct {
	// Series is the index of the value in its column.
	Series        int
	Value, Height float64
}

// Stacked is a chart of stacked columns.
type Stacked struct {
	// Ticks goes from 0 up to the top of the plot, which no column passes.
	Ticks   []Tick
	Columns []Column
}

// Stack lays out columns. Each has a value for every series, and no value is negative.
func Stack(columns [][]float64) Stacked {
	chart := Stacked{Columns: make([]Column, len(columns))}
	var tallest float64
	for i, values := range columns {
		for _, value := range values {
			chart.Columns[i].Total += value
		}
		tallest = max(tallest, chart.Columns[i].Total)
	}
	chart.Ticks = ticksUpTo(tallest)

	top := chart.Ticks[len(chart.Ticks)-1].Value
	for i, values := range columns {
		for series, value := range values {
			if value > 0 {
				segment := Segment{Series: series, Value: value, Height: value / top}
				chart.Columns[i].Segments = append(chart.Columns[i].Segments, segment)
			}
		}
	}
	return chart
}

// maxSteps is the most steps from the lowest tick to the highest.
const maxSteps = 5

// ticksUpTo takes the smallest step of 1, 2 or 5 times a power of ten that reaches a value in [maxSteps].
func ticksUpTo(value float64) []Tick {
	const smallestStep = 0.01 // Hours are shown to two decimal places.
	least := max(value/maxSteps, smallestStep)
	power := math.Pow10(int(math.Floor(math.Log10(least))))
	step := 10 * power
	for _, factor := range []float64{5, 2, 1} {
		if factor*power >= least {
			step = factor * power
		}
	}

	steps := max(int(math.Ceil(value/step)), 1)
	ticks := make([]Tick, steps+1)
	for i := range ticks {
		ticks[i] = Tick{Value: float64(i) * step, Height: float64(i) / float64(steps)}
	}
	return ticks
}

// Bar is one line of a ranking.
type Bar struct {
	// Index is that of the value among those that were ranked.
	Index int
	// Width is 1 for the largest value, unless all are 0.
	Width float64
}

// Rank orders values from the largest down. Equal values keep their order.
func Rank(values []float64) []Bar {
	bars := make([]Bar, len(values))
	for i := range bars {
		bars[i].Index = i
	}
	slices.SortStableFunc(bars, func(a, b Bar) int { return cmp.Compare(values[b.Index], values[a.Index]) })
	for i, bar := range bars {
		if largest := values[bars[0].Index]; largest > 0 {
			bars[i].Width = values[bar.Index] / largest
		}
	}
	return bars
}

// LabelEvery says at which interval to label some columns, from the first on, for at most a number of labels.
func LabelEvery(columns, maxLabels int) int {
	return max((columns+maxLabels-1)/maxLabels, 1)
}
