package server

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
)

// withHintText returns the body of a reply with a text for each hint in the standings of its waiters.
func withHintText[T any](body T) T {
	switch body := any(&body).(type) {
	case *api.Reservation:
		addHintText(&body.Claim)
	case *api.ResourceGroup:
		addHintText(&body.Claim)
	case *api.Page[api.Reservation]:
		for i := range body.Items {
			addHintText(&body.Items[i].Claim)
		}
	case *api.Page[api.ResourceGroup]:
		for i := range body.Items {
			addHintText(&body.Items[i].Claim)
		}
	case *api.Queue:
		for i := range body.Items {
			body.Items[i].Hints = hint.WithText(body.Items[i].Hints)
		}
	}
	return body
}

// addHintText works on a copy of the claim's standing, which the service may share between replies.
func addHintText(claim *api.Claim) {
	if claim.Queue == nil {
		return
	}
	standing := *claim.Queue
	standing.Hints = hint.WithText(standing.Hints)
	claim.Queue = &standing
}
