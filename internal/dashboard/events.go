package dashboard

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// eventsPage is the changes that the visitor may read, newest first.
type eventsPage struct {
	Filters filters
	Events  []eventRow
	// More says that there are older ones to look through.
	More  bool
	Pager pager
}

func (eventsPage) template() string { return "events" }
func (eventsPage) title() string    { return "Events" }

type eventRow struct {
	Revision                    int64
	At                          string
	Actor, Action, Reason, Kind string
	Object                      link
	Project                     project
}

func (v *visit) events() (content, error) {
	const eventsOnAPage = 50
	page, err := v.service.Events(v.ctx, v.call, api.EventQuery{
		Kind: api.Kind(v.at.get(kindKey)), Object: v.at.get(objectKey), Project: v.at.get(projectKey),
		Newest: true, Limit: eventsOnAPage, Cursor: v.at.get(cursorKey),
	}, nil)
	if err != nil {
		return nil, err
	}
	p := eventsPage{Filters: v.eventFilters(), More: page.NextCursor != ""}
	for _, e := range page.Items {
		p.Events = append(p.Events, v.eventRow(e))
	}
	if v.at.get(cursorKey) != "" {
		p.Pager.Links = append(p.Pager.Links, link{Text: "Newest", To: v.at.without(cursorKey).String()})
	}
	if p.More {
		p.Pager.Links = append(p.Pager.Links, link{Text: "Older", To: v.at.with(cursorKey, page.NextCursor).String()})
	}
	return p, nil
}

func (v *visit) eventFilters() filters {
	kinds := []string{string(api.KindReservation), string(api.KindResourceGroup), string(api.KindResourceInstance), string(api.KindResourceType), string(api.KindProject)}
	projects := v.projects
	switch v.call.Role {
	case api.Admin:
		kinds = append(kinds, string(api.KindToken))
	case api.Member:
		projects = []string{v.call.Project}
	case api.Viewer:
	}
	return v.filters(objectKey, "Object", "Its whole name or id", v.choice(kindKey, "Kind", kinds), v.choice(projectKey, "Project", projects))
}

func (v *visit) eventRow(e api.Event) eventRow {
	row := eventRow{Revision: e.Revision, At: v.clock.exact(e.At), Actor: e.Actor, Action: e.Action, Reason: e.Reason, Kind: e.Kind.Noun(), Object: link{Text: e.Name}}
	if e.Project != "" {
		row.Project = v.project(e.Project)
	}
	switch {
	case e.Action == "deleted":
	case e.Kind.IsClaim():
		row.Object = v.claimLink(api.Holder{ID: e.ID, Name: e.Name})
	case e.Kind == api.KindResourceInstance:
		row.Object = v.instanceLink(e.Name)
	}
	return row
}
