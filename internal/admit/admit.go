// Package admit holds the rules that a write must pass beside the scheduler's:
// windows, the limits of projects, names and groups, and which refusals are
// worth waiting out.
//
// The service decides by them and a forecast predicts by them, so the two refuse
// the same things in the same words. They touch no clock, file or network.
package admit

import (
	"cmp"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
)

// View is a fleet at a moment.
type View struct {
	Fleet    *scheduler.Fleet
	Projects map[string]demand.Project
	// Groups has the window of each resource group that holds hardware, by id.
	Groups map[string]scheduler.Window
	Now    time.Time
}

// New gives the order of a new claim its window, and says why it may not have
// that. The lease is the one with which the claim would queue.
func (v View) New(o *scheduler.Order) (demand.Lease, error) {
	lease := v.LeaseIn(o.Group, o.Demand.Lease, v.Now)
	o.During = firstWindow(lease, v.Now)
	return lease, cmp.Or(v.checkWindow(o.During, o.Group), v.CheckLimits(*o, scheduler.Window{}, lease.Wait))
}

// Edit does the same for an update of a claim that had a window. It reports
// whether the order must be placed, or the claim simply keeps its holds.
func (v View) Edit(o *scheduler.Order, had scheduler.Window) (needsRoom bool, err error) {
	o.During = editedWindow(had, o.Before.Lease, o.Demand.Lease, v.Now)
	o.MayMove = !o.Demand.Lease.StartsAt.Equal(o.Before.Lease.StartsAt)
	longer := reachesBeyond(o.During, had, v.Now)
	err = v.checkWindow(o.During, o.Group)
	if err == nil && !o.During.Start.Equal(had.Start) {
		err = v.Fleet.CheckRelease(o.Replaces) // the reservations inside a group would be left behind
	}
	if err == nil && longer {
		err = v.CheckLimits(*o, had, 0)
	}
	return err == nil && (longer || !o.Demand.Equal(o.Before)), err
}
