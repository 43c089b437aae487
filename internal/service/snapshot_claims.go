package service

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// OwnerOf is the owner of the live claim with an id. It is empty if the caller may not see the claim.
func (s Snapshot) OwnerOf(id string) string {
	claim, found := s.state.Get(id)
	if !found || !state.Reaches(s.call.viewer(), claim.Project) {
		return ""
	}
	return claim.Claim.Owner
}

// EndsSoon reports whether a lease that has begun is within its project's expiry_notice of its end, or has been
// pre-empted. A project that has turned the notice off gets the default here. A lease that a running job keeps
// renewing always has little left, and so does not count.
func (s Snapshot) EndsSoon(claim api.Claim) bool {
	if claim.Status != api.Active || claim.ExpiresAt.IsZero() {
		return false
	}
	if !claim.PreemptedAt.IsZero() {
		return true
	}
	object, _ := s.state.Get(claim.ID)
	notice := demand.DefaultExpiryNotice
	if project, found := s.state.Named(api.KindProject, object.Project); found && project.Limits.ExpiryNotice > 0 {
		notice = project.Limits.ExpiryNotice
	}
	return !object.Claim.KeptAlive && claim.ExpiresAt.Sub(s.Fleet.Now) <= notice
}
