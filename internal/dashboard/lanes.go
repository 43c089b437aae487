package dashboard

import (
	"cmp"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// lanes arranges the bars of a track, each of which has a Label, so that those in one lane do not overlap.
type lanes[Label lease | closure] struct {
	Lanes [][]timeBar[Label]
	// Labels has those of all the bars, in the order of their starts.
	Labels []Label
	// ends has the right edge of the last bar in each lane.
	ends     []percent
	notDrawn int64
}

// trackLimits bounds the size of a track's leases, and that of its closures.
type trackLimits struct{ lanes, bars int }

// timeBar shows one lease or closure.
type timeBar[Label lease | closure] struct {
	Label       Label
	Left, Width percent
	// Room is the width that the label may take, which is up to the next bar in the lane.
	Room percent
	// Open is true if the bar goes on after the axis ends.
	Open bool
}

// Filled returns the bar's width as a share of its room.
func (b timeBar[_]) Filled() percent { return percentOf(float64(b.Width), float64(b.Room)) }

// add puts a bar for a window in the first lane that is free at its start. The bars must come in order of their
// starts, so this is greedy interval partitioning, which uses the fewest lanes. Only a bar that is drawn gets a label.
func (l *lanes[Label]) add(axis timeAxis, limits trackLimits, during ledger.Window, label func() Label) {
	open := during.End.IsZero() || during.End.After(axis.end)
	left := axis.position(during.Start)
	right := axis.position(cmp.Or(during.End, axis.end))
	lane := slices.IndexFunc(l.ends, func(end percent) bool { return end <= left })
	needsNewLane := lane < 0
	if len(l.Labels) == limits.bars || (needsNewLane && len(l.Lanes) == limits.lanes) {
		l.notDrawn++
		return
	}
	if needsNewLane {
		lane = len(l.Lanes)
		l.Lanes = append(l.Lanes, nil)
		l.ends = append(l.ends, 0)
	}

	// The new bar has the rest of the lane as its room, which ends the room of the bar before it.
	if bars := l.Lanes[lane]; len(bars) > 0 {
		previous := &bars[len(bars)-1]
		previous.Room = left - previous.Left
	}
	bar := timeBar[Label]{Label: label(), Left: left, Width: right - left, Room: 100 - left, Open: open}
	l.Lanes[lane] = append(l.Lanes[lane], bar)
	l.ends[lane] = right
	l.Labels = append(l.Labels, bar.Label)
}
