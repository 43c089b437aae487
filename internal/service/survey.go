package service

import (
	"context"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
)

// Survey takes in the fleet as the caller may see it now. Reading the result holds up no write.
func (s *Service) Survey(ctx context.Context, call Call) (scheduler.Survey, error) {
	var survey scheduler.Survey
	if err := call.mayRead(api.KindResourceInstance); err != nil {
		return survey, err
	}
	err := s.read(ctx, func(v view) error {
		survey = v.fleet.Survey(v.now, call.viewer())
		return nil
	})
	return survey, err
}

// Status sums up the fleet, and who holds it.
func (s *Service) Status(ctx context.Context, call Call) (api.Status, error) {
	survey, err := s.Survey(ctx, call)
	if err != nil {
		return api.Status{}, err
	}
	return survey.Status(), nil
}
