package service

import (
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/admit"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

func (v view) admission() admit.View {
	return admit.View{Fleet: v.fleet, Projects: v.projects, Groups: v.groups, Now: v.now}
}

func windowOf(record store.Record) scheduler.Window {
	return scheduler.Window{Start: record.StartsAt, End: record.EndsAt}
}

// checkChangeable refuses to edit or renew a claim that holds nothing.
func checkChangeable(record store.Record) error {
	switch {
	case record.Expired():
		return admit.Expired(record.Kind, record.Name, record.EndsAt)
	case record.Pending():
		return admit.Waiting(record.Kind, record.Name)
	default:
		return nil
	}
}

func statusAt(start, now time.Time) api.ClaimStatus {
	if start.After(now) {
		return api.Scheduled
	}
	return api.Active
}
