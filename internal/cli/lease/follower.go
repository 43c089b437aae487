package lease

import (
	"context"
	"fmt"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
)

const (
	// clockMaxAge is how long a reading of the database's clock is used, since either clock may be set meanwhile.
	clockMaxAge = time.Minute
	// minPause keeps the checks just before a deadline from following each other without a break.
	minPause = 100 * time.Millisecond
)

// Follower follows a lease that it does not renew. The deadline moves when the claim's owner renews or shortens it.
type Follower struct {
	holding holding
	// readErr is why the latest read of the claim failed.
	readErr error
}

// NewFollower tracks an active claim, of which a command uses the given allocation.
func NewFollower(ctx context.Context, dibs *client.Client, c claims.Claim, used api.Allocation) (*Follower, error) {
	clock, err := readClock(ctx, dibs)
	if err != nil {
		return nil, err
	}
	return &Follower{holding: holding{dibs: dibs, claim: c, used: used, clock: clock}}, nil
}

// State implements [Tracker].
func (f *Follower) State() State {
	c := f.holding.claim
	if c.IsPreempted() {
		return f.holding.preemptedState()
	}
	length := noEnd
	if !c.ExpiresAt.IsZero() {
		length = c.ExpiresAt.Sub(c.HeldFrom)
	}
	state := State{Deadline: f.holding.deadline(length)}
	if f.holding.lost != nil {
		state.Lost = true
		state.StopReason = f.holding.lost
		return state
	}
	state.StopReason = stoppedError(fmt.Sprintf(
		"The lease of the %s ends at %s. `dibs renew` extends a lease, also while a command runs in it.",
		c, output.Time(c.ExpiresAt)))
	if f.readErr != nil {
		state.Warning = fmt.Sprintf("The %s cannot be read, so its release or renewal would go unnoticed. %s",
			c, output.Error(f.readErr))
	}
	return state
}

func (f *Follower) held() *holding { return &f.holding }

// pause gets shorter as the deadline comes near, so that a late renewal still saves the command.
func (f *Follower) pause() time.Duration {
	if f.holding.claim.IsPreempted() {
		return checkInterval // no renewal can come
	}
	return max(time.Until(f.State().Deadline.Terminate)/4, minPause)
}

func (f *Follower) check(ctx context.Context) {
	f.readErr = f.holding.read(ctx)
	hasEnd := !f.holding.claim.ExpiresAt.IsZero()
	if f.readErr == nil && hasEnd && time.Since(f.holding.clock.local) >= clockMaxAge {
		f.holding.rereadClock(ctx)
	}
}
