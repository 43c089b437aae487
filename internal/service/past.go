package service

import (
	"context"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fleetview"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/history"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// FleetWithPast is the fleet of a snapshot with what the event log says of a window, as far as that has passed.
func (s *Service) FleetWithPast(ctx context.Context, snapshot Snapshot, window ledger.Window) (fleetview.View, error) {
	if !window.Start.Before(snapshot.Fleet.Now) {
		return snapshot.Fleet, nil
	}
	var log history.Log
	err := s.readLog(ctx, func(db store.Reader, head store.Head) (err error) {
		log, err = history.Read(ctx, db, head.Revision, window, history.Limits{
			Events: api.MaxPastEvents, Versions: api.MaxPastVersions,
		})
		return err
	})
	if err != nil {
		return fleetview.View{}, err
	}
	return snapshot.Fleet.WithPast(log.Past(snapshot.state, snapshot.Fleet.Now)), nil
}
