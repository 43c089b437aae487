package dashboard_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestTheFleetPageShowsSeatsApartAndAQuotaByTypeWithItsUse(t *testing.T) {
	t.Parallel()
	licences := dibstest.Node("flexlm", "matlab", 40)
	licences.Devices[0].Class = new(string(api.Custom))
	s := newSite(t, licences)
	dibstest.Create(s.Fleet, api.Project{Name: "ml", Quota: &api.Quota{InstancesByType: map[string]int64{"server": 3}}})
	s.reserve("ml", "all", "H100:1", whole("flexlm"))
	s.get("fleet?project=ml").
		shows("Seats by model", "8 more seats", "3 of the type server", "Whole instances held", "1 of the type server").
		lacks("Cards by model")
}
