package store

import (
	"context"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// ClaimVersion names the body that a claim has now.
type ClaimVersion struct {
	ID     string
	BodyID int64
}

// LiveClaimVersions lists the claims that have not expired, in no order.
func (r Reader) LiveClaimVersions(ctx context.Context) ([]ClaimVersion, error) {
	const query = "SELECT id, body_id FROM objects WHERE kind IN ($1, $2) AND " + isLive
	fields := func(v *ClaimVersion) []any { return []any{&v.ID, &v.BodyID} }
	return collect(ctx, r, fields, query, string(api.KindReservation), string(api.KindResourceGroup))
}
