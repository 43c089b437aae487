package dashboard

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// The time between reloads of a page that reloads itself.
const (
	minRefreshSeconds     = 5
	defaultRefreshSeconds = 30
)

// layout is the header and the footer around every page. Before sign-in, it has no tabs and no footer.
type layout struct {
	Title string
	Tabs  []tab
	// Who names the token and its role, or the local database.
	Who string
	// SignOut is true if the visitor has a session, which can be ended. A token in a header cannot.
	SignOut bool

	// ClockAhead says how far the ledger's clock is ahead of the real time. It is empty if the clock is right.
	ClockAhead string

	Now, Zone string
	ZoneForm  form
	// Refresh is the time between reloads in seconds, or 0. Toggle is the address that turns reloading on or off.
	Refresh int
	Toggle  address
}

type tab struct {
	link
	Count int64
}

// link is drawn as plain text if To is empty.
type link struct {
	Text    string
	To      string
	Current bool
}

// form is an HTML form that loads the same page again. It keeps some parameters in hidden inputs.
type form struct {
	Action string
	Kept   []parameter
}

type parameter struct{ Key, Value string }

func formOf(a address) form {
	f := form{Action: a.page}
	for _, key := range slices.Sorted(maps.Keys(a.values)) {
		for _, value := range a.all(key) {
			f.Kept = append(f.Kept, parameter{key, value})
		}
	}
	return f
}

func (d *Dashboard) layout(v *visit, r *http.Request, title string) layout {
	l := layout{
		Title:    title,
		Tabs:     v.tabs(),
		Who:      d.Local,
		ZoneForm: formOf(v.address.without(zoneKey)),
		Refresh:  v.address.refreshSeconds(),
	}
	if d.Local == "" {
		_, hasHeader := bearerSecret(r)
		l.Who = describeCaller(v.call.Actor, v.call.Role, v.call.Project)
		l.SignOut = !hasHeader
	}
	// The time is unknown if the fleet could not be read.
	if !v.clock.now.IsZero() {
		l.Now = v.clock.now.Format("Mon 2 Jan 2006, 15:04:05 ") + zoneAbbreviation(v.clock.now)
		l.Zone = v.clock.now.Location().String()
	}
	if v.clockAhead > 0 {
		l.ClockAhead = roundedDuration(v.clockAhead)
	}
	if l.Refresh == 0 {
		l.Toggle = v.address.with(refreshKey, strconv.Itoa(defaultRefreshSeconds))
	} else {
		l.Toggle = v.address.without(refreshKey)
	}
	return l
}

// describeCaller returns text such as "speech-ci, member of speech".
func describeCaller(actor string, role api.Role, project string) string {
	text := strings.TrimPrefix(actor, "token:") + ", " + string(role)
	if project != "" {
		text += " of " + project
	}
	return text
}

func (v *visit) tabs() []tab {
	return []tab{
		{link: v.tabLink("Fleet", homePage)},
		{link: v.tabLink("Timeline", "timeline")},
		{link: v.tabLink("Find a time", findPage)},
		{link: v.tabLink("Queue", "queue"), Count: v.fleet.Waiting()},
		{link: v.tabLink("My claims", "claims")},
		{link: v.tabLink("Usage", "usage")},
		{link: v.tabLink("Events", "events")},
	}
}

func (v *visit) tabLink(text, page string) link {
	target := v.address.keepingFilters(page).without(ownerKey)
	// A member may filter the fleet by another project, but may not ask for that project's claims, usage or events.
	if slices.Contains([]string{"claims", "usage", "events"}, page) && v.call.Role == api.Member {
		target = target.without(projectKey)
	}
	return link{Text: text, To: target.String(), Current: v.address.page == page}
}
