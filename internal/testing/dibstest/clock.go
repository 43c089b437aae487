package dibstest

import (
	"sync"
	"time"
)

// Clock follows the real time until it is first set, and then moves only when told to.
type Clock struct {
	mu  sync.Mutex
	now time.Time
}

// Now is the clock's time.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.now.IsZero() {
		return time.Now()
	}
	return c.now
}

// Set stops the clock at a time.
func (c *Clock) Set(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = now
}

// Resume makes the clock follow the real time again.
func (c *Clock) Resume() { c.Set(time.Time{}) }

// Advance moves the clock, backwards too, and leaves it stopped.
func (c *Clock) Advance(by time.Duration) { c.Set(c.Now().Add(by)) }
