package cli

import (
	"context"
	"encoding/json"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// claim is a reservation or a resource group, which the daily commands treat alike.
type claim struct {
	api.Claim
	object api.Object
}

func claimOf[T api.Object](object T, err error) (claim, error) {
	return claim{*api.ClaimOf(&object), object}, err
}

func (c claim) name() string    { return ptr.Deref(c.Name, "") }
func (c claim) project() string { return ptr.Deref(c.Project, "") }
func (c claim) String() string  { return c.object.Kind().Noun() + " " + spell.Quote(c.name()) }

// MarshalJSON is the API's object with its kind, since a list has both.
func (c claim) MarshalJSON() ([]byte, error) {
	fields, err := json.Marshal(c.object)
	if err != nil {
		return nil, err
	}
	return append([]byte(`{"kind":"`+c.object.Kind()+`",`), fields[1:]...), nil
}

// await is for a pending claim.
func (c claim) await(ctx context.Context, dibs *client.Client, progress func(api.Standing)) (claim, error) {
	if c.object.Kind() == api.KindResourceGroup {
		return claimOf(client.Await(ctx, dibs, api.ResourceGroup{Claim: c.Claim}, progress))
	}
	return claimOf(client.Await(ctx, dibs, api.Reservation{Claim: c.Claim}, progress))
}

// get reads the claim again, which counts as asking after it.
func (c claim) get(ctx context.Context, dibs *client.Client) (claim, error) {
	if c.object.Kind() == api.KindResourceGroup {
		return claimOf(client.Get[api.ResourceGroup](ctx, dibs, c.ID))
	}
	return claimOf(client.Get[api.Reservation](ctx, dibs, c.ID))
}

func (c claim) renew(ctx context.Context, dibs *client.Client, ttl *string) (claim, error) {
	if c.object.Kind() == api.KindResourceGroup {
		return claimOf(client.Renew[api.ResourceGroup](ctx, dibs, c.ID, ttl))
	}
	return claimOf(client.Renew[api.Reservation](ctx, dibs, c.ID, ttl))
}

// release succeeds also if the claim has gone already.
func (c claim) release(ctx context.Context, dibs *client.Client, reason string) error {
	release := client.Release[api.Reservation]
	if c.object.Kind() == api.KindResourceGroup {
		release = client.Release[api.ResourceGroup]
	}
	if err := release(ctx, dibs, c.ID, reason); !api.HasCode(err, api.NotFound) {
		return err
	}
	return nil
}

func (c claim) parts() []api.Part { return api.PartsOf(c.object) }
