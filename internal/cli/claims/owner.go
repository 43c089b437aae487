package claims

import (
	"context"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ownership"
)

// Caller says who the user is. An older server cannot say, and then gives the zero caller, whom no rule restricts.
func (f Finder) Caller(ctx context.Context) (api.Caller, error) {
	caller, err := f.Client.Caller(ctx)
	if api.HasCode(err, api.NoRoute) {
		return api.Caller{}, nil
	}
	return caller, err
}

// CheckChangeBy gives the refusal that a caller would get for changing or releasing the claim under owners_only.
func (c Claim) CheckChangeBy(caller api.Caller) error {
	claim := ownership.Claim{Kind: c.Kind(), Name: c.Name(), Project: c.Project(), Owner: c.Owner}
	return ownership.CheckChange(caller, claim)
}

// HandOver gives the claim another owner: see [client.HandOver].
func (c Claim) HandOver(ctx context.Context, dibs *client.Client, handOver api.HandOver) (Claim, error) {
	if c.IsGroup() {
		return fromReply(client.HandOver[api.ResourceGroup](ctx, dibs, c.ID, handOver))
	}
	return fromReply(client.HandOver[api.Reservation](ctx, dibs, c.ID, handOver))
}
