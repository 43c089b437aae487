package dashboard

import (
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fleetview"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// maxFreeColumns is how many changes a chart of what is free shows exactly. No span has many more columns than this.
const maxFreeColumns = 60

// freeCharts has a chart for each of the first models and types, and counts the rest.
type freeCharts struct {
	Charts []freeChart
	More   int64
}

// freeChart is a step chart of how many cards of one model, or instances of one type, are free.
type freeChart struct {
	// Name is the model or the type. Summary is text such as "2 to 8 of 8 H100 cards free".
	Name, Summary string
	Columns       []freeColumn
	// Coarse, unless empty, is the length of time over which each column gives the least that is free.
	Coarse string
}

type freeColumn struct {
	Left, Width, Height percent
	Free                int64
	When                string
}

func (v *visit) freeCharts(axis timeAxis, all []fleetview.FreeSeries, most int) freeCharts {
	// A series has no steps if nothing is known of the whole axis.
	known := slices.DeleteFunc(all, func(series fleetview.FreeSeries) bool { return len(series.Steps) == 0 })
	var charts freeCharts
	for _, series := range firstN(known, most) {
		charts.Charts = append(charts.Charts, v.freeChart(axis, series))
	}
	charts.More = int64(len(known) - len(charts.Charts))
	return charts
}

func (v *visit) freeChart(axis timeAxis, series fleetview.FreeSeries) freeChart {
	c := freeChart{Name: series.Model, Summary: summariseFree(series)}
	if series.Model == "" {
		c.Name = series.Type
	}
	steps := series.Steps
	if len(steps) > maxFreeColumns {
		steps = leastInEach(steps, axis.column, axis.end)
		c.Coarse = spell.Duration(axis.column)
	}
	for i, step := range steps {
		end := axis.end
		if i+1 < len(steps) {
			end = steps[i+1].From
		}
		left := axis.position(step.From)
		c.Columns = append(c.Columns, freeColumn{
			Left:   left,
			Width:  percentOf(float64(axis.position(end)-left), 100),
			Height: percentOf(float64(step.Free), float64(series.Total)),
			Free:   step.Free,
			When:   v.clock.period(step.From, end),
		})
	}
	return c
}

func summariseFree(series fleetview.FreeSeries) string {
	least, most := series.Total, int64(0)
	for _, step := range series.Steps {
		least = min(least, step.Free)
		most = max(most, step.Free)
	}
	free := spell.Int(least)
	if most > least {
		free += " to " + spell.Int(most)
	}
	if series.Model == "" {
		return free + " of " + spell.Count(series.Total, series.Type+" instance") + " free"
	}
	return free + " of " + spell.Count(series.Total, series.Model+" card") + " free"
}

// leastInEach divides the time from the first step until an end into columns of one length, and gives each the
// least that is free at any time in it. It never shows more than is free. Equal neighbours are joined.
func leastInEach(steps []fleetview.FreeStep, length time.Duration, end time.Time) []fleetview.FreeStep {
	var columns []fleetview.FreeStep
	current := 0
	for from := steps[0].From; from.Before(end); {
		until := from.Truncate(length).Add(length)
		for current+1 < len(steps) && !steps[current+1].From.After(from) {
			current++
		}
		least := steps[current].Free
		for current+1 < len(steps) && steps[current+1].From.Before(until) {
			current++
			least = min(least, steps[current].Free)
		}
		if len(columns) == 0 || columns[len(columns)-1].Free != least {
			columns = append(columns, fleetview.FreeStep{From: from, Free: least})
		}
		from = until
	}
	return columns
}
