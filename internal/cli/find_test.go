package cli_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestAClaimIsFoundByItsIDWithoutListingTheOthers(t *testing.T) {
	d := oneNode(t)
	dibstest.Create(d.Fleet, api.Project{Name: "other"})
	d.MustReserve("H100:1", dibstest.Named("first"))
	expired := d.MustReserve("H100:1", dibstest.Named("short"), dibstest.TTL("1m"))
	group := api.ResourceGroup{Claim: api.Claim{Name: new("gang")}, Bundles: []api.Bundle{{"CPU": 1000}}}
	gang := dibstest.Create(d.Fleet, group)
	d.Clock.Advance(time.Hour)
	d.do("show --project other "+gang.ID).Expect(t, 3, "No such claim")
	d.Hooks.WrapTransport = func(next http.RoundTripper) http.RoundTripper { return listSpy{next, t} }
	d.prints("show "+expired.ID, "Name: short", "Status: expired")
	d.prints("show "+strings.ToUpper(gang.ID), "Name: gang")
}

// listSpy fails a test that lists claims by neither name nor id.
type listSpy struct {
	next http.RoundTripper
	t    *testing.T
}

func (s listSpy) RoundTrip(request *http.Request) (*http.Response, error) {
	if query := request.URL.Query(); !query.Has("id") && !query.Has("name") {
		s.t.Errorf("%s lists everything", request.URL)
	}
	return s.next.RoundTrip(request)
}
