package service_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestConnectionsThatRaceNeverShareACard(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, dibstest.Node("a", "H100", 8), dibstest.Node("b", "H100", 8))
	var (
		racers sync.WaitGroup
		mu     sync.Mutex
		cards  []string
	)
	for range 4 {
		process := fleet.Connect(connect.Hooks{})
		for range 6 {
			racers.Go(func() {
				r, err := client.Create(t.Context(), process, dibstest.GPUs("H100:1"))
				if err != nil && !api.HasCode(err, api.Busy) {
					t.Error(err)
				}
				mu.Lock()
				defer mu.Unlock()
				cards = append(cards, dibstest.Cards(r.Allocations["default"]...)...)
			})
		}
	}
	racers.Wait()
	slices.Sort(cards)
	if granted := len(cards); granted != 16 || len(slices.Compact(cards)) != 16 {
		t.Errorf("%d grants of the cards %q, want each of 16 once", granted, cards)
	}
}

func TestAProcessThatCatchesUpAgreesWithOneThatStartsAfresh(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, dibstest.Node("a", "H100", 8), dibstest.Node("b", "H100", 4))
	follower := fleet.Connect(connect.Hooks{})
	view := func(c *client.Client) []api.ResourceInstance {
		instances, err := client.List[api.ResourceInstance](t.Context(), c, api.Query{})
		if err != nil {
			t.Fatal(err)
		}
		return instances
	}
	view(follower)

	gang := dibstest.Create(fleet, api.ResourceGroup{Bundles: []api.Bundle{{"GPU/H100/count": 6}}})
	fleet.MustReserve("H100:2", func(r *api.Reservation) { r.ResourceGroup = &gang.ID })
	first := fleet.MustReserve("H100:4")
	dibstest.Delete[api.Reservation](fleet, first.ID)
	dibstest.Delete[api.ResourceInstance](fleet, "b")
	dibstest.Create(fleet, dibstest.Node("b", "T4", 2))
	dibstest.Edit(fleet, fleet.MustReserve("T4:1").ID, func(r *api.Reservation) { r.Name = new("renamed") })
	dibstest.Edit(fleet, "server", func(server *api.ResourceType) { server.Attributes[0].Default = new("r9") })

	want := view(fleet.Client)
	if want[1].Holders[0].Name != "renamed" || want[1].EffectiveAttributes["rack"] != "r9" {
		t.Errorf("the writer itself sees %+v", want[1].InstanceState)
	}
	for name, c := range map[string]*client.Client{"caught up": follower, "fresh": fleet.Connect(connect.Hooks{})} {
		if diff := cmp.Diff(want, view(c)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestClaimNamesAreUniqueWithinAProjectAndKind(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, dibstest.Node("a", "H100", 8))
	dibstest.Create(fleet, api.Project{Name: "other"})
	fleet.MustReserve("H100:1", dibstest.Named("x"))
	fleet.MustReserve("H100:1", dibstest.Named("x"), dibstest.InProject("other"))
	dibstest.Create(fleet, api.ResourceGroup{Claim: api.Claim{Name: new("x")}, Bundles: []api.Bundle{{}}})

	_, err := fleet.Reserve("H100:1", dibstest.Named("x"))
	dibstest.ExpectError(t, err, api.Conflict, `"x" already exists`)
	renamed := fleet.MustReserve("H100:1")
	renamed.Name = new("x")
	_, err = client.Update(t.Context(), fleet.Client, renamed)
	dibstest.ExpectError(t, err, api.Conflict, `"x" already exists`)
	if held := fleet.Held("H100"); held != 3 {
		t.Errorf("%v cards are held, want 3", held)
	}
}

func TestAClaimNamesAProjectAndGroupThatExistAndKeepsThem(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, dibstest.Node("a", "H100", 8))
	dibstest.Create(fleet, api.Project{Name: "vision"})
	gang := dibstest.Create(fleet, api.ResourceGroup{
		Claim:   api.Claim{Name: new("g"), Project: new("vision")},
		Bundles: []api.Bundle{{"GPU/H100/count": 4}},
	})
	inside := func(id string) func(*api.Reservation) { return func(r *api.Reservation) { r.ResourceGroup = &id } }

	_, err := fleet.Reserve("H100:1", dibstest.InProject("vison"))
	dibstest.ExpectError(t, err, api.Invalid, `Did you mean "vision"?`)
	_, err = fleet.Reserve("H100:1", inside("g"))
	dibstest.ExpectError(t, err, api.Invalid, "not its name")
	_, err = fleet.Reserve("H100:1", inside(gang.ID), dibstest.InProject("default"))
	dibstest.ExpectError(t, err, api.Invalid, `the group's project, "vision"`)

	carved := fleet.MustReserve("H100:1", inside(gang.ID), dibstest.Named("carved"))
	if *carved.Project != "vision" {
		t.Errorf("the reservation is in %s, not in its group's project", *carved.Project)
	}
	dibstest.ExpectError(t, client.Delete[api.ResourceGroup](t.Context(), fleet.Client, gang.ID), api.InUse, "carved")
	vision := dibstest.Find[api.Project](fleet, "vision")
	dibstest.ExpectError(t, client.Delete[api.Project](t.Context(), fleet.Client, vision.ID), api.InUse, `"g"`)
	for field, edit := range map[string]func(*api.Reservation){
		"project": dibstest.InProject("default"), "resource_group": func(r *api.Reservation) { r.ResourceGroup = nil },
	} {
		edited := carved
		edit(&edited)
		_, err = client.Update(t.Context(), fleet.Client, edited)
		dibstest.ExpectError(t, err, api.Invalid, field+" is")
	}
}

