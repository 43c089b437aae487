package dashboard

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
)

// keyParameter carries the secret in a [Link].
const keyParameter = "key"

// Link is the address at which a local dashboard lets in whoever has a secret of letters and digits.
func Link(endpoint, secret string) string {
	return endpoint + Root + home + "?" + keyParameter + "=" + secret
}

// signInPage stands in for any page until its visitor is known.
type signInPage struct {
	Local bool
	// Refusal is nil on a first visit.
	Refusal *api.Error
}

func (signInPage) template() string { return "sign-in" }
func (signInPage) title() string    { return "Sign in" }

// errFirstVisit is the one refusal that the form does not show.
var errFirstVisit = api.Errorf(api.Unauthenticated, "No token", "Sign in first.")

func bearerOf(r *http.Request) (secret string, given bool) {
	return api.BearerSecret(r.Header.Get("Authorization"))
}

// admit takes a token in a header, as from a proxy, or else a session.
func (d *Dashboard) admit(r *http.Request) (service.Call, error) {
	if secret, given := bearerOf(r); given {
		return d.Gate.Admit(r.Context(), secret)
	}
	if cookie, err := r.Cookie(d.cookieName(r)); err == nil {
		return d.Gate.AdmitSession(r.Context(), cookie.Value)
	}
	return service.Call{}, errFirstVisit
}

// signInByForm takes the form that stood in for a page, and goes on to that page.
func (d *Dashboard) signInByForm(w http.ResponseWriter, r *http.Request, page string) (service.Call, error) {
	const longestForm = 16 << 10
	if err := checkOrigin(r); err != nil {
		return service.Call{}, d.turnAway(w, r, err)
	}
	r.Body = http.MaxBytesReader(w, r.Body, longestForm)
	return d.signIn(w, r, strings.TrimSpace(r.PostFormValue("token")), addressOf(page, r.URL.Query()))
}

func (d *Dashboard) signIn(w http.ResponseWriter, r *http.Request, secret string, next address) (service.Call, error) {
	session, call, err := d.Gate.OpenSession(r.Context(), secret)
	if err != nil {
		return call, d.turnAway(w, r, err)
	}
	http.SetCookie(w, d.cookie(r, session))
	redirect(w, next.String())
	return call, nil
}

func (d *Dashboard) signOut(w http.ResponseWriter, r *http.Request) error {
	if err := checkOrigin(r); err != nil {
		return d.turnAway(w, r, err)
	}
	gone := d.cookie(r, "")
	gone.MaxAge = -1
	http.SetCookie(w, gone)
	redirect(w, home)
	return nil
}

func checkOrigin(r *http.Request) error {
	if new(http.CrossOriginProtection).Check(r) != nil {
		return api.Errorf(api.Forbidden, "Form from another site", "Open the dashboard itself, and try again. If you did, have the proxy in front of it pass the Host header on.")
	}
	return nil
}

// cookie has no path, and so gets the folder in which the browser found the dashboard.
func (d *Dashboard) cookie(r *http.Request, session string) *http.Cookie {
	return &http.Cookie{
		Name: d.cookieName(r), Value: session, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://"), // as behind a proxy that ends TLS
	}
}

// cookieName keeps apart the dashboards on one host, which share their cookies.
func (d *Dashboard) cookieName(r *http.Request) string {
	if d.Local != "" {
		return "dibs-ui-" + (&url.URL{Host: r.Host}).Port()
	}
	return "dibs-" + d.Service.DatabaseID()
}

// turnAway answers a stranger, and returns the cause for the log.
func (d *Dashboard) turnAway(w http.ResponseWriter, r *http.Request, cause error) error {
	problem := api.ErrorOf(cause)
	if problem.Code == api.Unauthenticated {
		page := signInPage{Local: d.Local != ""}
		if !errors.Is(cause, errFirstVisit) {
			page.Refusal = problem
		}
		w.Header().Set("WWW-Authenticate", api.Challenge)
		return send(w, problem.Status, frame{Title: page.title()}, page, cause)
	}
	var f frame
	if !api.HasCode(problem, api.Forbidden, api.NoRoute) {
		// The database's failures tell where it is. A page that reloads goes on until they pass.
		problem, f.Refresh = api.DatabaseWithheld(), addressOf(home, r.URL.Query()).refresh()
	}
	f.Title = problem.Title
	return send(w, problem.Status, f, problemPage{problem, address{page: home}}, cause)
}
