package state

import (
	"cmp"
	"errors"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ownership"
)

// HandOver gives a granted or waiting claim another owner. The claim keeps its hardware, its lease and its place in
// the queue. One that has that owner already gives no event. Only an admin may ask for this.
type HandOver struct {
	// Claim needs its id, name and project and, if it has expired, its state and window.
	Claim Object
	Owner string
	// Reason is recorded with the event.
	Reason string
}

func (h HandOver) decide(s *State, _ Context) ([]Event, error) {
	claim, found := s.Get(h.Claim.ID)
	switch {
	case h.Claim.Claim.State == api.StateExpired:
		return nil, checkGranted(h.Claim)
	case !found:
		return nil, changedSinceRead(h.Claim)
	case claim.Problem != "":
		return nil, unreadable(claim)
	case claim.Claim.Owner == h.Owner:
		return nil, nil
	}
	claim.Claim.Owner = h.Owner
	return []Event{{Action: api.ActionUpdated, Object: claim, Reason: h.Reason}}, nil
}

// CallerOf is the caller of a context as the rules of ownership see it. Whoever is no member counts as an admin.
func (s *State) CallerOf(c Context) api.Caller {
	if c.Caller.Project == "" {
		return api.Caller{Role: api.Admin, Owner: c.Owner}
	}
	project, found := s.Named(api.KindProject, c.Caller.Project)
	return api.Caller{
		Role: api.Member, Project: c.Caller.Project, Owner: c.Owner,
		OwnersOnly: found && project.Limits.OwnersOnly,
	}
}

// checkMayChange refuses a member the claim of another project or, under owners_only, of another owner.
// Every command with which a member changes a claim calls it. It goes by the state's own claim, if there is one.
func (s *State) checkMayChange(c Context, claim Object) error {
	if live, found := s.Get(claim.ID); found {
		claim = live
	}
	return cmp.Or(CheckReach(c.Caller, claim.Project), ownership.CheckChange(s.CallerOf(c), claim.owned()))
}

// ownerOfNew is the owner that a new claim gets. The claim has its project.
func (s *State) ownerOfNew(c Context, claim Object) (string, error) {
	if rejoins := claim.Claim.Ticket != 0; rejoins {
		return claim.Claim.Owner, s.checkMayChange(c, claim)
	}
	named := claim.Claim.Owner
	return cmp.Or(named, c.Owner), ownership.CheckNewOwner(s.CallerOf(c), ownership.Claim{}, named)
}

// withWhomToAsk adds the owners of a refusal's blockers to its detail. Any other error, and nil, stay as they are.
func withWhomToAsk(err error, c Context) error {
	refusal, isRefusal := errors.AsType[*api.Error](err)
	if !isRefusal || len(refusal.Facts.Blockers) == 0 {
		return err
	}
	return ownership.WithWhomToAsk(refusal, c.Owner)
}

func (o Object) owned() ownership.Claim {
	return ownership.Claim{Kind: o.Kind, Name: o.Name, Project: o.Project, Owner: o.Claim.Owner}
}
