package dashboard

import (
	"cmp"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fleetview"
)

// timelinePage has a track for each instance that is held or booked.
type timelinePage struct {
	Filters filters
	Legend  legend
	Chart   chart
	Pager   pager
}

func (timelinePage) template() string { return "timeline" }
func (timelinePage) title() string    { return "Timeline" }

// chart is a Gantt chart of leases and bookings.
type chart struct {
	Axis   timeAxis
	Tracks []track
}

// track shows the leases and bookings of one instance. The bars in one lane do not overlap.
type track struct {
	Instance link
	Drained  bool
	Lanes    [][]leaseBar
	// NotDrawn counts the leases that are over the track's limits, and Later those that begin after the axis ends.
	NotDrawn, Later int64
}

// trackLimits bounds the size of a track.
type trackLimits struct{ lanes, bars int }

// leaseBar shows one lease or booking.
type leaseBar struct {
	holder
	Left, Width percent
	// Room is the width that the label may take, which is up to the next bar in the lane.
	Room percent
	// Open is true if the lease goes on after the axis ends.
	Open bool
}

// Filled returns the bar's width as a share of its room.
func (b leaseBar) Filled() percent { return percentOf(float64(b.Width), float64(b.Room)) }

func (v *visit) timeline() timelinePage {
	const tracksPerPage = 40
	matched := v.matchingInstances().Taken()
	pager := v.pager(matched.Len(), tracksPerPage)
	shown := matched.Slice(pager.from, pager.to)

	axis := v.timeAxis()
	var tracks []track
	for _, instance := range shown.Instances() {
		tracks = append(tracks, v.track(axis, instance, trackLimits{lanes: 10, bars: 60}))
	}
	return timelinePage{
		Filters: v.instanceFilters(),
		Legend:  v.legend(shown.Status()),
		Chart:   chart{Axis: axis, Tracks: tracks},
		Pager:   pager,
	}
}

// track puts each lease in the first lane that is free at its start. The leases come in order
// of their starts, so this is greedy interval partitioning, which uses the fewest lanes.
func (v *visit) track(axis timeAxis, instance fleetview.Instance, limits trackLimits) track {
	t := track{Instance: v.instanceLink(instance.Name), Drained: instance.Drain}
	var laneEnds []percent
	drawn := 0
	for _, tenancy := range instance.Tenancies {
		open := tenancy.ExpiresAt.IsZero() || tenancy.ExpiresAt.After(axis.end)
		if !open && !tenancy.ExpiresAt.After(axis.start) {
			continue // It ends before the axis starts.
		}
		if !tenancy.StartsAt.Before(axis.end) {
			t.Later++
			continue
		}

		left := axis.position(tenancy.StartsAt)
		right := axis.position(cmp.Or(tenancy.ExpiresAt, axis.end))
		lane := slices.IndexFunc(laneEnds, func(end percent) bool { return end <= left })
		needsNewLane := lane < 0
		if drawn == limits.bars || (needsNewLane && len(t.Lanes) == limits.lanes) {
			t.NotDrawn++
			continue
		}
		if needsNewLane {
			lane = len(t.Lanes)
			t.Lanes = append(t.Lanes, nil)
			laneEnds = append(laneEnds, 0)
		}

		bar := leaseBar{holder: v.holder(instance, tenancy), Left: left, Width: right - left, Open: open}
		t.Lanes[lane] = appendBar(t.Lanes[lane], bar)
		laneEnds[lane] = right
		drawn++
	}
	return t
}

// appendBar gives a new bar the rest of the lane as its room, and ends the room of the bar before it.
func appendBar(lane []leaseBar, bar leaseBar) []leaseBar {
	if len(lane) > 0 {
		previous := &lane[len(lane)-1]
		previous.Room = bar.Left - previous.Left
	}
	bar.Room = 100 - bar.Left
	return append(lane, bar)
}
