package admit

import (
	"cmp"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// LeaseIn is the lease of a new claim inside a group, if any: one that names no
// start waits for the group's.
func (v View) LeaseIn(group string, lease demand.Lease, asked time.Time) demand.Lease {
	if start := v.Groups[group].Start; lease.StartsAt.IsZero() && start.After(asked) {
		lease.StartsAt = start
	}
	return lease
}

// firstWindow is when a claim that is granted now holds its hardware.
func firstWindow(lease demand.Lease, now time.Time) scheduler.Window {
	w := scheduler.Window{Start: cmp.Or(lease.StartsAt, now)}
	if lease.TTL > 0 {
		w.End = w.Start.Add(lease.TTL)
	}
	return w
}

// editedWindow is a claim's window after an edit of its lease. The end moves by
// as much as the start and the ttl do, so renewals are kept.
func editedWindow(had scheduler.Window, before, after demand.Lease, now time.Time) scheduler.Window {
	start := had.Start
	if !after.StartsAt.Equal(before.StartsAt) && (!after.StartsAt.IsZero() || start.After(now)) {
		start = cmp.Or(after.StartsAt, now)
	}
	w := firstWindow(demand.Lease{TTL: after.TTL}, start)
	if before.TTL > 0 && after.TTL > 0 {
		w.End = w.End.Add(had.End.Sub(had.Start.Add(before.TTL)))
	}
	return w
}

// reachesBeyond reports whether a window has any moment from now on that another lacks.
func reachesBeyond(w, had scheduler.Window, now time.Time) bool {
	return w.Start.Before(had.Start) && had.Start.After(now) || !had.End.IsZero() && (w.End.IsZero() || w.End.After(had.End))
}

// checkWindow refuses a window that is over, or that lies outside its group's.
func (v View) checkWindow(w scheduler.Window, group string) error {
	field := api.Root.Field("ttl")
	if Reached(w.End, v.Now) {
		return api.Problems{{Field: field, Summary: "Lease already over", Detail: "ttl counts from the start, " + spell.Time(w.Start) +
			", so the lease would have ended at " + spell.Time(w.End) + ". Give it a ttl above " + spell.Duration(v.Now.Sub(w.Start)) +
			" or a later starts_at or, to end it now, release the claim."}}.Err()
	}
	outer, inside := v.Groups[group]
	if inside && (Reached(outer.End, w.Start) || Reached(w.End, outer.Start)) {
		return api.Problems{{Field: api.Root.Field("starts_at"), Summary: "Booking outside its group",
			Detail: "The resource group holds its hardware " + during(outer) + ", and this reservation asks for it " + during(w) + ". Move one of the two."}}.Err()
	}
	return nil
}

func during(w scheduler.Window) string {
	if w.End.IsZero() {
		return "from " + spell.Time(w.Start)
	}
	return "from " + spell.Time(w.Start) + " to " + spell.Time(w.End)
}

// CheckLimits holds an order's window and wait against the limits of its project.
// A new claim had no window.
func (v View) CheckLimits(o scheduler.Order, had scheduler.Window, wait time.Duration) error {
	w, limits, project := o.During, v.Projects[o.Project], "The project "+spell.Quote(o.Project)
	switch {
	case o.Group != "" && w.End.IsZero(), limits.MaxTTL == demand.NoLimit: // the group's own end bounds it
	case w.End.IsZero():
		return api.Errorf(api.OverQuota, "Lease required", "%s has a max_ttl of %s, so its claims need an end. Set ttl to that or less.",
			project, spell.Duration(limits.MaxTTL))
	case w.End.Sub(w.Start) > limits.MaxTTL:
		return api.Errorf(api.OverQuota, "Lease too long", "%s has a max_ttl of %s, renewals included, and this lease would last %s. It may end at %s at the latest.",
			project, spell.Duration(limits.MaxTTL), spell.Duration(w.End.Sub(w.Start)), spell.Time(w.Start.Add(limits.MaxTTL)))
	}
	if wait > limits.MaxWait {
		return api.Errorf(api.OverQuota, "Wait too long", "%s has a max_wait of %s, and this claim would wait %s. Set wait to that or less.",
			project, spell.Duration(limits.MaxWait), spell.Duration(wait))
	}
	if o.Group == "" && !w.Start.Equal(had.Start) && w.Start.Sub(v.Now) > limits.MaxAdvance {
		return api.Errorf(api.OverQuota, "Booking too far ahead", "%s has a max_advance of %s, so a booking made now may start at %s at the latest. Move starts_at, or book later.",
			project, spell.Duration(limits.MaxAdvance), spell.Time(v.Now.Add(limits.MaxAdvance)))
	}
	return nil
}

// GivesUpAt is when a claim that joins the queue now leaves it with nothing.
func GivesUpAt(lease demand.Lease, now time.Time) time.Time {
	deadline := now.Add(lease.Wait)
	if end := firstWindow(lease, now).End; !lease.StartsAt.IsZero() && Reached(end, deadline) {
		return end
	}
	return deadline
}

// Reached reports whether an end, if there is one, has come.
func Reached(end, now time.Time) bool { return !end.IsZero() && !now.Before(end) }
