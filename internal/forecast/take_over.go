package forecast

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// A take-over is decided as an edit of the claim that has the name, and so needs what that claim asks for.
// A fleet has only the holds of granted claims, so such a claim is read by itself, unless the plan has it.

// ClaimReader reads the claim of a kind with an id.
type ClaimReader func(ctx context.Context, kind api.Kind, id string) (*Object, error)

// ClaimReaderOf reads claims from dibs.
func ClaimReaderOf(dibs *client.Client) ClaimReader {
	return func(ctx context.Context, kind api.Kind, id string) (*Object, error) {
		if kind == api.KindReservation {
			claim, err := client.Get[api.Reservation](ctx, dibs, id)
			return Read(claim, nil), err
		}
		claim, err := client.Get[api.ResourceGroup](ctx, dibs, id)
		return Read(claim, nil), err
	}
}

// ReadExisting gives each change the granted claim of the fleet that it would take over, if any.
func ReadExisting(ctx context.Context, fleet api.Fleet, changes []Change, read ClaimReader) error {
	if !slices.ContainsFunc(changes, func(c Change) bool { return c.mayTakeOver() }) {
		return nil
	}
	start := newScenario(fleet)
	for i := range changes {
		if err := start.readExisting(ctx, &changes[i], read); err != nil {
			return err
		}
	}
	return nil
}

func (s *scenario) readExisting(ctx context.Context, c *Change, read ClaimReader) error {
	live, found := s.takenOverBy(c)
	if !found || s.specOf(live, c) != nil {
		return nil
	}
	var err error
	c.existing, err = read(ctx, live.Kind, live.ID)
	return err
}

// mayTakeOver reports whether a change makes a new claim that takes over any other of its name.
func (c *Change) mayTakeOver() bool {
	return c.After != nil && c.Action != Update && c.After.demand().TakesOver
}

// takenOverBy finds the claim that a change would take over now.
func (s *scenario) takenOverBy(c *Change) (state.Object, bool) {
	if !c.mayTakeOver() {
		return state.Object{}, false
	}
	return s.state.TakenOverBy(state.CreateClaim{Object: c.After.withID(c.Address)}, s.caller)
}

// specOf finds a live claim with what it asks for, in the scenario or in a change. It is nil if neither has that.
func (s *scenario) specOf(live state.Object, c *Change) *Object {
	if live.Claim.State == api.StatePending {
		return &Object{Kind: live.Kind, ID: live.ID, Name: live.Name, Group: live.Claim.Group, parsed: live}
	}
	if written, isOwn := s.written[live.ID]; isOwn {
		return written.claim
	}
	for _, known := range []*Object{c.Before, c.existing} {
		if known != nil && known.ID == live.ID && known.parsed.Claim.Demand != nil {
			return known
		}
	}
	return nil
}

// existingFor is the claim that a change takes over, as the state machine needs it, and as it was read.
// Both are nil if the change takes over none.
func (s *scenario) existingFor(c *Change) (*state.Object, *Object) {
	live, found := s.takenOverBy(c)
	if !found {
		return nil, nil
	}
	spec := s.specOf(live, c)
	if spec == nil {
		spec = c.After // Nothing has read it. After a killed apply, it asks for the same.
	}
	live.Claim.Demand = spec.parsed.Claim.Demand
	return &live, spec
}

// takeOverNote says whose claim a change takes over. It is empty if that is none, or the one that it replaces.
func (w writtenClaim) takeOverNote(c *Change) string {
	if w.tookOver.ID == "" || (c.Before != nil && c.Before.ID == w.tookOver.ID) {
		return ""
	}
	made := "has no origin, so no Terraform apply has recorded it as its own"
	switch {
	case w.tookOver.ID != w.edited.ID:
		made = "this plan also makes"
	case w.edited.Origin != "":
		made = "has the origin " + spell.Quote(w.edited.Origin)
	}
	const format = "It takes over the %s, which %s. Whoever manages that claim loses it. " +
		"If an apply that was killed left it behind, that is as it should be. Otherwise choose another name."
	return fmt.Sprintf(format, w.tookOver, made)
}

// ownerNote says who alone may make a take-over, if the scenario does not know whose the new claim would be.
func (s *scenario) ownerNote(w writtenClaim) string {
	owner := w.tookOver.Claim.Owner
	if owner == "" || s.owner != "" || w.claim.claim.Owner != "" {
		return ""
	}
	const format = "The %s belongs to %s, so an apply by any other owner is refused."
	return fmt.Sprintf(format, w.tookOver, spell.Quote(owner))
}

// takeOverWarning says whose claim a change takes over. It passes over what a killed apply has left behind, which
// is a claim that has the same origin and is not in the state.
func (p *Preview) takeOverWarning(c *Change, w writtenClaim) []Finding {
	note := w.takeOverNote(c)
	if note == "" {
		return nil
	}
	hasSameOrigin := w.edited.ID == w.tookOver.ID && w.edited.Origin != "" && w.edited.Origin == w.claim.Origin
	switch {
	case p.inState.has(w.tookOver.ID):
		note = fmt.Sprintf("It takes over the %s, which another resource of this state manages. %s",
			w.tookOver, sharedNameAdvice)
	case hasSameOrigin && p.inState.noteTakenOver(w.tookOver.ID):
		return nil
	}
	return []Finding{warning(takeOverSummary, strings.TrimSpace(note+" "+p.scenario.ownerNote(w)))}
}

const (
	takeOverSummary  = "Apply will take over an existing claim"
	sharedNameAdvice = "If both resources stay, they take the claim from each other at every apply, " +
		"so give one of them another name."
)

// KeepClaim notes that the plan keeps a claim of its state. Terraform may plan a new resource before it has read
// the old ones. So if one has taken this claim over without a warning, the warning is given here.
func (p *Preview) KeepClaim(id string) []Finding {
	if !p.inState.wasTakenOver(id) {
		return nil
	}
	return []Finding{warning(takeOverSummary,
		"A new resource of this plan has the name of this claim, and takes it over. "+sharedNameAdvice)}
}
