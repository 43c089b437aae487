package scheduler

import (
	"maps"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Survey is some instances as a viewer may see them at one moment.
// It is cheap to take and shares nothing that changes, so it may be read at
// leisure while the fleet goes on.
type Survey struct {
	Now time.Time

	viewer Viewer
	sites  []*site
	types  map[string]demand.Type
	// carved has, by instance, the reservations inside groups that the viewer may see.
	carved map[string][]*Claim
	// waiting counts the whole queue by project.
	waiting map[string]int64
}

// Survey takes in all the instances, in name order.
func (f *Fleet) Survey(now time.Time, v Viewer) Survey {
	s := Survey{Now: now, viewer: v, sites: slices.Clone(f.sites), types: maps.Clone(f.types), carved: map[string][]*Claim{}, waiting: map[string]int64{}}
	for group := range f.inside {
		for _, c := range f.claimsInside(group) {
			if !v.sees(c) {
				continue
			}
			for _, h := range c.Holds {
				s.carved[h.Instance] = append(s.carved[h.Instance], c)
			}
		}
	}
	for _, w := range f.queue {
		s.waiting[w.Project]++
	}
	return s
}

// Len is the number of instances.
func (s Survey) Len() int { return len(s.sites) }

// Slice keeps the instances from one position until just before another.
func (s Survey) Slice(from, to int) Survey {
	s.sites = s.sites[from:to]
	return s
}

// SortedBy puts the instances in another order of their names.
func (s Survey) SortedBy(compare func(a, b string) int) Survey {
	s.sites = slices.Clone(s.sites)
	slices.SortStableFunc(s.sites, func(a, b *site) int { return compare(a.Name, b.Name) })
	return s
}

// Named keeps the instance with a name, if there is one.
func (s Survey) Named(name string) Survey {
	return s.keep(func(at *site) bool { return at.Name == name })
}

// Name is that of the instance at a position.
func (s Survey) Name(position int) string { return s.sites[position].Name }

// Taken keeps the instances of which anything is held or booked.
func (s Survey) Taken() Survey {
	return s.keep(func(at *site) bool {
		return slices.ContainsFunc(at.entries, func(e entry) bool { return e.claim.span.overlaps(s.remaining()) })
	})
}

func (s Survey) keep(wanted func(*site) bool) Survey {
	var kept []*site
	for _, at := range s.sites {
		if wanted(at) {
			kept = append(kept, at)
		}
	}
	s.sites = kept
	return s
}

// remaining is the time from now on.
func (s Survey) remaining() span { return span{s.Now.UnixMicro(), never} }

// Types lists the fleet's resource types in order.
func (s Survey) Types() []string { return slices.Sorted(maps.Keys(s.types)) }

// Models lists the models of the cards in order.
func (s Survey) Models() []string {
	models := map[string]bool{}
	for _, at := range s.sites {
		for _, b := range at.banks {
			models[b.kind.Value().model] = true
		}
	}
	return slices.Sorted(maps.Keys(models))
}

// Projects lists in order those that have a hold on the instances, or wait.
func (s Survey) Projects() []string {
	projects := maps.Clone(s.waiting)
	for _, at := range s.sites {
		for _, e := range at.entries {
			projects[e.claim.Project]++
		}
	}
	return slices.Sorted(maps.Keys(projects))
}

// Waiting is the length of the queue.
func (s Survey) Waiting() (waiters int64) {
	for _, count := range s.waiting {
		waiters += count
	}
	return waiters
}

// Status sums up the instances. Pending claims have none yet, and all count.
func (s Survey) Status() api.Status {
	counted := map[string]*census{}
	of := func(project string) *census {
		if counted[project] == nil {
			counted[project] = &census{cards: map[string]int64{}, claims: map[*Claim]bool{}}
		}
		return counted[project]
	}
	for project, count := range s.waiting {
		of(project).Pending = count
	}
	now := s.remaining()
	for _, at := range s.sites {
		for _, e := range at.entries {
			if e.claim.span.overlaps(now) {
				of(e.claim.Project).add(at.machine, e, e.claim.span.start > now.start)
			}
		}
	}
	status := api.Status{Now: s.Now.UTC(), Capacity: capacityOf(s.sites, s.Now), Projects: map[string]api.ProjectUsage{}}
	for project, t := range counted {
		t.Devices = map[string]float64{}
		for model, held := range t.cards {
			t.Devices[model] = float64(held) / api.WholeCard
		}
		status.Projects[project] = t.ProjectUsage
	}
	return status
}

// census adds up the holds of one project, which must come instance by instance.
type census struct {
	api.ProjectUsage
	cards  map[string]int64 // in ten-thousandths
	claims map[*Claim]bool
	last   *machine
}

func (t *census) add(m *machine, e entry, booked bool) {
	switch {
	case t.claims[e.claim]:
	case booked:
		t.Scheduled++
	default:
		t.Active++
	}
	if t.claims[e.claim] = true; booked {
		return
	}
	if t.last != m {
		t.Instances, t.last = t.Instances+1, m
	}
	for _, d := range devicesOf(m, e.hold) {
		if i := m.cardAt(d); i >= 0 {
			t.cards[m.cards[i].Model] += d.Fraction
		}
	}
}

// devicesOf is the cards that a hold keeps from others. A whole instance's include any added since the grant.
func devicesOf(m *machine, h *api.Hold) []api.DeviceHold {
	if h.Whole {
		return m.wholeCards()
	}
	return h.Devices
}
