package replica

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
)

const (
	// forecastWork bounds a forecast to a few seconds, which is enough for several thousand waiters.
	forecastWork = 80_000_000
	// The reply to a write has a forecast only if the queue is no longer than briefQueue, and then only
	// for briefWork, which is a few milliseconds.
	briefQueue = 16
	briefWork  = 200_000
	// Forecasts may take one part in forecastShare of a core. Up to forecastBurst of that can be saved up, so
	// they are made at once unless the fleet is both large and changing all the time.
	forecastShare = 25
	forecastBurst = time.Second
	// For a waiter that the latest forecast lacks, a new one is made once this many times its cost has passed.
	newWaiterPause = 3
	costlyForecast = 100 * time.Millisecond
)

// Forecast is the expected start and the reason of each waiter, as they were at one moment.
type Forecast struct {
	starts map[string]time.Time
	queue  *queue.View
	// of is the snapshot that it was made from.
	of    *snapshot
	owner *forecasts
	// isCostly is set if it is not worth making again only so that its reasons quote the latest renewals.
	isCostly bool
	// diagnosing keeps the time that readers wait for one another from being counted as spent.
	diagnosing sync.Mutex
}

// forecasts shares one forecast among all readers, and bounds the time that they spend on making new ones.
type forecasts struct {
	// making is held while a forecast is made.
	making sync.Mutex

	mutex  sync.Mutex
	latest *Forecast
	// paidAt is when the time spent so far will have been earned, by this process's clock.
	paidAt time.Time
	// pausedUntil is the end of the pause after the latest forecast.
	pausedUntil time.Time
}

// Forecast is a forecast for the view, or else the latest one if no more time may be spent on them just now.
// If another reader is making one, it waits for that only if the latest lacks any of the waiters with some ids.
func (r *Replica) Forecast(view View, ids ...string) *Forecast {
	f := &r.forecasts
	latest, mayMake := f.read(ids)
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
	latest, mayMake = f.read(ids)
	if latest.isOf(view) || !mayMake {
		return latest
	}

	start := time.Now()
	defer f.payFor(start)
	starts := view.State.ExpectedStarts(view.Now, forecastWork)
	made := &Forecast{starts: starts, queue: view.Queue(), of: view.snapshot, owner: f}
	made.isCostly = time.Since(start) > costlyForecast
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.latest = made
	f.pausedUntil = time.Now().Add(newWaiterPause * time.Since(start))
	return made
}

// BriefForecast is a forecast for the view that takes hardly any time. On a long queue, it has starts only for the
// waiters at the front.
func (r *Replica) BriefForecast(view View) *Forecast {
	var work int64
	if view.State.Queue().Len() <= briefQueue {
		work = briefWork
	}
	return &Forecast{starts: view.State.ExpectedStarts(view.Now, work), queue: view.Queue(), of: view.snapshot}
}

func (f *forecasts) read(ids []string) (latest *Forecast, mayMake bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	hasTimeLeft := time.Until(f.paidAt) < forecastShare*forecastBurst
	return f.latest, hasTimeLeft || (!f.latest.knows(ids) && time.Now().After(f.pausedUntil))
}

// payFor counts the time since a start as spent.
func (f *forecasts) payFor(start time.Time) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.paidAt.Before(start) {
		f.paidAt = start
	}
	// The debt is bounded, so that a spell of new waiters does not leave the others with old starts for long after.
	spent := time.Since(start)
	owed := min(time.Until(f.paidAt), forecastShare*forecastBurst) + forecastShare*spent
	f.paidAt = slices.MaxFunc([]time.Time{f.paidAt, time.Now().Add(owed)}, time.Time.Compare)
}

func (f *Forecast) isOf(view View) bool {
	if f == nil || f.of.revision == unwritten {
		return false
	}
	of, now := f.of, view.snapshot
	isUnchanged := of.revision == now.revision && of.stamp == now.stamp
	isAsExpected := f.isCostly && now.state.HasCourseOf(of.state)
	return (isUnchanged || isAsExpected) && of.plansVersion == now.plansVersion
}

func (f *Forecast) knows(ids []string) bool {
	isUnknown := func(id string) bool {
		_, known := f.of.state.Get(id)
		return !known
	}
	return f != nil && !slices.ContainsFunc(ids, isUnknown)
}

// Reason is why a waiter of a view waits.
func (f *Forecast) Reason(view View, standing queue.Standing, viewer ledger.Viewer) *api.Error {
	fitsFrom := cmp.Or(f.Start(view, standing), standing.AssuredStart)
	if reason := view.Queue().PlainReason(standing); reason != nil {
		return reason.At(fitsFrom)
	}
	// This reason takes a search, so all readers share the one that was found when the forecast was made.
	if reason := f.diagnosis(standing.Waiter.ID, viewer); reason != nil {
		return reason.At(fitsFrom)
	}
	return view.Queue().Reason(standing, viewer).At(fitsFrom)
}

func (f *Forecast) diagnosis(id string, viewer ledger.Viewer) *queue.Reason {
	f.diagnosing.Lock()
	defer f.diagnosing.Unlock()
	if f.owner != nil {
		defer f.owner.payFor(time.Now())
	}
	return f.queue.Diagnosis(id, viewer)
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
