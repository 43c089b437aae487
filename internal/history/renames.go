package history

import (
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// renames has, for each name that an instance has had, who had it until when, the earliest first.
type renames map[string][]bearer

// bearer is an instance that had some name until a time.
type bearer struct {
	until time.Time
	// presentName is empty if the instance has been deleted.
	presentName string
}

func renamesOf(versions []store.Version, s *state.State) renames {
	names := renames{}
	for _, version := range versions {
		if version.Record.Kind == api.KindResourceInstance && version.Action != api.ActionCreated {
			present, _ := s.Get(version.Record.ID)
			name := version.Record.Name
			names[name] = append(names[name], bearer{until: version.Until, presentName: present.Name})
		}
	}
	return names
}

// apply gives a copy of some holds, which ended at a time, the present names of their instances.
func (r renames) apply(holds []api.Hold, ended time.Time) []api.Hold {
	renamed := slices.Clone(holds)
	for i, hold := range renamed {
		bearers := r[hold.Instance]
		at, _ := slices.BinarySearchFunc(bearers, ended, func(b bearer, t time.Time) int { return b.until.Compare(t) })
		if at < len(bearers) {
			renamed[i].Instance = bearers[at].presentName
		}
	}
	return renamed
}
