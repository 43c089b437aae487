package dashboard

import (
	"encoding/json"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/eventtext"
)

// eventsPage lists the events that the visitor may read, newest first.
type eventsPage struct {
	Filters filters
	Events  []eventRow
	// More is true if the log goes further back than this page.
	More  bool
	Pager pager
}

func (eventsPage) template() string { return "events" }
func (eventsPage) title() string    { return "Events" }

type eventRow struct {
	Revision                     int64
	At                           string
	Actor, Action, Details, Kind string
	Object, Owner                link
	Project                      project
}

func (v *visit) events() (content, error) {
	const eventsPerPage = 50
	query := api.EventQuery{
		Kind:    api.Kind(v.address.get(kindKey)),
		Object:  v.address.get(objectKey),
		Project: v.address.get(projectKey),
		Action:  api.Action(v.address.get(actionKey)),
		Actor:   v.address.get(actorKey),
		Text:    v.address.get(textKey),
		Newest:  true,
		Limit:   eventsPerPage,
		Cursor:  v.address.get(cursorKey),
	}
	events, err := v.service.Events(v.ctx, v.call, query, nil)
	if err != nil {
		return nil, err
	}

	page := eventsPage{Filters: v.eventFilters(), More: events.NextCursor != ""}
	for _, event := range events.Items {
		page.Events = append(page.Events, v.eventRow(event))
	}
	if query.Cursor != "" {
		newest := link{Text: "Newest", To: v.address.without(cursorKey).String()}
		page.Pager.Links = append(page.Pager.Links, newest)
	}
	if page.More {
		older := link{Text: "Older", To: v.address.with(cursorKey, events.NextCursor).String()}
		page.Pager.Links = append(page.Pager.Links, older)
	}
	return page, nil
}

// eventFilters offers only the kinds and projects whose events the visitor may read.
func (v *visit) eventFilters() filters {
	kinds := []string{
		string(api.KindReservation),
		string(api.KindResourceGroup),
		string(api.KindResourceInstance),
		string(api.KindResourceType),
		string(api.KindMaintenance),
		string(api.KindProject),
		string(api.KindSettings),
	}
	if v.call.Role == api.Admin {
		kinds = append(kinds, string(api.KindToken), string(api.KindWebhook))
	}
	var actions []string
	for _, action := range api.Actions() {
		actions = append(actions, string(action))
	}
	f := v.filters(
		v.searchBox(textKey, "Search", "Name, owner, label or reason"),
		v.choice(actionKey, "Action", actions),
		v.choice(kindKey, "Kind", kinds),
		v.choice(projectKey, "Project", v.readableProjects()),
	)
	f.Conditions = []searchBox{
		v.searchBox(objectKey, "Object", "Its whole name or id"),
		v.searchBox(actorKey, "By", "A token or a local user"),
	}
	return f
}

func (v *visit) eventRow(event api.Event) eventRow {
	event.Reason = v.clock.reasonInZone(event)
	row := eventRow{
		Revision: event.Revision,
		At:       v.clock.exact(event.At),
		Actor:    event.Actor,
		Action:   event.Action,
		Details:  eventtext.Details(event, v.clock.exact),
		Kind:     event.Kind.Noun(),
		Object:   v.objectLink(event),
	}
	if event.Kind.IsClaim() {
		var claim struct {
			Owner string `json:"owner"`
		}
		_ = json.Unmarshal(event.Object, &claim) // A damaged claim is listed without its owner.
		row.Owner = v.ownerLink(claim.Owner)
	}
	if event.Project != "" {
		row.Project = v.project(event.Project)
	}
	return row
}

// objectLink names the object of an event, and links to its page if it has one.
func (v *visit) objectLink(event api.Event) link {
	switch {
	case event.Kind.IsClaim():
		return v.claimLink(api.Holder{ID: event.ID, Name: event.Name})
	case event.Kind == api.KindResourceInstance && v.fleet.Has(event.Name):
		return v.instanceLink(event.Name)
	default:
		return link{Text: event.Name}
	}
}