func TestWhatTheCallerSaysOfResultsIsIgnored(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, dibstest.Node("a", "H100", 8))
	honest := fleet.MustReserve("H100:1")
	forged := honest
	forged.Name, forged.Totals.Instances = nil, 7
	copied := dibstest.Create(fleet, forged)
	if copied.ID == honest.ID || copied.Totals.Instances != 0 || cmp.Equal(copied.Allocations, honest.Allocations) {
		t.Errorf("a create kept the results that it was sent: %+v", copied)
	}
}

func TestAnUnchangedRequestKeepsItsRecordWhileAChangedOneIsDescribedAnew(t *testing.T) {
	t.Parallel()
	node := dibstest.Node("a", "H100", 8)
	node.Attributes = map[string]string{"rack": "old"}
	fleet := dibstest.New(t, node)
	request := func(name, gpu string) api.Request {
		return api.Request{Name: &name, Resources: &api.Resources{GPU: new(api.Quantity(gpu))}}
	}
	before := dibstest.Create(fleet, api.Reservation{Requests: []api.Request{request("z", "1"), request("b", "2")}})
	dibstest.Edit(fleet, "a", func(i *api.ResourceInstance) { i.Attributes["rack"] = "new" })
	after := dibstest.Edit(fleet, before.ID, func(r *api.Reservation) {
		r.Requests = []api.Request{request("b", "3"), request("z", "1")}
	})
	if diff := cmp.Diff(before.Allocations["z"], after.Allocations["z"]); diff != "" {
		t.Errorf("the unchanged request (-before +after):\n%s", diff)
	}
	if rack := after.Allocations["b"][0].Attributes["rack"]; rack != "new" {
		t.Errorf("the changed request has the rack %q", rack)
	}
}

func TestEveryKindOfDeviceIsGrantedAndSurvivesARestart(t *testing.T) {
	t.Parallel()
	with := func(name string, device api.Device) api.ResourceInstance {
		node := dibstest.Node(name, "", 0)
		node.Devices = []api.Device{device}
		return node
	}
	tpu := api.Device{Model: "V5P", Count: new(int64(4)), Partition: new("2x2x2"), Slice: new("s")}
	for _, c := range []struct {
		devices []api.Device
		wanted  api.DeviceRequest
		grants  int
		first   string
	}{
		{
			[]api.Device{{Model: "A100", MIG: new(true)}},
			api.DeviceRequest{Name: new("A100"), Partition: new("3g.20gb")}, 2, "1 × 1 × 0.5",
		},
		{
			[]api.Device{{Model: "L40s", Shares: new(int64(4))}},
			api.DeviceRequest{Name: new("L40S shared")}, 4, "1 × 1 × 0.25",
		},
		{[]api.Device{tpu, tpu}, api.DeviceRequest{Name: new("V5P"), Partition: new("2x2x2")}, 1, "2 × 4 × 1"},
		{
			[]api.Device{{Model: "Trn2", Count: new(int64(8))}},
			api.DeviceRequest{Name: new("Trn2"), Quantity: new(int64(4))}, 2, "1 × 4 × 1",
		},
		{
			[]api.Device{{Model: "x", Class: new("NPU"), Partition: new("half")}},
			api.DeviceRequest{Name: new("x"), Class: new("NPU"), Partition: new("half")}, 1, "1 × 1 × 1",
		},
	} {
		t.Run(*c.wanted.Name, func(t *testing.T) {
			t.Parallel()
			var nodes []api.ResourceInstance
			for i, device := range c.devices {
				nodes = append(nodes, with(fmt.Sprint("n", i), device))
			}
			fleet := dibstest.New(t, nodes...)
			wanted := api.Reservation{Requests: []api.Request{{Resources: &api.Resources{Device: &c.wanted}}}}
			for range c.grants {
				fleet.Client = fleet.Connect(connect.Hooks{})
				got := dibstest.Create(fleet, wanted).Allocations["default"]
				shape := fmt.Sprintf("%d × %d × %v", len(got), len(got[0].Devices), got[0].Devices[0].Fraction)
				if shape != c.first {
					t.Errorf("got hosts × devices × fraction of %s, want %s", shape, c.first)
				}
			}
			_, err := client.Create(t.Context(), fleet.Connect(connect.Hooks{}), wanted)
			dibstest.ExpectError(t, err, api.Busy)
		})
	}
}
