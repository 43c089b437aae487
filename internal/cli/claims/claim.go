// Package claims lets the dibs command treat reservations and resource groups alike,
// and finds them by name, id or label.
package claims

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Claim is a reservation or a resource group.
type Claim struct {
	api.Claim
	// Object is the whole [api.Reservation] or [api.ResourceGroup].
	Object api.Object
}

// Of wraps a reservation or a resource group. The hints of a waiter get their text in the command line's words.
func Of[T api.Object](object T) Claim {
	claim := api.ClaimOf(&object)
	if claim.Queue != nil {
		standing := *claim.Queue
		standing.Hints = hint.CommandLine.WithText(standing.Hints)
		claim.Queue = &standing
	}
	return Claim{Claim: *claim, Object: object}
}

// fromReply wraps the results of a call to the client.
func fromReply[T api.Object](object T, err error) (Claim, error) { return Of(object), err }

// Kind says whether the claim is a reservation or a resource group.
func (c Claim) Kind() api.Kind { return c.Object.Kind() }

// IsGroup reports whether the claim is a resource group.
func (c Claim) IsGroup() bool { return c.Kind() == api.KindResourceGroup }

// Name is the claim's name. A stored claim always has one.
func (c Claim) Name() string { return ptr.Deref(c.Claim.Name, "") }

// Project is the claim's project. A stored claim always has one.
func (c Claim) Project() string { return ptr.Deref(c.Claim.Project, "") }

// Priority is the claim's priority, which is 0 unless it was set.
func (c Claim) Priority() int64 { return ptr.Deref(c.Claim.Priority, 0) }

// IsPreemptible reports whether a waiter may cut the claim's lease short.
func (c Claim) IsPreemptible() bool { return ptr.Deref(c.Preemptible, false) }

// IsPreempted reports whether the claim has been given notice. It may have ended since.
func (c Claim) IsPreempted() bool { return !c.PreemptedAt.IsZero() }

// GroupID is the id of the resource group that the claim lies inside, or empty if there is none.
func (c Claim) GroupID() string {
	reservation, _ := c.Object.(api.Reservation)
	return ptr.Deref(reservation.ResourceGroup, "")
}

// Parts lists what the claim was granted.
func (c Claim) Parts() []api.NamedAllocation { return api.AllocationsOf(c.Object) }

// IsOn reports whether the claim was granted anything on the instance with a name.
func (c Claim) IsOn(instance string) bool {
	return slices.ContainsFunc(c.Parts(), func(part api.NamedAllocation) bool { return part.Instance == instance })
}

// String names the claim in a sentence, such as `reservation "train"`.
func (c Claim) String() string { return c.Kind().Noun() + " " + spell.Quote(c.Name()) }

// MarshalJSON writes the API's object with a field "kind" added, since one list has both kinds.
func (c Claim) MarshalJSON() ([]byte, error) {
	object, err := json.Marshal(c.Object)
	if err != nil {
		return nil, err
	}
	fields := bytes.TrimPrefix(object, []byte("{"))
	return fmt.Appendf(nil, `{"kind":%q,%s`, c.Kind(), fields), nil
}

// Await waits until a pending claim has left the queue: see [client.Await].
func (c Claim) Await(ctx context.Context, dibs *client.Client, progress func(api.Standing)) (Claim, error) {
	if c.IsGroup() {
		return fromReply(client.Await(ctx, dibs, api.ResourceGroup{Claim: c.Claim}, progress))
	}
	return fromReply(client.Await(ctx, dibs, api.Reservation{Claim: c.Claim}, progress))
}

// AwaitNotice waits until a granted claim has been pre-empted or has ended: see [client.AwaitNotice].
func (c Claim) AwaitNotice(ctx context.Context, dibs *client.Client) (Claim, error) {
	if c.IsGroup() {
		return fromReply(client.AwaitGroupNotice(ctx, dibs, c.ID))
	}
	return fromReply(client.AwaitNotice(ctx, dibs, c.ID))
}

// Get reads the claim again. This counts as polling it, which keeps a waiter in the queue.
func (c Claim) Get(ctx context.Context, dibs *client.Client) (Claim, error) {
	if c.IsGroup() {
		return fromReply(client.Get[api.ResourceGroup](ctx, dibs, c.ID))
	}
	return fromReply(client.Get[api.Reservation](ctx, dibs, c.ID))
}

// Renew extends the lease: see [client.Renew].
func (c Claim) Renew(ctx context.Context, dibs *client.Client, ttl *string) (Claim, error) {
	if c.IsGroup() {
		return fromReply(client.Renew[api.ResourceGroup](ctx, dibs, c.ID, ttl))
	}
	return fromReply(client.Renew[api.Reservation](ctx, dibs, c.ID, ttl))
}

// Repair moves the degraded parts to other hardware: see [client.Repair].
func (c Claim) Repair(ctx context.Context, dibs *client.Client) (Claim, error) {
	if c.IsGroup() {
		return fromReply(client.Repair[api.ResourceGroup](ctx, dibs, c.ID, api.Repair{}))
	}
	return fromReply(client.Repair[api.Reservation](ctx, dibs, c.ID, api.Repair{}))
}

// Release deletes the claim. It also succeeds if the claim has gone already.
func (c Claim) Release(ctx context.Context, dibs *client.Client, reason string) error {
	release := client.Release[api.Reservation]
	if c.IsGroup() {
		release = client.Release[api.ResourceGroup]
	}
	return ignoreNotFound(release(ctx, dibs, c.ID, reason))
}

// ForceRelease is [Claim.Release], and has the event log say that the release was forced.
func (c Claim) ForceRelease(ctx context.Context, dibs *client.Client, reason string) error {
	release := client.ForceRelease[api.Reservation]
	if c.IsGroup() {
		release = client.ForceRelease[api.ResourceGroup]
	}
	return ignoreNotFound(release(ctx, dibs, c.ID, reason))
}

func ignoreNotFound(err error) error {
	if api.HasCode(err, api.NotFound) {
		return nil
	}
	return err
}

// AwaitStart waits until a booking has begun. It polls, because only the database's clock says when that is.
// Each reading of the booking before its start is passed to observe.
func (c Claim) AwaitStart(ctx context.Context, dibs *client.Client, observe func(Claim)) (Claim, error) {
	const minPause, maxPause = 200 * time.Millisecond, 5 * time.Second
	for c.Status == api.Scheduled {
		observe(c)
		pause := min(max(time.Until(c.HeldFrom), minPause), maxPause)
		select {
		case <-ctx.Done():
			return c, ctx.Err()
		case <-time.After(pause):
		}
		current, err := c.Get(ctx, dibs)
		if err != nil {
			return c, err
		}
		c = current
	}
	return c, nil
}
