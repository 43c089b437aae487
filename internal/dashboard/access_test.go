package dashboard_test

import (
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/dashboard"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/server"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// crawl follows every link from the fleet's page. To stay finite, it skips the links
// that have several parameters, that move on in time or that turn on reloading.
func (s site) crawl(secret string) (pages []page) {
	s.t.Helper()
	skipped := regexp.MustCompile(`&|ahead=|month=|refresh=`)
	seen := map[string]bool{"fleet": true}
	for todo := []string{"fleet"}; len(todo) > 0; todo = todo[1:] {
		p := s.getAs(secret, todo[0]).is(http.StatusOK)
		pages = append(pages, p)
		for _, link := range p.links() {
			if !seen[link] && !skipped.MatchString(link) {
				seen[link] = true
				todo = append(todo, link)
			}
		}
	}
	return pages
}

func TestNoLinkLeadsAMemberToAnErrorOrToOthersClaims(t *testing.T) {
	t.Parallel()
	s := newLab(t)
	secrets := s.secretsKeptFrom("speech")
	for _, p := range s.crawl(s.member("speech").Secret) {
		expectNone(t, p.url, p.source, secrets)
	}
	var all strings.Builder
	for _, p := range s.crawl(s.viewer().Secret) {
		all.WriteString(p.source)
	}
	for _, secret := range secrets {
		if !strings.Contains(all.String(), secret) {
			t.Errorf("not even a viewer finds %q", secret)
		}
	}
	expectNone(t, "a viewer's pages", all.String(), []string{"speech-ci"})
	s.get("events?kind=token").shows("speech-ci")
}

func TestAMemberCannotSearchForOthersClaims(t *testing.T) {
	t.Parallel()
	s := newLab(t)
	member, segmenter := s.member("speech").Secret, dibstest.Find[api.Reservation](s.Fleet, "segmenter")
	for address, found := range map[string]string{
		"fleet?q=segm": "gpu-03", "fleet?q=" + segmenter.ID: "gpu-03", "timeline?q=warmup": "gpu-01",
		"queue?q=detector": "25 Mar", "events?object=segmenter": "created",
	} {
		s.get(address).shows(found)
		s.getAs(member, address).is(http.StatusOK).lacks(found)
	}
	s.get("instance?name=gpu-03").shows("4 × H100, 24 cores, 192Gi memory")
	s.getAs(member, "instance?name=gpu-03").
		shows("another project’s vision 4 × H100 has begun", "2 × H100, 12 cores").
		lacks("24 cores")
	s.getAs(member, "instance?name=gpu-01").shows("another project’s language").lacks("inside")
	s.getAs(member, "events?project=vision").is(http.StatusForbidden)
	s.getAs(member, "events?kind=token").is(http.StatusForbidden)
}

func TestASignedOutVisitorGetsTheSameFormWhateverThePage(t *testing.T) {
	t.Parallel()
	s := newSite(t, dibstest.Node("gpu-01", "H100", 8))
	form := fetch(t, s.url("fleet"), nil).is(http.StatusUnauthorized).shows("Sign in")
	addresses := []string{
		"timeline", "queue", "events", "instance?name=gpu-01", "instance?name=none", "claim?id=1",
		"fleet?key=" + s.Settings.Token,
	}
	for _, address := range addresses {
		if got := fetch(t, s.url(address), nil).is(http.StatusUnauthorized); got.source != form.source {
			t.Errorf("%s gives a signed-out visitor %s", address, got.text())
		}
	}
	s.getAs("dibs_WRONG", "fleet").is(http.StatusUnauthorized).lacks("gpu-01")
}

func TestAFailedDatabaseIsNotNamedBeforeSignInAndStopsNoReloading(t *testing.T) {
	t.Parallel()
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "private.db"), store.Options{})
	must(t, err)
	svc := service.New(db)
	pages := dashboard.Dashboard{Service: svc, Gate: svc.NewGate("")}
	must(t, db.Close())
	request, reply := httptest.NewRequest(http.MethodGet, "/ui/fleet?refresh=30", nil), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer dibs_unchecked")
	if logged := pages.Serve(reply, request).Err; logged == nil || !strings.Contains(logged.Error(), "private.db") {
		t.Errorf("the log gets %v", logged)
	}
	shown := page{t: t, source: reply.Body.String(), status: reply.Code}
	shown.is(http.StatusServiceUnavailable).shows("its log says why").lacks("private.db")
	if !strings.Contains(reply.Body.String(), `http-equiv="refresh" content="30"`) {
		t.Error("a screen on the wall would show the failure for ever")
	}
}

func (s site) signIn(secret string, headers ...string) *http.Cookie {
	s.t.Helper()
	return fetch(s.t, s.url("fleet"), url.Values{"token": {secret}}, headers...).is(http.StatusSeeOther).cookies[0]
}

func withCookie(t *testing.T, address string, c *http.Cookie) page {
	t.Helper()
	return fetch(t, address, nil, "Cookie", c.Name+"="+c.Value)
}

