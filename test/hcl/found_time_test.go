package hcl_test

import (
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestTheHCLThatTheDashboardOffersBooksWhatItSays(t *testing.T) {
	t.Parallel()
	const project, rack = `${upper("x")} "lab" %{ if }`, "${var.rack}"
	wanted := dibstest.Node("gpu-02", "H100", 8)
	wanted.Attributes = map[string]string{"rack": rack}
	served := dibstest.Mode{Engine: dibstest.Chosen(t).Engine, Network: true}
	fleet := served.New(t, dibstest.Node("gpu-01", "H100", 8), wanted)
	dibstest.Create(fleet, api.Project{Name: project})
	fleet.Clock.Set(time.Now().Truncate(time.Hour).Add(time.Hour + 20*time.Second))
	inTheWay := fleet.MustReserve("H100:8", dibstest.TTL("5h"), func(r *api.Reservation) {
		r.Requests[0].Selector = &api.Selector{Instance: &wanted.Name}
	})

	question := url.Values{
		"gpu": {"H100:4"}, "quantity": {"2"}, "cpu": {"8"}, "memory": {"64Gi"}, "type": {"server"},
		"where": {`rack == "` + rack + `"`}, "for": {project}, "ttl": {"6h"}, "tz": {"Asia/Kolkata"},
	}
	workspace := acctest.Of(t, fleet).Workspace(offeredHCL(t, fleet, question))
	workspace.Apply()
	workspace.ExpectNoChanges()

	all := dibstest.All[api.Reservation](fleet)
	booked := all[slices.IndexFunc(all, func(r api.Reservation) bool { return r.ID != inTheWay.ID })]
	cards := dibstest.Cards(booked.Allocations["default"]...)
	nextMinute := inTheWay.ExpiresAt.Add(40 * time.Second)
	if *booked.Project != project || !booked.HeldFrom.Equal(nextMinute) || len(cards) != 8 || cards[0] != "gpu-02/0" {
		t.Errorf("the project %q has %q from %v, want gpu-02 from %v",
			*booked.Project, cards, booked.HeldFrom, nextMinute)
	}
}

// offeredHCL asks the dashboard's form a question.
func offeredHCL(t *testing.T, fleet *dibstest.Fleet, question url.Values) string {
	t.Helper()
	address := fleet.Settings.Endpoint + "/ui/find?" + question.Encode()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+fleet.Settings.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	found := regexp.MustCompile(`(?s)<pre id="hcl"><code>(.*?)</code>`).FindSubmatch(page)
	if err != nil || found == nil {
		t.Fatalf("the page has no HCL (%v): %s", err, page)
	}
	return html.UnescapeString(string(found[1]))
}
