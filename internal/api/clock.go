package api

import "time"

// ClockResetRoute is where an administrator brings the ledger's clock back to the real one.
const ClockResetRoute = "/v1/clock/reset"

// MaxClockAhead is how far the ledger's clock may be ahead of the real one before dibs reports it.
// The ledger's clock never goes back by itself, so it stands still until the real one has caught up.
const MaxClockAhead = 5 * time.Minute

// ClockReset says what a reset of the ledger's clock did.
type ClockReset struct {
	Now              time.Time `json:"now" doc:"On the database's clock, after the reset."`
	MovedBackSeconds float64   `json:"moved_back_seconds" doc:"How far the clock was ahead. With 0, nothing was changed."`
	Claims           int       `json:"claims" doc:"How many claims had their times moved."`
	Tokens           int       `json:"tokens" doc:"How many tokens had their times moved."`
}

// KindClock is the kind of the event that records a [ClockReset]. No stored object has that kind.
const KindClock Kind = "clock"

// ClockName is the id and the name in that event.
const ClockName = "clock"
