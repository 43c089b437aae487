package forecast_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// warningsOfPlan is the text of the warnings of a plan that creates some reservations in their order.
func warningsOfPlan(t *testing.T, fleet api.Fleet, reservations ...api.Reservation) string {
	var text strings.Builder
	synctest.Test(t, func(t *testing.T) {
		preview := forecast.NewPreview(func(context.Context) (api.Fleet, error) { return fleet, nil })
		for _, reservation := range reservations {
			create := forecast.Change{Action: forecast.Create, After: forecast.Read(reservation, nil)}
			for _, finding := range preview.Add(t.Context(), create) {
				text.WriteString(finding.Summary + ": " + finding.Detail + "\n")
			}
		}
	})
	return text.String()
}

func TestAPlanWarnsInEitherOrderThatAnElasticClaimMayTakeWhatAnotherNeeds(t *testing.T) {
	t.Parallel()
	f := dibstest.New(t, dibstest.Node("a", "H100", 8), dibstest.Node("b", "T4", 1))
	fleet := must(f.Client.Fleet(t.Context()))
	four := dibstest.GPUs("H100:4", dibstest.Named("four"))
	for name, c := range map[string]struct {
		plan  []api.Reservation
		warns bool
	}{
		"elastic first":         {[]api.Reservation{elasticCards(2, 8), four}, true},
		"elastic last":          {[]api.Reservation{four, elasticCards(2, 8)}, true},
		"two elastic claims":    {[]api.Reservation{elasticCards(2, 4), elasticCards(2, 8)}, true},
		"room for its most":     {[]api.Reservation{four, elasticCards(2, 4)}, false},
		"other hardware":        {[]api.Reservation{dibstest.GPUs("T4:1"), elasticCards(2, 9)}, false},
		"no room for its least": {[]api.Reservation{elasticCards(5, 8), four}, false},
	} {
		if got := warningsOfPlan(t, fleet, c.plan...); strings.Contains(got, "max_quantity") != c.warns {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
