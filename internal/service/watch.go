package service

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// watchInterval is how often a process with waiting clients looks for what other
// processes, and time, have done. Its own changes reach them at once.
const watchInterval = 100 * time.Millisecond

// watchers wakes the requests that wait for a claim to change.
type watchers struct {
	// turn is held by the one request that looks at the database for them all.
	turn chan struct{}
	mu   sync.Mutex
	byID map[string][]chan struct{}
}

func newWatchers() watchers {
	return watchers{turn: make(chan struct{}, 1), byID: map[string][]chan struct{}{}}
}

// watch gives a channel that has a value whenever the object may have changed.
func (w *watchers) watch(id string) (changed <-chan struct{}, stop func()) {
	c := make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.byID[id] = append(w.byID[id], c)
	return c, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.byID[id] = slices.DeleteFunc(w.byID[id], func(other chan struct{}) bool { return other == c }); len(w.byID[id]) == 0 {
			delete(w.byID, id)
		}
	}
}

// wake wakes the watchers of the objects that a replica has seen change.
func (w *watchers) wake(news news) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if news.everything {
		news.ids = slices.Collect(maps.Keys(w.byID))
	}
	for _, id := range news.ids {
		for _, c := range w.byID[id] {
			select {
			case c <- struct{}{}:
			default:
			}
		}
	}
}

// sleep waits for a change, and reports false if stop came first.
func (s *Service) sleep(ctx context.Context, changed, stop <-chan struct{}) (bool, error) {
	turn := s.watchers.turn
	var tick <-chan time.Time
	for {
		select {
		case <-changed:
			return true, nil
		case <-stop:
			return false, nil
		case <-ctx.Done():
			return false, ctx.Err()
		case turn <- struct{}{}:
			defer func() { <-s.watchers.turn }() // reached once, as turn is then nil
			turn, tick = nil, time.Tick(watchInterval)
		case <-tick:
			if err := s.read(ctx, func(view) error { return nil }); err != nil {
				return false, err
			}
		}
	}
}
