package server_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestMetricsCountSeatsApartFromCards(t *testing.T) {
	t.Parallel()
	s := newSite(t).withFleet()
	licences := dibstest.Node("flexlm", "matlab", 20)
	licences.Devices[0].Class = new(string(api.Custom))
	create(s.admin, licences)
	s.admin.get("/metrics").
		shows(`dibs_seats{model="matlab",state="free"} 20`).
		hides(`dibs_cards{model="matlab"`, `_instance{model="matlab"`, `_service{model="matlab"`)
}
