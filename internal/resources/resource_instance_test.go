package resources_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func instance(name, lines, device string) string {
	return fmt.Sprintf(`
		resource "dibs_resource_instance" "i" {
			name = %q
			type = "server"
			%s
			device {
				model = "H100"
				%s
			}
		}`, name, lines, device)
}

func withServerType(t *testing.T) *acctest.Fleet {
	t.Helper()
	fleet := acctest.New(t)
	dibstest.Create(fleet.Fleet, dibstest.Server())
	return fleet
}

func TestResourceInstanceLifeCycle(t *testing.T) {
	t.Parallel()
	fleet := withServerType(t)
	const full = "attributes = { rack = \"r1\" }\ncores = \"4-7,12\"\nmemory = \"1Ti\"\ndisk = \"500G\""
	const respelled = "attributes = { rack = \"r1\" }\ncores = \"12,4,5-7\"\nmemory = \"1024Gi\"\ndisk = \"0.5T\""
	const cards = "count = 2\nindices = [4, 6]\nuuids = [\"GPU-a\", \"GPU-b\"]"
	fleet.Test(
		step{
			Config: instance("n", `attributes = { rak = "r1" }`, ""),
			ExpectError: acctest.Says(
				`attributes = { rak = "r1" }`, `The type "server" has no attribute "rak". Did you mean "rack"?`),
		},
		step{
			Config: instance("n", "cpu = 8", ""),
			Check: has(instanceAddress,
				"cpu", "8", "drain", "false", "device.0.count", "1", "device.0.streams", "110"),
		},
		step{ResourceName: instanceAddress, ImportState: true, ImportStateVerify: true},
		step{
			Config:           instance("n", full, cards),
			ConfigPlanChecks: plansUpdate(instanceAddress),
			Check:            has(instanceAddress, "device.0.uuids.1", "GPU-b"),
		},
		step{ResourceName: instanceAddress, ImportState: true, ImportStateVerify: true, ImportStateId: "n"},
		step{
			Config:           instance("n", respelled, cards),
			ConfigPlanChecks: plansNothing,
		},
		step{
			PreConfig: func() {
				dibstest.Edit(fleet.Fleet, "n", func(i *api.ResourceInstance) { i.Drain = new(true) })
			},
			Config:           instance("n", full, cards),
			ConfigPlanChecks: plansUpdate(instanceAddress),
			Check: then(func() {
				expectEqual(t, "status", dibstest.Find[api.ResourceInstance](fleet.Fleet, "n").Status, api.Available)
			}),
		},
		step{
			Config:           instance("m", full, cards),
			ConfigPlanChecks: plansUpdate(instanceAddress),
		},
	)
	expectEqual(t, "instances left", len(dibstest.All[api.ResourceInstance](fleet.Fleet)), 0)
}

func TestDrainKeepsHoldersAndGrantsNothingNew(t *testing.T) {
	t.Parallel()
	fleet := withServerType(t)
	var held []string
	fleet.Test(
		step{Config: instance("n", "", "count = 3\ndrained_indices = [0]")},
		step{
			PreConfig: func() {
				held = dibstest.Cards(fleet.MustReserve("H100:2", dibstest.Named("holder")).Allocations["default"]...)
				expectCards(t, held, []string{"n/1", "n/2"})
			},
			Config:           instance("n", "", "count = 3\ndrained_indices = [0]"),
			ConfigPlanChecks: plansNothing, // holds are not drift
		},
		step{
			Config: instance("n", "drain = true", "count = 4"),
			Check: then(func() {
				expectCards(t, cardsOf(fleet, "holder"), held)
				_, err := fleet.Reserve("H100:1")
				dibstest.ExpectError(t, err, api.Infeasible, "drained")
				dibstest.Delete[api.Reservation](fleet.Fleet, "holder")
			}),
		},
	)
}

func TestHeldInventoryCannotBeRemovedAndNamesItsHolders(t *testing.T) {
	t.Parallel()
	const withType = `resource "dibs_resource_type" "t" { name = "server" }`
	for name, c := range map[string]struct {
		config string
		args   []string
		says   []string
	}{
		"a held card": {
			config: withType + instance("n", "", "count = 1"),
			says:   []string{"(in_use)", `"train"`, "-target"},
		},
		"a held instance": {
			config: withType,
			says:   []string{"(in_use)", `"train"`},
		},
		"a type in use": {
			config: withType,
			args:   []string{"-destroy", "-target=" + typeAddress},
			says:   []string{"(in_use)", `"server"`, `"n"`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fleet := acctest.New(t)
			// The instance does not depend on its type.
			w := fleet.Workspace(withType + instance("n", "", "count = 2"))
			w.Apply()
			fleet.MustReserve("H100:2", dibstest.Named("train"))
			w.Write("main.tf", c.config)
			w.Fail(acctest.Says(c.says...), "apply", append([]string{"-auto-approve"}, c.args...)...)
			expectCards(t, cardsOf(fleet, "train"), []string{"n/0", "n/1"})
			expectEqual(t, "held", fleet.Held("H100"), 2)
		})
	}
}

func TestAnAttributeIsDeclaredAndSetInOneApplyWithNoEdge(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t)

	// This forces the bad order: the type's update is held back until dibs has refused the instance's.
	instanceRefused, markRefused := context.WithCancel(t.Context())
	defer markRefused()
	updates := func(request *http.Request, kind api.Kind) bool {
		return request.Method == http.MethodPut && strings.HasPrefix(request.URL.Path, kind.Route())
	}
	fleet.WrapTransport = func(next http.RoundTripper) http.RoundTripper {
		return transport(func(request *http.Request) (*http.Response, error) {
			if updates(request, api.KindResourceType) {
				select {
				case <-instanceRefused.Done():
				case <-request.Context().Done():
				}
			}
			response, err := next.RoundTrip(request)
			if err == nil && updates(request, api.KindResourceInstance) && response.StatusCode == api.Invalid.Status() {
				markRefused()
			}
			return response, err
		})
	}

	fleet.Test(
		step{Config: `resource "dibs_resource_type" "t" { name = "server" }` + instance("n", "", "")},
		step{
			Config: instance("n", `attributes = { rack = "r1" }`, "") + `
				resource "dibs_resource_type" "t" {
					name = "server"
					attribute { name = "rack" }
				}`,
			Check: has(instanceAddress, "attributes.rack", "r1"),
		},
	)
	expectEqual(t, "the instance was refused at first", instanceRefused.Err() != nil, true)
}
