package dashboard

import (
	"cmp"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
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

type chart struct {
	Ruler  ruler
	Tracks []track
}

// track is the leases and bookings of one instance. Those in one lane do not overlap.
type track struct {
	Instance link
	Drained  bool
	Lanes    [][]bar
	// Crowded counts those for which there was no room, and Later those that begin past the edge.
	Crowded, Later int64
}

// bar is one lease or booking. Its label may run on as far as Room, where the next begins.
type bar struct {
	holder
	Left, Width, Room percent
	// Open says that it goes on past the edge.
	Open bool
}

// Filled is the width as a part of the room.
func (b bar) Filled() percent { return percentOf(float64(b.Width), float64(b.Room)) }

func (v *visit) timeline() timelinePage {
	const tracksOnAPage, mostLanes, mostBars = 40, 10, 60
	matched, filters := v.narrowed()
	matched = matched.Taken()
	p := timelinePage{Filters: filters, Chart: chart{Ruler: v.ruler()}, Pager: v.pager(matched.Len(), tracksOnAPage)}
	shown := matched.Slice(p.Pager.from, p.Pager.to)
	p.Legend = v.legend(shown.Status())
	for _, instance := range shown.Instances() {
		p.Chart.Tracks = append(p.Chart.Tracks, v.track(p.Chart.Ruler, instance, mostLanes, mostBars))
	}
	return p
}

func (v *visit) track(r ruler, instance scheduler.Surveyed, mostLanes, mostBars int) track {
	t := track{Instance: v.instanceLink(instance.Name), Drained: instance.Drain}
	var ends []percent // of the lanes
	for _, tenancy := range instance.Tenancies {
		b := bar{Left: r.position(tenancy.StartsAt), Open: tenancy.ExpiresAt.IsZero() || tenancy.ExpiresAt.After(r.end)}
		end := r.position(cmp.Or(tenancy.ExpiresAt, r.end))
		lane := slices.IndexFunc(ends, func(taken percent) bool { return taken <= b.Left })
		switch {
		case !b.Open && !tenancy.ExpiresAt.After(r.start):
		case !tenancy.StartsAt.Before(r.end):
			t.Later++
		case mostBars == 0 || lane < 0 && len(ends) == mostLanes:
			t.Crowded++
		default:
			if lane < 0 {
				lane, ends, t.Lanes = len(ends), append(ends, 0), append(t.Lanes, nil)
			}
			b.holder, b.Width = v.holder(instance, tenancy), end-b.Left
			t.Lanes[lane], ends[lane] = appendBar(t.Lanes[lane], b), end
			mostBars--
		}
	}
	return t
}

func appendBar(lane []bar, b bar) []bar {
	if last := len(lane) - 1; last >= 0 {
		lane[last].Room = b.Left - lane[last].Left
	}
	b.Room = 100 - b.Left
	return append(lane, b)
}
