// Package revocation revokes a token, and tells what its owner still has: claims, and other tokens.
// The command line and the provider both use it, so they say the same.
package revocation

import (
	"context"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
)

// Remainder is what the owner of a revoked token still has.
type Remainder struct {
	Owner string
	// Claims are held, booked or waiting, in any project.
	Claims []Claim
	// Tokens are the owner's others.
	Tokens []api.Token
	// Unread, unless nil, is why the claims and tokens are not known. Only then are they nil.
	Unread error
}

// Claim is a live claim in a [Remainder].
type Claim struct {
	api.Holder
	Status api.ClaimStatus `json:"status"`
}

// IsEmpty reports whether the owner is known to have nothing left.
func (r Remainder) IsEmpty() bool { return r.Unread == nil && len(r.Claims)+len(r.Tokens) == 0 }

// Revoke deletes a token. A failure to read what remains does not stop that, and is not its error.
func Revoke(ctx context.Context, dibs *client.Client, token api.Token) (Remainder, error) {
	// An admin's token may be the client's own, with which nothing can be read afterwards.
	var before *Remainder
	if token.Role == api.Admin {
		before = new(remainderOf(ctx, dibs, token))
	}
	if err := client.Delete[api.Token](ctx, dibs, token.ID); err != nil {
		return Remainder{}, err
	}
	after := remainderOf(ctx, dibs, token)
	if after.Unread != nil && before != nil {
		return *before, nil
	}
	return after, nil
}

func remainderOf(ctx context.Context, dibs *client.Client, token api.Token) Remainder {
	owner := token.OwnerOrName()
	reservations, err := liveClaimsOf[api.Reservation](ctx, dibs, owner)
	if err != nil {
		return Remainder{Owner: owner, Unread: err}
	}
	groups, err := liveClaimsOf[api.ResourceGroup](ctx, dibs, owner)
	if err != nil {
		return Remainder{Owner: owner, Unread: err}
	}
	tokens, err := client.List[api.Token](ctx, dibs, api.Query{})
	if err != nil {
		return Remainder{Owner: owner, Unread: err}
	}
	tokens = slices.DeleteFunc(tokens, func(other api.Token) bool {
		return other.ID == token.ID || other.OwnerOrName() != owner
	})
	return Remainder{Owner: owner, Claims: append(reservations, groups...), Tokens: append([]api.Token{}, tokens...)}
}

func liveClaimsOf[T api.Object](ctx context.Context, dibs *client.Client, owner string) ([]Claim, error) {
	objects, err := client.List[T](ctx, dibs, api.Query{Owner: owner, Live: true})
	claims := make([]Claim, len(objects))
	for i := range objects {
		claim := api.ClaimOf(&objects[i])
		holder := api.Holder{
			ID: claim.ID, Kind: api.KindOf[T](), Name: ptr.Deref(claim.Name, ""),
			Project: ptr.Deref(claim.Project, ""), Owner: claim.Owner, ExpiresAt: claim.ExpiresAt,
		}
		if claim.Status == api.Scheduled {
			holder.StartsAt = claim.HeldFrom
		}
		claims[i] = Claim{Holder: holder, Status: claim.Status}
	}
	return claims, err
}
