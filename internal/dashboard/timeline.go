package dashboard

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fleetview"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// timelinePage has a track for each instance that matches the filters, and what is free on all of them together.
type timelinePage struct {
	Filters filters
	Legend  legend
	Chart   chart
	Pager   pager
	// Find leads to the form, with what the filters and the date say of the request.
	Find address
}

func (timelinePage) template() string { return "timeline" }
func (timelinePage) title() string    { return "Timeline" }

// chart is a Gantt chart of what takes instances, and of what that leaves free.
type chart struct {
	Axis timeAxis
	// Totals is nil on the page of one instance.
	Totals *totals
	Tracks []track
	// Unknown is the width at the left edge of which the past was not read, and WhyUnknown says so.
	Unknown    percent
	WhyUnknown string
}

// totals is what is free on all the instances that match the filters, on whichever page they are.
type totals struct {
	Label string
	Free  freeCharts
}

func (v *visit) timeline() (content, error) {
	const tracksPerPage, maxTotals = 40, 8
	axis := v.timeAxis()
	if err := v.loadPast(axis); err != nil {
		return nil, err
	}
	matched := v.matchingInstances()
	pager := v.pager(matched.Len(), tracksPerPage)

	c := v.chart(axis, matched.Slice(pager.from, pager.to), trackLimits{lanes: 10, bars: 60})
	if matched.Len() > 1 {
		c.Totals = &totals{
			Label: "All " + spell.Count(matched.Len(), "instance"),
			Free:  v.freeCharts(axis, matched.FreeOverTime(axis.window(), v.address.get(modelKey)), maxTotals),
		}
	}
	return timelinePage{
		Filters: v.instanceFilters(),
		Legend:  legendOf(c.Tracks),
		Chart:   c,
		Pager:   pager,
		Find:    v.findFrom(axis),
	}, nil
}

// instanceChart is the chart on the page of one instance.
func (v *visit) instanceChart(name string) (chart, error) {
	axis := v.timeAxis()
	if err := v.loadPast(axis); err != nil {
		return chart{}, err
	}
	c := v.chart(axis, v.fleet.Named(name), trackLimits{lanes: 64, bars: 1000})
	c.Tracks[0].Instance.To = "" // It would link to this page.
	return c, nil
}

// loadPast adds to the visit's fleet what has ended during an axis. A project that only has such claims
// gets a colour after the others, which keep theirs.
func (v *visit) loadPast(axis timeAxis) error {
	if !axis.start.Before(v.clock.now) {
		return nil
	}
	fleet, err := v.service.FleetWithPast(v.ctx, v.snapshot, axis.window())
	if err != nil {
		return err
	}
	present, all := v.palette, fleet.Projects()
	isPresent := func(name string) bool { return present[name] != 0 }
	v.palette = newPalette(slices.Concat(v.projects, slices.DeleteFunc(slices.Clone(all), isPresent)))
	v.projects = all
	v.fleet = fleet
	return nil
}

func (v *visit) chart(axis timeAxis, shown fleetview.View, limits trackLimits) chart {
	c := chart{Axis: axis}
	for _, schedule := range shown.Schedules(axis.window(), v.address.get(modelKey)) {
		c.Tracks = append(c.Tracks, v.track(axis, schedule, limits))
	}

	knownFrom, pruned := shown.KnownFrom()
	if !knownFrom.After(axis.start) {
		return c
	}
	c.Unknown = axis.position(knownFrom)
	c.WhyUnknown = "The past is cut short: what ended before " + v.clock.short(knownFrom) + " is missing, because "
	if pruned {
		c.WhyUnknown += "the event log goes back no further."
	} else {
		c.WhyUnknown += "a page reads only the latest " + spell.Int(api.MaxPastEvents) + " events, and at most " +
			spell.Int(api.MaxPastVersions) + " changes among them. The events page has them all."
	}
	return c
}

// legendOf lists the projects that have bars. If there are too many, it keeps those with the most.
func legendOf(tracks []track) legend {
	const maxProjects = 2 * colourCount
	bars := map[project]int{}
	for _, t := range tracks {
		for _, lease := range t.Leases.Labels {
			bars[lease.Holder.Project]++
		}
	}
	byName := func(a, b project) int { return cmp.Compare(a.Text, b.Text) }
	mostFirst := func(a, b project) int { return cmp.Or(cmp.Compare(bars[b], bars[a]), byName(a, b)) }
	shown := firstN(slices.SortedFunc(maps.Keys(bars), mostFirst), maxProjects)
	slices.SortFunc(shown, byName)
	return legend{Projects: shown, More: int64(len(bars) - len(shown))}
}

// findFrom is the address of the form, filled in with the model, type and conditions of the filters.
func (v *visit) findFrom(axis timeAxis) address {
	form := v.address.keepingFilters(findPage)
	if !axis.start.After(v.clock.now) {
		return form
	}
	return form.with(fromKey, axis.start.Format(localTimeLayout)).with(fromZoneKey, axis.start.Location().String())
}
