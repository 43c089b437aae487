package resources

import (
	"context"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// create makes an object in dibs. A claim gets the provider's origin, and is awaited if it has to queue.
func create[T api.Object](ctx context.Context, provider tfschema.ProviderData, object T) (T, error) {
	claim := api.ClaimOf(&object)
	if claim != nil {
		claim.Origin = &provider.Origin
	}
	var lastStanding api.Standing
	progress := func(standing api.Standing) {
		lastStanding = standing
		logStanding(ctx, standing)
	}
	patience := func(err error) time.Duration {
		if hasQueued := lastStanding.Code != ""; hasQueued {
			return client.Patience(err, 0)
		}
		return client.Patience(err, takeOverWait(claim))
	}

	var created T
	err := client.Persist(ctx, patience, func() (err error) {
		created, err = client.Claim(ctx, provider.Client, object, progress)
		if refusesOrigin(err) {
			claim.Origin = nil
			created, err = client.Claim(ctx, provider.Client, object, progress)
		}
		return err
	})
	if err != nil && ctx.Err() != nil {
		return created, withLostPlace(err, lastStanding)
	}
	return created, err
}

// takeOverWait is the wait of a claim that may take another over. Like an update, a take-over cannot join the
// queue, so it is retried for that long. Any other new claim spends its wait in the queue. The claim may be nil.
func takeOverWait(claim *api.Claim) time.Duration {
	if claim == nil || ptr.Deref(claim.IfExists, "") != api.IfExistsTakeOver {
		return 0
	}
	wait, _ := parseDuration(ptr.Deref(claim.Wait, defaultWait))
	return wait
}

// refusesOrigin reports whether an error comes from a server that is too old to record origins.
// The provider has checked its origin, so no other server finds fault with it.
func refusesOrigin(err error) bool {
	isAtOrigin := func(problem api.Problem) bool { return problem.Field == "/origin" }
	return api.HasCode(err, api.Invalid) && slices.ContainsFunc(api.ErrorOf(err).Problems, isAtOrigin)
}
