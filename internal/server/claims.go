package server

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
)

type (
	awaitRequest struct {
		ByID
		Wait  string `query:"wait" doc:"If the claim is pending, answer once it is not, or after this long; at most 25s at a time."`
		Until string `query:"until" enum:"preempted" doc:"Makes the wait last until the claim is pre-empted, has expired or is released."`
	}
	createClaimRequest[T any] struct {
		Keyed
		DryRun bool `query:"dry_run" doc:"Answer with the grant or the refusal, and change nothing."`
		Body   T
	}
	releaseRequest struct {
		ByID
		Keyed
		Reason string `query:"reason" doc:"Recorded in the event log."`
		Force  bool   `query:"force" doc:"Record that the release is forced. This allows nothing more."`
	}
	rejoinRequest struct {
		ByID
		Keyed
	}
	releaseExpiredRequest struct {
		Body api.ExpiredRelease
	}
	// claimReply is the reply to a creation, whose status says whether the claim was granted or has to wait.
	claimReply[T any] struct {
		Status int
		Body   T
	}
)

// addClaims registers the routes of reservations or of resource groups.
func addClaims[T api.Object](h *handler, claims service.Claims[T]) {
	kind := api.KindOf[T]()
	one := kind.Route() + "/{id}"
	noun := kind.Noun()

	add(h, operation(http.MethodPost, kind.Route(), "Create "+noun, http.StatusCreated),
		func(ctx context.Context, call service.Call, in *createClaimRequest[T]) (*claimReply[T], error) {
			if in.DryRun {
				return dryRun(ctx, claims, call, in.Body)
			}
			return replyWithNewClaim(claims.Create(ctx, in.withKey(call), in.Body))
		})
	// Huma documents one status for a success, so the others are added by hand.
	responses := h.api.OpenAPI().Paths[kind.Route()].Post.Responses
	responses["202"] = &huma.Response{Description: "Pending in the queue", Content: responses["201"].Content}
	responses["200"] = &huma.Response{Description: "What a dry run would be granted", Content: responses["201"].Content}

	addList[T](h, claims)
	addUpdate(h, claims.Collection)
	add(h, get(one, "Get "+noun),
		func(ctx context.Context, call service.Call, in *awaitRequest) (*reply[T], error) {
			return getClaim(ctx, claims, call, in)
		})
	add(h, operation(http.MethodDelete, one, "Delete "+noun, http.StatusNoContent),
		func(ctx context.Context, call service.Call, in *releaseRequest) (*struct{}, error) {
			if in.Force {
				return &struct{}{}, claims.ForceRelease(ctx, in.withKey(call), in.ID, in.Reason)
			}
			return &struct{}{}, claims.Release(ctx, in.withKey(call), in.ID, in.Reason)
		})
	releaseExpired := kind.Route() + "/release-expired"
	add(h, operation(http.MethodPost, releaseExpired, "Delete expired "+noun+"s", http.StatusNoContent),
		func(ctx context.Context, call service.Call, in *releaseExpiredRequest) (*struct{}, error) {
			return &struct{}{}, claims.ReleaseExpired(ctx, call, in.Body)
		})
	add(h, operation(http.MethodPost, one+api.RejoinSuffix, "Requeue "+noun, http.StatusCreated),
		func(ctx context.Context, call service.Call, in *rejoinRequest) (*claimReply[T], error) {
			return replyWithNewClaim(claims.Rejoin(ctx, in.withKey(call), in.ID))
		})
	h.api.OpenAPI().Paths[one+api.RejoinSuffix].Post.Responses["202"] = responses["202"]
	addAction(h, "/renew", "Renew "+noun, claims.Renew)
	addAction(h, api.RepairSuffix, "Repair "+noun, claims.Repair)
	addAction(h, api.HandOverSuffix, "Hand over "+noun, claims.HandOver)
}

func replyWithNewClaim[T api.Object](created T, err error) (*claimReply[T], error) {
	if api.ClaimOf(&created).Status == api.Pending {
		return &claimReply[T]{http.StatusAccepted, withHintText(created)}, err
	}
	return &claimReply[T]{http.StatusCreated, created}, err
}

// getClaim reads a claim. If the request has a wait, it gives a pending claim that long to leave the queue,
// or any claim that long to be pre-empted.
func getClaim[T api.Object](
	ctx context.Context, claims service.Claims[T], call service.Call, in *awaitRequest,
) (*reply[T], error) {
	if in.Wait == "" {
		return replyWith(claims.Get(ctx, call, in.ID))
	}
	wait, problems := demand.Duration(api.Root.Field("wait"), in.Wait)
	if len(problems) > 0 {
		return nil, problems.Err()
	}
	return poll(ctx, wait, func(stop <-chan struct{}) (T, error) {
		if in.Until == api.UntilPreempted {
			return claims.AwaitNotice(ctx, call, in.ID, stop)
		}
		return claims.Await(ctx, call, in.ID, stop)
	})
}
