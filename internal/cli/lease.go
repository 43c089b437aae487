package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/supervise"
)

// lease is the claim under a running command, with its times on this machine's clock.
type lease struct {
	claim claims.Claim
	ttl   time.Duration
	// asked is when the request left that last set the lease's end.
	asked time.Time
	// err is why the latest renewal failed, and lost says that none will succeed.
	err  error
	lost bool
}

// deadline ends the command before the lease. It compares no two clocks: dibs
// says how much was left when it answered, which was after it was asked.
func (l lease) deadline() supervise.Deadline {
	const longestMargin, longestGrace = 5 * time.Second, 10 * time.Second
	margin, grace := min(l.ttl/10, longestMargin), min(l.ttl/10, longestGrace)
	kill := l.asked.Add(l.claim.ExpiresAt.Sub(l.claim.UpdatedAt) - margin)
	if l.lost {
		kill = time.Now().Add(grace)
	}
	return supervise.Deadline{Terminate: kill.Add(-grace), Kill: kill}
}

func (l lease) renewAt() time.Time { return l.asked.Add(l.ttl / 4) }

// refreshed renews the lease if that is due, and else only sees that it has not been released.
func (l lease) refreshed(ctx context.Context, dibs *client.Client) lease {
	var current claims.Claim
	var err error
	if now := time.Now(); now.Before(l.renewAt()) {
		current, err = l.claim.Get(ctx, dibs)
	} else {
		var renewed api.Reservation
		renewed, l.err = client.KeepAlive(ctx, dibs, l.claim.ID)
		if l.err == nil {
			l.claim, l.asked = claims.Of(renewed), now
		}
	}
	switch err = cmp.Or(err, l.err); {
	case api.HasCode(err, api.NotFound):
		l.lost, l.err = true, api.Errorf(api.NotFound, "Lease lost", "The %s was released by someone else. `dibs events --object %s` says who, and why.", l.claim, l.claim.ID)
	case api.HasCode(err, api.Conflict), current.Status == api.Expired:
		l.lost, l.err = true, api.Errorf(api.Conflict, "Lease lost", "The %s has expired. A longer --ttl outlasts a longer pause or outage.", l.claim)
	}
	return l
}

// keep renews the lease and reports each attempt, until it is lost or ctx ends.
func (l lease) keep(ctx context.Context, dibs *client.Client, news chan<- lease) {
	const lookEvery = 5 * time.Second
	for !l.lost {
		pause := time.Until(l.renewAt())
		if l.err != nil {
			pause = l.ttl / 20
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(pause, lookEvery)):
		}
		l = l.refreshed(ctx, dibs)
		select {
		case <-ctx.Done():
			return
		case news <- l:
		}
	}
}

// release tries for no longer than the lease would take to run out by itself.
func (l lease) release(ctx context.Context, dibs *client.Client) error {
	released := make(chan error, 1)
	go func() { released <- l.claim.Release(ctx, dibs, "Its command ended.") }()
	select {
	case err := <-released:
		return err
	case <-time.After(l.ttl):
		return errors.New("No answer came.")
	}
}
