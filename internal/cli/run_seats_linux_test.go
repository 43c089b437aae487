package cli_test

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func usesSeatsFromAnyHost(r runner) {
	custom := new(string(api.Custom))
	licences := api.Device{Class: custom, Model: "matlab", Count: new(int64(20))}
	dibstest.Create(r.Fleet, api.ResourceInstance{Name: "flexlm", Type: "server", Devices: []api.Device{licences}})
	const describe = `echo $DIBS_INSTANCE "[$CUDA_VISIBLE_DEVICES] [$DIBS_DEVICE_INDICES]"`
	r.expectOutput("--device matlab:2 --class CUSTOM", describe, "flexlm [] []")

	seats := api.Request{
		Name:      new("a-seats"),
		Resources: &api.Resources{Device: &api.DeviceRequest{Class: custom, Name: new("matlab")}},
	}
	card := api.Request{
		Name:      new("card"),
		Selector:  &api.Selector{Instance: &r.host},
		Resources: &api.Resources{GPU: new(api.Quantity("H100:1"))},
	}
	dibstest.Create(r.Fleet, api.Reservation{Claim: api.Claim{Name: new("here")}, Requests: []api.Request{seats, card}})
	r.expectOutput("--in here", describe, r.host+" [0] [0]")

	card.Selector = &api.Selector{Instance: new("0-elsewhere")}
	dibstest.Create(r.Fleet, api.Reservation{Claim: api.Claim{Name: new("far")}, Requests: []api.Request{seats, card}})
	r.do("run --in far true").Expect(r.t, 125, "Nothing on this host")
	r.prints("status", "MODEL SEATS HELD FREE", "matlab 20 2 18", "CARDS SEATS", "H100:2 matlab:2")
}
