package lease

import (
	"context"
	"fmt"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// noticeRetryPause is how long to wait after a failed poll for a notice.
const noticeRetryPause = time.Second

// reply is what dibs answered about a claim.
type reply struct {
	claim claims.Claim
	err   error
}

// watchForNotice delivers one reply, as soon as the claim is pre-empted, ends or is released. It delivers nothing
// for a claim that cannot be pre-empted. If the poll keeps failing, the regular checks find the notice instead.
func watchForNotice(ctx context.Context, dibs *client.Client, c claims.Claim) <-chan reply {
	// A reservation inside a resource group is pre-empted with its group.
	if !c.IsPreemptible() && c.GroupID() == "" {
		return nil
	}
	replies := make(chan reply, 1)
	go func() {
		for {
			current, err := c.AwaitNotice(ctx, dibs)
			if err == nil || api.HasCode(err, api.NotFound) {
				replies <- reply{claim: current, err: err}
				return
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(noticeRetryPause):
			}
		}
	}()
	return replies
}

// preemptedState is the state of a claim that has been given notice. The command is asked to end now, and is killed
// shortly before the lease ends, so that nothing of it runs when the next holder starts.
func (h *holding) preemptedState() State {
	c := h.claim
	deadline := h.deadline(c.ExpiresAt.Sub(c.PreemptedAt))
	deadline.Terminate = time.Now()
	left := max(time.Until(deadline.Kill), 0).Round(time.Second)
	return State{
		Deadline: deadline,
		Lost:     h.lost != nil,
		Notice: fmt.Sprintf("The %s was pre-empted, and its lease ends at %s. "+
			"The command is asked to end now, and is killed if it still runs in %s.",
			c, output.Time(c.ExpiresAt), spell.Duration(left)),
		StopReason: api.Errorf(api.Conflict, "Claim was pre-empted",
			"The %s had to give its hardware to a waiter, so the command could not finish. "+
				"Ask again, with --wait to queue for the hardware. `dibs events --object %s` says why.",
			c, c.ID),
	}
}
