package dashboard

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fleetview"
)

// timelinePage has a track for each instance that is held, booked or due for maintenance.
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

// track shows the maintenance, leases and bookings of one instance.
type track struct {
	Instance link
	// OutOfService is the instance's status, if that is one which grants nothing new.
	OutOfService api.InstanceStatus
	// Maintenance has lanes of its own, because it may overlap any lease.
	Maintenance lanes[outage]
	Leases      lanes[holder]
}

// NotDrawn counts the bars that are over the track's limits.
func (t track) NotDrawn() int64 { return t.Maintenance.notDrawn + t.Leases.notDrawn }

// Later counts the bars that begin after the axis ends.
func (t track) Later() int64 { return t.Maintenance.later + t.Leases.later }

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

func (v *visit) track(axis timeAxis, instance fleetview.Instance, limits trackLimits) track {
	t := track{Instance: v.instanceLink(instance.Name)}
	if !slices.Contains([]api.InstanceStatus{api.Available, api.Partial, api.Reserved}, instance.Status) {
		t.OutOfService = instance.Status
	}
	for _, m := range instance.Maintenance {
		m.MaintenanceReason = truncate(m.MaintenanceReason, maxReasonLength)
		t.Maintenance.add(axis, limits, m, func() outage { return v.maintenance(m) })
	}
	for _, tenancy := range instance.Tenancies {
		t.Leases.add(axis, limits, tenancy.Holder, func() holder { return v.holder(instance, tenancy) })
	}
	return t
}
