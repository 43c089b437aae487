package service

import (
	"context"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// clockAheadSeconds is how far the ledger's clock is ahead of the real one, or 0 within [api.MaxClockAhead].
func (s *Service) clockAheadSeconds(ctx context.Context) (float64, error) {
	head, err := s.store.HeadNow(ctx)
	if err != nil || head.Ahead <= api.MaxClockAhead {
		return 0, err
	}
	return head.Ahead.Seconds(), nil
}
