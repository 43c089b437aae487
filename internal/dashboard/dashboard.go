// Package dashboard shows a fleet in a browser.
//
// It only reads, and only through the service as its visitor, so it never has what
// the visitor's role may not see. A page is one reply, with no script and nothing
// else to fetch. Its size is bounded whatever the fleet's, and its address is all
// of its state. Links are relative, so a proxy may serve it under any path.
package dashboard

import (
	"context"
	"net/http"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Root is the path that the pages lie under.
const Root = "/ui/"

// Dashboard serves the pages of one database. It is safe for concurrent use.
type Dashboard struct {
	Service *service.Service
	Gate    *service.Gate
	// Local names the database if the dashboard is one user's own, who signs in by a [Link].
	Local string
}

// Outcome is what there is to log of a request.
type Outcome struct {
	// Route is a method and a path of the dashboard's own, or empty if the request matched none.
	Route string
	Call  service.Call
	Err   error
}

// Serves reports whether a request is for the dashboard.
func Serves(r *http.Request) bool {
	name, under := strings.CutPrefix(r.URL.Path, Root)
	return under && !strings.Contains(name, "/") || isRead(r) && (r.URL.Path == "/" || r.URL.Path+"/" == Root)
}

func isRead(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

// Serve answers a request for which [Serves] is true.
func (d *Dashboard) Serve(w http.ResponseWriter, r *http.Request) Outcome {
	protect(w.Header())
	name, under := strings.CutPrefix(r.URL.Path, Root)
	_, isPage := pages[name]
	switch {
	case !under:
		redirect(w, Root[1:]+addressOf(home, r.URL.Query()).String())
		return Outcome{Route: "GET /"}
	case name == "" && isRead(r):
		redirect(w, addressOf(home, r.URL.Query()).String())
		return Outcome{Route: "GET /"}
	case name == "sign-out" && r.Method == http.MethodPost:
		return Outcome{Route: "POST " + Root + name, Err: d.signOut(w, r)}
	case isPage && r.Method == http.MethodPost:
		call, err := d.signInByForm(w, r, name)
		return Outcome{Route: "POST " + Root + name, Call: call, Err: err}
	case isPage && isRead(r):
		call, err := d.show(w, r, name)
		return Outcome{Route: "GET " + Root + name, Call: call, Err: err}
	default:
		return Outcome{Err: d.turnAway(w, r, api.Errorf(api.NoRoute, "No such page", "The dashboard has nothing at %s.", spell.Quote(r.Method+" "+r.URL.Path)))}
	}
}

// visit is one signed-in request for a page.
type visit struct {
	ctx     context.Context
	service *service.Service
	call    service.Call
	at      address
	// fleet is whole, whatever the filters.
	fleet    scheduler.Survey
	projects []string
	palette  palette
	clock    clock
}

func (d *Dashboard) show(w http.ResponseWriter, r *http.Request, name string) (service.Call, error) {
	at := addressOf(name, r.URL.Query())
	if key := r.URL.Query().Get(keyParameter); key != "" && d.Local != "" {
		return d.signIn(w, r, key, at)
	}
	call, err := d.admit(r)
	if err != nil {
		return call, d.turnAway(w, r, err)
	}
	v := &visit{ctx: r.Context(), service: d.Service, call: call, at: at}
	content, err := v.read()
	if err != nil {
		problem := api.ErrorOf(err)
		return call, send(w, problem.Status, v.frame(d, r, problem.Title), problemPage{problem, v.at.to(home).without(filterKeys...)}, err)
	}
	return call, send(w, http.StatusOK, v.frame(d, r, content.title()), content, nil)
}

func (v *visit) read() (content, error) {
	zone, err := v.at.zone()
	if err != nil {
		v.at = v.at.without(zoneKey)
		return nil, err
	}
	if v.fleet, err = v.service.Survey(v.ctx, v.call); err != nil {
		return nil, err
	}
	v.projects = v.fleet.Projects()
	v.palette, v.clock = newPalette(v.projects), clock{v.fleet.Now.In(zone)}
	if err := v.at.check(); err != nil {
		v.at = v.at.without(statusKey, spanKey, refreshKey) // which would go along to other pages
		return nil, err
	}
	switch v.at.page {
	case "timeline":
		return v.timeline(), nil
	case "queue":
		return v.queue()
	case "events":
		return v.events()
	case "instance":
		return v.instance()
	case "claim":
		return v.claim()
	default:
		return v.overview(), nil
	}
}

// redirect leaves a relative location as it is, which [http.Redirect] does not.
func redirect(w http.ResponseWriter, location string) {
	w.Header().Set("Location", location)
	w.WriteHeader(http.StatusSeeOther)
}
