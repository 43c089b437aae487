package ledger

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// HoldersOf lists the ids of the claims that hold anything on an instance, now or later. Each group is followed
// by those reservations inside it that are on the instance.
func (l *Ledger) HoldersOf(instance string) []string {
	var outer []string
	for _, entry := range l.entriesOn(instance) {
		outer = append(outer, entry.Claim.ID)
	}
	slices.Sort(outer)

	isOnInstance := func(h api.Hold) bool { return h.Instance == instance }
	var ids []string
	for _, id := range slices.Compact(outer) {
		ids = append(ids, id)
		for _, inner := range l.ClaimsInside(id) {
			if slices.ContainsFunc(inner.Holds, isOnInstance) {
				ids = append(ids, inner.ID)
			}
		}
	}
	return ids
}

// WithInstanceRenamed copies holds, and gives those on an instance its new name. Their order stays, so the hosts
// of a TPU slice keep their ranks.
func WithInstanceRenamed(holds []api.Hold, from, to string) []api.Hold {
	renamed := slices.Clone(holds)
	for i := range renamed {
		if renamed[i].Instance == from {
			renamed[i].Instance = to
		}
	}
	return renamed
}
