package state

import (
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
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

// EndedMaintenance lists the maintenance that is over, and so no longer in the ledger.
func (s *State) EndedMaintenance() []Object {
	var ended []Object
	s.names.Scan(func(entry nameEntry) bool {
		if entry.kind == api.KindMaintenance && s.ledger.Maintenance(entry.id) == nil {
			object, _ := s.Get(entry.id)
			ended = append(ended, object)
		}
		return true
	})
	return ended
}
