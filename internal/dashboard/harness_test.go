package dashboard_test

import (
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// page is the response to a plain HTTP request. Redirects are not followed.
type page struct {
	t           testing.TB
	url, source string
	status      int
	header      http.Header
	cookies     []*http.Cookie
}

// fetch takes headers as names and values in turn, and posts the form if there is one.
func fetch(t testing.TB, address string, form url.Values, headers ...string) page {
	t.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	headers = append(headers, "Content-Type", "application/x-www-form-urlencoded")
	return send(t, method, address, form.Encode(), headers...)
}

func send(t testing.TB, method, address, body string, headers ...string) page {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	must(t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	must(t, err)
	defer response.Body.Close()
	source, err := io.ReadAll(response.Body)
	must(t, err)
	return page{t, address, string(source), response.StatusCode, response.Header, response.Cookies()}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s site) getAs(secret, address string) page {
	s.t.Helper()
	return fetch(s.t, s.url(address), nil, "Authorization", "Bearer "+secret)
}

// get reads a page that must be there, as an admin.
func (s site) get(address string) page {
	s.t.Helper()
	return s.getAs(s.Settings.Token, address).is(http.StatusOK)
}

func (p page) is(status int) page {
	p.t.Helper()
	if p.status != status {
		p.t.Fatalf("%s is %d, want %d: %s", p.url, p.status, status, p.text())
	}
	return p
}

var (
	markup = regexp.MustCompile(`(?s)<head>.*</head>|<select.*?</select>|<[^>]*>`)
	hrefs  = regexp.MustCompile(`<a [^>]*?href="([^"#][^"]*)"`)
)

// text is what the page says outside its menus, on one line.
func (p page) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(markup.ReplaceAllString(p.source, " "))), " ")
}

func (p page) links() (links []string) {
	for _, match := range hrefs.FindAllStringSubmatch(p.source, -1) {
		links = append(links, html.UnescapeString(match[1]))
	}
	return links
}

func (p page) shows(phrases ...string) page {
	p.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(p.text(), phrase) {
			p.t.Errorf("%s does not show %q: %s", p.url, phrase, p.text())
		}
	}
	return p
}

func (p page) lacks(phrases ...string) {
	p.t.Helper()
	expectNone(p.t, p.url, p.text(), phrases)
}

func expectNone(t testing.TB, where, text string, phrases []string) {
	t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			t.Errorf("%s has %q", where, phrase)
		}
	}
}

// secretsKeptFrom lists the names, ids and labels of other projects' claims.
func (s site) secretsKeptFrom(project string) (secrets []string) {
	var claims []api.Claim
	for _, r := range dibstest.All[api.Reservation](s.Fleet) {
		claims = append(claims, r.Claim)
	}
	for _, g := range dibstest.All[api.ResourceGroup](s.Fleet) {
		claims = append(claims, g.Claim)
	}
	for _, c := range claims {
		if *c.Project != project {
			secrets = append(secrets, c.ID, *c.Name)
			for _, value := range c.Labels {
				secrets = append(secrets, value)
			}
		}
	}
	return secrets
}