func TestASessionOpensTheDashboardOnEveryServerAndNothingElse(t *testing.T) {
	t.Parallel()
	s := newSite(t, dibstest.Node("gpu-01", "H100", 8))
	config := server.Config{Database: s.Database, AdminToken: "another-servers-own-token", Now: s.Clock.Now}
	other, err := server.Start(t.Context(), config)
	must(t, err)
	t.Cleanup(func() { must(t, other.Close()) })
	token := dibstest.Create(s.Fleet, api.Token{Name: "größe; \"ops\".1", Role: api.Admin})
	session := s.signIn(token.Secret)

	withCookie(t, other.URL+"/ui/fleet", session).is(http.StatusOK).shows(token.Name, "gpu-01")
	apiURL := s.Settings.Endpoint + "/v1/capacity"
	withCookie(t, apiURL, session).is(http.StatusUnauthorized)
	fetch(t, apiURL, nil, "Authorization", "Bearer "+session.Value).is(http.StatusUnauthorized)
	expectNone(t, "the cookie", session.Value, []string{token.Secret, token.ID})

	own := s.signIn(s.Settings.Token)
	withCookie(t, s.url("fleet"), own).is(http.StatusOK)
	withCookie(t, other.URL+"/ui/fleet", own).is(http.StatusUnauthorized)
}

func TestASessionEndsWithItsTokenOrAfterAWeek(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	lasting := s.signIn(s.viewer().Secret)
	brief := s.signIn(dibstest.Create(s.Fleet, api.Token{Name: "brief", Role: api.Viewer, TTL: new("1h")}).Secret)
	revoked := s.signIn(s.member("default").Secret)
	dibstest.Delete[api.Token](s.Fleet, "default-ci")
	s.member("default") // of the same name
	withCookie(t, s.url("fleet"), revoked).is(http.StatusUnauthorized)

	name, _, _ := strings.Cut(lasting.Value, ".")
	_, sealed, _ := strings.Cut(brief.Value, ".")
	for _, value := range []string{"", ".", name, name + ".", name + "." + sealed, "AA." + sealed, "!.!"} {
		withCookie(t, s.url("fleet"), &http.Cookie{Name: lasting.Name, Value: value}).is(http.StatusUnauthorized)
	}

	withCookie(t, s.url("fleet"), brief).is(http.StatusOK)
	s.Clock.Advance(7*24*time.Hour - time.Second)
	withCookie(t, s.url("fleet"), brief).is(http.StatusUnauthorized).shows("expired")
	withCookie(t, s.url("fleet"), lasting).is(http.StatusOK)
	s.Clock.Advance(time.Second)
	withCookie(t, s.url("fleet"), lasting).is(http.StatusUnauthorized).shows("Sign in again")
}

func TestOtherSitesCannotSignAVisitorInOrOut(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	form := url.Values{"token": {s.Settings.Token}}
	for _, address := range []string{"fleet", "sign-out"} {
		got := fetch(t, s.url(address), form, "Sec-Fetch-Site", "cross-site").is(http.StatusForbidden)
		if len(got.cookies) > 0 {
			t.Errorf("%s set %v", address, got.cookies)
		}
	}
	c := s.signIn(s.Settings.Token, "Sec-Fetch-Site", "same-origin", "Origin", "https://dibs.example.com")
	if !c.Secure || !c.HttpOnly || c.SameSite != http.SameSiteLaxMode {
		t.Errorf("behind a proxy that ends TLS, the cookie is %v", c)
	}
}

func TestAProxyMayServeTheDashboardUnderAPath(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	target, err := url.Parse(s.Settings.Endpoint)
	must(t, err)
	proxy := httptest.NewServer(http.StripPrefix("/tools/dibs", httputil.NewSingleHostReverseProxy(target)))
	defer proxy.Close()
	jar, err := cookiejar.New(nil)
	must(t, err)
	visitor := http.Client{Jar: jar}
	signedIn, err := visitor.PostForm(proxy.URL+"/tools/dibs/ui/queue", url.Values{"token": {s.Settings.Token}})
	must(t, err)
	must(t, signedIn.Body.Close())
	for _, entrance := range []string{"/", "/ui", "/ui/"} {
		response, err := visitor.Get(proxy.URL + "/tools/dibs" + entrance)
		must(t, err)
		must(t, response.Body.Close())
		if response.StatusCode != http.StatusOK || response.Request.URL.Path != "/tools/dibs/ui/fleet" {
			t.Errorf("%s leads to %d %s", entrance, response.StatusCode, response.Request.URL)
		}
	}
}

func TestLookingChangesNothingAndKeepsNoWaiterAlive(t *testing.T) {
	t.Parallel()
	s := newSite(t, dibstest.Node("gpu-01", "H100", 8))
	held := s.MustReserve("H100:8")
	const waiter = `{"name": "forsaken", "wait": "1h", "requests": [{"resources": {"gpu": "H100:1"}}]}`
	asAdmin := []string{"Authorization", "Bearer " + s.Settings.Token}
	send(t, http.MethodPost, s.Settings.Endpoint+"/v1/reservations", waiter, asAdmin...).is(http.StatusAccepted)
	for _, method := range []string{http.MethodPut, http.MethodDelete} {
		send(t, method, s.url("claim?id="+held.ID), "", asAdmin...).is(http.StatusNotFound)
	}
	s.Clock.Advance(api.AskWithin - time.Second)
	s.crawl(s.Settings.Token)
	s.get("queue").shows("forsaken")
	s.Clock.Advance(2 * time.Second)
	s.get("queue").shows("No one is waiting")
	s.get("claim?id=" + held.ID).shows("active")
}

func TestOnlyASessionCanBeSignedOutOf(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	withCookie(t, s.url("fleet"), s.signIn(s.Settings.Token)).shows("Sign out")
	s.get("fleet").lacks("Sign out") // as when a proxy sends the token
}
