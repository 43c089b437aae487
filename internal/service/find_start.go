package service

import (
	"context"

	"github.com/google/uuid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
)

// FindStart is [state.State.FindStart] for a reservation. It takes no lock and changes nothing,
// so a caller who may only read may ask too.
func (s *Service) FindStart(ctx context.Context, call Call, reservation api.Reservation) (state.Offer, error) {
	if err := call.mayRead(api.KindReservation); err != nil {
		return state.Offer{}, err
	}
	claim, problems := state.Parse(reservation, nil)
	if len(problems) > 0 {
		return state.Offer{}, problems.Err()
	}
	claim.ID = uuid.NewString()
	claim.Name = generatedNamePrefix[claim.Kind] + claim.ID

	view, err := s.replica.View(ctx)
	if err != nil {
		return state.Offer{}, err
	}
	return view.State.FindStart(claim, call.contextAt(view.Now))
}
