package dashboard

import (
	"encoding/json"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/eventtext"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// released is the status on the page of a claim that no longer exists. The API has no such status.
const released api.ClaimStatus = "released"

// history is the latest events of a claim, newest first.
type history struct {
	Events []eventRow
	// More is true if there are older ones.
	More bool
}

// release says how a claim that no longer exists came to its end.
type release struct {
	Heading, When, By, Why string
	// Successor is the claim that took this one over, if any did.
	Successor link
}

// latestEvents reads the latest events of the claim with an id, as far as the visitor may see them.
func (v *visit) latestEvents(id string) (api.Page[api.Event], error) {
	const maxListed = 20
	if id == "" {
		return api.Page[api.Event]{}, nil
	}
	query := api.EventQuery{Object: id, Newest: true, Limit: maxListed}
	events, err := v.service.Events(v.ctx, v.call, query, nil)
	// The query also finds any other kind of object with the id, and any object that has the id as its name.
	events.Items = slices.DeleteFunc(events.Items, func(e api.Event) bool { return e.ID != id || !e.Kind.IsClaim() })
	return events, err
}

func (v *visit) history(events api.Page[api.Event]) history {
	h := history{More: events.NextCursor != ""}
	for _, event := range events.Items {
		h.Events = append(h.Events, v.eventRow(event))
	}
	return h
}

// releasedClaim shows a claim as the event that deleted it has it.
func (v *visit) releasedClaim(id string, events []api.Event) (claimPage, error) {
	if len(events) == 0 || api.Action(events[0].Action) != api.ActionDeleted {
		return claimPage{}, api.Errorf(api.NotFound, "No such claim",
			"No claim has the id %s. If it was released, its events are no longer kept, or it was another project's.",
			spell.Quote(id))
	}
	deletion := events[0]
	object, claim := lastStateOf(deletion)
	page := v.claimPage(object, claim)
	page.Release = &release{
		Heading: "This claim has been released",
		When:    v.clock.withDistance(deletion.At),
		By:      deletion.Actor,
		Why:     eventtext.Details(deletion, v.clock.short),
	}
	if claim.HeldFrom.IsZero() {
		page.Release.Heading = "This claim left the queue with nothing"
	}
	if successor := deletion.TakenOverBy(); successor != "" {
		page.Release.Successor = v.claimLink(api.Holder{ID: successor, Name: "The claim that took it over"})
	}
	return page, nil
}

// lastStateOf reads a deleted claim from its event, and removes what was true of it only while it existed.
// Of a damaged claim, it gives what can be read.
func lastStateOf(deletion api.Event) (api.Object, api.Claim) {
	object, claim := decodeClaim[api.Reservation](deletion.Object)
	if deletion.Kind == api.KindResourceGroup {
		object, claim = decodeClaim[api.ResourceGroup](deletion.Object)
	}
	claim.ID = deletion.ID
	claim.Name = &deletion.Name
	claim.Project = &deletion.Project
	claim.Status = released
	claim.Health = ""
	claim.Queue = nil
	claim.Drained = nil
	return object, claim
}

func decodeClaim[T api.Object](body json.RawMessage) (api.Object, api.Claim) {
	var object T
	_ = json.Unmarshal(body, &object)
	return object, *api.ClaimOf(&object)
}
