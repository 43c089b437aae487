package dashboard

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// The seconds between reloads of a page.
const shortestRefresh, usualRefresh = 5, 30

// frame is what surrounds every page. A stranger's has no tabs and no footer.
type frame struct {
	Title string
	Tabs  []tab
	// Who is the token and its role, or the local database. Only a session can be signed out of.
	Who     string
	SignOut bool

	Now, Zone string
	ZoneForm  form
	// Refresh is in seconds, or 0. Toggle turns it on or off.
	Refresh int
	Toggle  address
}

type tab struct {
	link
	Count int64
}

// link is a text that may lead somewhere.
type link struct {
	Text    string
	To      string
	Current bool
}

// form asks for a page again, with some parameters kept.
type form struct {
	Action string
	Kept   []parameter
}

type parameter struct{ Key, Value string }

func formOf(at address) form {
	f := form{Action: at.page}
	for _, key := range slices.Sorted(maps.Keys(at.values)) {
		f.Kept = append(f.Kept, parameter{key, at.get(key)})
	}
	return f
}

func (v *visit) frame(d *Dashboard, r *http.Request, title string) frame {
	f := frame{Title: title, Tabs: v.tabs(), Who: d.Local, Zone: v.at.get(zoneKey), ZoneForm: formOf(v.at.without(zoneKey))}
	if d.Local == "" {
		_, byHeader := bearerOf(r)
		f.Who, f.SignOut = who(v.call.Actor, v.call.Role, v.call.Project), !byHeader
	}
	if !v.clock.now.IsZero() {
		f.Now = v.clock.now.Format("Mon 2 Jan 2006, 15:04:05 MST")
	}
	if f.Refresh, f.Toggle = v.at.refresh(), v.at.without(refreshKey); f.Refresh == 0 {
		f.Toggle = v.at.with(refreshKey, strconv.Itoa(usualRefresh))
	}
	return f
}

func who(actor string, role api.Role, project string) string {
	text := strings.TrimPrefix(actor, "token:") + ", " + string(role)
	if project != "" {
		text += " of " + project
	}
	return text
}

func (v *visit) tabs() []tab {
	to := func(text, page string) tab {
		at := v.at.to(page)
		if page == "events" && v.call.Role == api.Member { // who may ask for no other project's
			at = at.without(projectKey)
		}
		return tab{link: link{text, at.String(), v.at.page == page}}
	}
	queue := to("Queue", "queue")
	queue.Count = v.fleet.Waiting()
	return []tab{to("Fleet", home), to("Timeline", "timeline"), queue, to("Events", "events")}
}
