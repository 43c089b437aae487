package replica

import (
	"cmp"
	"sync"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
)

const (
	// forecastWork bounds a forecast to a few seconds, which is enough for several thousand waiters.
	forecastWork = 200_000_000
	// briefWork bounds the forecast in the reply to a write, to about a millisecond.
	briefWork = 50_000
	// Forecasts may take one part in forecastShare of a core. Up to forecastBurst of that can be saved up, so
	// they are made at once unless the fleet is both large and changing all the time.
	forecastShare = 25
	forecastBurst = time.Second
)

// Forecast is the expected start and the reason of each waiter, as they were at one moment.
type Forecast struct {
	starts map[string]time.Time
	queue  *queue.View
	// of is the snapshot that it was made from.
	of    *snapshot
	owner *forecasts
}

// forecasts shares one forecast among all readers, and bounds the time that they spend on making new ones.
type forecasts struct {
	// making is held while a forecast is made.
	making sync.Mutex

	mutex  sync.Mutex
	latest *Forecast
	// paidAt is when the time spent so far will have been earned, by this process's clock.
	paidAt time.Time
}

// Forecast is a forecast for the view, or else the latest one if no more time may be spent on them just now.
// If another reader is making one, it waits for that only if the latest lacks any of the waiters with some ids.
func (r *Replica) Forecast(view View, ids ...string) *Forecast {
	f := &r.forecasts
	latest, mayMake := f.read()
	if latest.isOf(view) || !mayMake {
		return latest
	}
	if !f.making.TryLock() {
		if latest.knows(ids) {
			return latest
		}
		f.making.Lock()
	}
	defer f.making.Unlock()
	if latest, mayMake = f.read(); latest.isOf(view) || !mayMake {
		return latest
	}

	defer f.payFor(time.Now())
	made := &Forecast{view.State.ExpectedStarts(view.Now, forecastWork), view.Queue(), view.snapshot, f}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.latest = made
	return made
}

// BriefForecast is a forecast for the view that takes hardly any time. On a long queue, it has starts only for the
// waiters at the front.
func (r *Replica) BriefForecast(view View) *Forecast {
	return &Forecast{starts: view.State.ExpectedStarts(view.Now, briefWork), queue: view.Queue(), of: view.snapshot}
}

func (f *forecasts) read() (latest *Forecast, mayMake bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.latest, f.latest == nil || time.Until(f.paidAt) < forecastShare*forecastBurst
}

// payFor counts the time since a start as spent.
func (f *forecasts) payFor(start time.Time) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.paidAt.Before(start) {
		f.paidAt = start
	}
	f.paidAt = f.paidAt.Add(forecastShare * time.Since(start))
}

func (f *Forecast) isOf(view View) bool {
	if f == nil || f.of.revision == unwritten {
		return false
	}
	of, now := f.of, view.snapshot
	return of.revision == now.revision && of.stamp == now.stamp && of.plansVersion == now.plansVersion
}

func (f *Forecast) knows(ids []string) bool {
	for _, id := range ids {
		if f == nil {
			return false
		}
		if _, known := f.of.state.Get(id); !known {
			return false
		}
	}
	return f != nil
}

// Reason is why a waiter of a view waits.
func (f *Forecast) Reason(view View, standing queue.Standing, viewer ledger.Viewer) *api.Error {
	fitsFrom := cmp.Or(f.Start(view, standing), standing.AssuredStart)
	if reason := view.Queue().PlainReason(standing); reason != nil {
		return reason.At(fitsFrom)
	}
	// This reason takes a search, so all readers share the one that was found when the forecast was made.
	if f.owner != nil {
		defer f.owner.payFor(time.Now())
	}
	if then, waited := f.queue.Standing(standing.Waiter.ID); waited && f.queue.PlainReason(then) == nil {
		return f.queue.Reason(then, viewer).At(fitsFrom)
	}
	return view.Queue().Reason(standing, viewer).At(fitsFrom)
}

// Start is the expected start of a waiter of a view, or zero if there is none.
func (f *Forecast) Start(view View, standing queue.Standing) time.Time {
	waiter := standing.Waiter
	start := f.starts[waiter.ID]
	isOutOfDate := f.of != view.snapshot && !f.isOf(view)
	assured := standing.AssuredStart
	if isOutOfDate && !assured.IsZero() && assured.Before(waiter.GivesUpAt) {
		return assured
	}
	if start.Before(view.Now) {
		return time.Time{}
	}
	return start
}
