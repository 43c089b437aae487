package state

import (
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Pressure sums up how far demand exceeds the fleet.
type Pressure struct {
	Waiters int
	// LongestWait is how long the oldest waiter has been in the queue.
	LongestWait time.Duration
	// Preempted counts the claims that have been given notice and have not ended yet.
	Preempted int
}

// Pressure goes through every claim.
func (s *State) Pressure(now time.Time) Pressure {
	var pressure Pressure
	for object := range s.all() {
		if object.Claim.State == api.StatePending {
			pressure.Waiters++
		}
		if object.Claim.State == api.StatePending && !object.Claim.AskedAt.IsZero() {
			pressure.LongestWait = max(pressure.LongestWait, now.Sub(object.Claim.AskedAt))
		}
		if !object.Claim.PreemptedAt.IsZero() {
			pressure.Preempted++
		}
	}
	return pressure
}
