package replica

import (
	"context"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/stored"
)

// claimsPerRead keeps a query within the number of parameters that both engines allow, and its rows small in memory.
const claimsPerRead = 256

// RecordDue records all that time has done, notices too, if the database can be written to just now.
// It is for whoever is about to read the event log.
func (r *Replica) RecordDue(ctx context.Context) error {
	view, err := r.View(ctx)
	if err == nil && view.State.HasNoticesDue(view.Now) {
		r.TryAdvance(ctx)
	}
	return err
}

// recordNotices records the notices that a write's changes have brought about.
func (t *Txn) recordNotices(ctx context.Context) error {
	demands, err := t.readDemands(ctx, t.State.DemandsToCheck())
	if err != nil {
		return err
	}
	return t.appendAutomatic(ctx, t.State.GiveNotices(t.Now, demands)...)
}

// readDemands reads what the claims with some ids have asked for, by id.
func (t *Txn) readDemands(ctx context.Context, ids []string) (map[string]*demand.Demand, error) {
	demands := map[string]*demand.Demand{}
	for batch := range slices.Chunk(ids, claimsPerRead) {
		records, err := t.DB.GetAll(ctx, batch)
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			demands[record.ID] = stored.Parsed(record).Claim.Demand
		}
	}
	return demands, nil
}
