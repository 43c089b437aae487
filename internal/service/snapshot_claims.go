package service

import (
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ownership"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// MayChange reports whether the caller's role, project and owner let it change a claim that it can see.
func (s Snapshot) MayChange(claim api.Claim) bool {
	caller := s.state.CallerOf(s.call.contextAt(s.Fleet.Now))
	owned := ownership.Claim{Project: ptr.Deref(claim.Project, ""), Owner: claim.Owner}
	return s.call.Role != api.Viewer && ownership.CheckChange(caller, owned) == nil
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
