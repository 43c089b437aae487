package service

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// FoundClaims is the live claims that match a search, of those that the caller may see.
type FoundClaims struct {
	IDs map[string]bool
	// Waiters has those of them that are in the queue, in the order of their names.
	Waiters []api.Holder
}

// FindClaims looks for a text, in any case. It matches the whole of a claim's id, or any part of its name, of its
// owner or of a label written as KEY=VALUE.
func (s *Service) FindClaims(ctx context.Context, call Call, text string) (FoundClaims, error) {
	if err := call.mayRead(api.KindReservation); err != nil {
		return FoundClaims{}, err
	}
	view, err := s.replica.View(ctx)
	if err != nil {
		return FoundClaims{}, err
	}
	var labels claimLabels
	err = s.store.Snapshot(ctx, func(db store.Reader) (err error) {
		labels, err = s.labels.read(ctx, db)
		return err
	})
	if err != nil {
		return FoundClaims{}, err
	}

	text = strings.ToLower(text)
	found := FoundClaims{IDs: map[string]bool{}}
	for version, ownLabels := range labels {
		claim, isLive := view.State.Get(version.ID)
		if !isLive || !state.Reaches(call.viewer(), claim.Project) {
			continue
		}
		if claim.ID != text && !anyContains(text, claim.Name, claim.Claim.Owner) && !anyContains(text, ownLabels...) {
			continue
		}
		found.IDs[claim.ID] = true
		if claim.Claim.State == api.StatePending {
			found.Waiters = append(found.Waiters, api.Holder{
				ID: claim.ID, Kind: claim.Kind, Name: claim.Name, Project: claim.Project, Owner: claim.Claim.Owner,
			})
		}
	}
	slices.SortFunc(found.Waiters, func(a, b api.Holder) int {
		return cmp.Or(spell.CompareNames(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	return found, nil
}

// anyContains reports whether any of the texts has a part, in any case. The part must be in lower case.
func anyContains(part string, texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), part) })
}
