package dashboard_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestAClaimsPageShowsItsTermsAsTextAndWhatItWasGranted(t *testing.T) {
	t.Parallel()
	s := newSite(t, dibstest.Node("gpu-01", "H100", 8), dibstest.Node("gpu-02", "A100", 8))
	elastic := func(r *api.Reservation) {
		device := api.DeviceRequest{Names: []string{"H200", "H100"}, Quantity: new(int64(3))}
		r.Requests = []api.Request{{
			Selector:  &api.Selector{MaxQuantity: new(int64(4)), Where: []string{`rack != "<b>"`}},
			Resources: &api.Resources{Device: &device},
		}}
	}
	s.reserve(api.DefaultProject, "train", "", elastic)
	s.get(s.claimAddress("train")).shows("Asks for 12 × H200|H100", "Granted 6 × H100", "Quantity 1 to 4",
		`Where rack != "<b>"`, "Model H200, else H100")

	s.reserve(api.DefaultProject, "next", "", elastic, dibstest.Detached("1h"))
	s.get("queue?model=H100").shows("12 × H200|H100, or as few as 1 of 4 parts")
	s.get("queue?model=A100").lacks("H200|H100")
}
