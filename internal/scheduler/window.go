package scheduler

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"slices"
	"time"
)

// Window is the time from Start until just before End or, if that is zero, for ever.
type Window struct {
	Start, End time.Time
}

// Inside lists the ids of the reservations inside a group.
func (f *Fleet) Inside(group string) []string { return slices.Clone(f.inside[group]) }

// Drained lists the instances on which something that a claim holds is drained.
func (f *Fleet) Drained(id string) []string {
	var names []string
	for _, h := range f.holdsOf(id) {
		s := f.site(h.Instance)
		if s != nil && (s.Drain || slices.ContainsFunc(h.Devices, func(d api.DeviceHold) bool { return s.cardAt(d) >= 0 && s.cards[s.cardAt(d)].Drained })) {
			names = append(names, h.Instance)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
