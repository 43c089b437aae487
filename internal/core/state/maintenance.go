package state

import (
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// putMaintenance closes the instances of a maintenance, unless it is over.
func (s *State) putMaintenance(object Object) {
	if end := object.Maintenance.End; end.IsZero() || Reached(end, s.clock) {
		s.ledger.RemoveMaintenance(object.ID)
		return
	}
	s.ledger.PutMaintenance(object.ID, *object.Maintenance)
}

// endMaintenance reopens the instances whose maintenance is over. The object stays as a record, so this makes no event.
func (s *State) endMaintenance(now time.Time) {
	for _, maintenance := range s.maintenanceEndedBy(now) {
		s.queue.NoteReopened(s.ledger.ClosedBy(maintenance))
		s.ledger.RemoveMaintenance(maintenance.ID)
	}
}

func (s *State) maintenanceEndedBy(now time.Time) []*ledger.Claim {
	all := s.ledger.AllMaintenance()
	count := 0
	for count < len(all) && all[count].During.EndsBy(now) {
		count++
	}
	return all[:count]
}
