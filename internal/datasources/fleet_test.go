package datasources_test

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// attributesAre checks attributes, given by data source and then by key.
func attributesAre(want map[string]map[string]string) resource.TestCheckFunc {
	var checks []resource.TestCheckFunc
	for address, attributes := range want {
		for key, value := range attributes {
			checks = append(checks, resource.TestCheckResourceAttr("data."+address, key, value))
		}
	}
	return resource.ComposeAggregateTestCheckFunc(checks...)
}

// busyFleet has an instance of each status: a is reserved, b partial, c available and d drained.
func busyFleet(t *testing.T) *acctest.Fleet {
	t.Helper()
	racked := func(name, model, rack string) api.ResourceInstance {
		node := dibstest.Node(name, model, 4)
		node.Attributes = map[string]string{"rack": rack}
		node.Drain = new(name == "d")
		return node
	}
	fleet := acctest.New(t,
		racked("d", "H100", "r2"), racked("c", "T4", "r2"), racked("b", "H100", "r1"), racked("a", "L4", "r0"))
	fleet.MustReserve("H100:3", dibstest.Named("train"))
	dibstest.Create(fleet.Fleet, api.Reservation{
		Claim:    api.Claim{Name: new("whole")},
		Requests: []api.Request{{Selector: &api.Selector{Attributes: map[string]string{"rack": "r0"}}}},
	})
	return fleet
}

func TestInstancesAndCapacityShowWhoHoldsWhat(t *testing.T) {
	t.Parallel()
	busyFleet(t).Test(resource.TestStep{
		Config: `
			data "dibs_resource_instances" "all" {}
			data "dibs_resource_instances" "rack" {
				selector {
					type       = "server"
					attributes = { rack = "r2" }
				}
			}
			data "dibs_resource_instances" "one" {
				selector { instance = "c" }
			}
			data "dibs_capacity" "one" {
				selector { instance = "c" }
			}
			data "dibs_capacity" "all" {}
			data "dibs_capacity" "rack" {
				selector { attributes = { rack = "r1" } }
			}`,
		Check: attributesAre(map[string]map[string]string{
			"dibs_resource_instances.all": {
				"names.#":                       "4",
				"names.0":                       "a",
				"instances.0.status":            "reserved",
				"instances.1.status":            "partial",
				"instances.2.status":            "available",
				"instances.3.status":            "drained",
				"instances.2.holders.#":         "0",
				"instances.1.holders.0.name":    "train",
				"instances.1.holders.0.kind":    "reservation",
				"instances.1.holders.0.project": "default",
				"instances.1.attributes.rack":   "r1",
				"instances.1.cores.#":           "64",
				"instances.1.devices.3.index":   "3",
			},
			"dibs_resource_instances.rack": {"names.#": "2", "names.0": "c", "names.1": "d"},
			"dibs_resource_instances.one":  {"names.#": "1", "names.0": "c"},
			"dibs_capacity.one":            {"models.%": "1", "models.T4.free": "4"},
			"dibs_capacity.all": {
				"models.H100.total":                     "8",
				"models.H100.held":                      "3",
				"models.H100.free":                      "1",
				"models.H100.drained":                   "4",
				"models.H100.most_free_on_one_instance": "1",
				"models.L4.held":                        "4",
				"models.T4.free":                        "4",
				"types.server.total":                    "4",
				"types.server.held":                     "2",
				"types.server.free":                     "1",
				"types.server.cpu_millis.held":          "64000",
			},
			"dibs_capacity.rack": {"models.%": "1", "models.H100.total": "4", "types.server.total": "1"},
		}),
	})
}

func TestASelectorOfAMissingTypeMatchesNothingAndWarns(t *testing.T) {
	t.Parallel()
	w := busyFleet(t).Workspace(`
		data "dibs_resource_instances" "none" {
			selector { type = "sever" }
		}
		output "names" { value = data.dibs_resource_instances.none.names }`)
	warning := acctest.Says("Warning: Selector matches nothing", `Did you mean "server"?`)
	if output := w.Apply(); !warning.MatchString(output) {
		t.Errorf("no warning in:\n%s", output)
	}
	if names := acctest.Output[[]string](w, "names"); names == nil || len(names) > 0 {
		t.Errorf("names = %#v, want an empty list", names)
	}
}

func TestObjectsAreReadByIDOrName(t *testing.T) {
	t.Parallel()
	fleet := busyFleet(t)
	train := dibstest.Find[api.Reservation](fleet.Fleet, "train")
	gang := dibstest.Create(fleet.Fleet, api.ResourceGroup{
		Claim:   api.Claim{Name: new("gang"), Priority: new(int64(-5)), Preemptible: new(true)},
		Bundles: []api.Bundle{{"GPU/T4/count": 2}},
	})
	dibstest.Create(fleet.Fleet, api.Project{Name: "other"})
	twin := fleet.MustReserve("T4:1", dibstest.Named("whole"), dibstest.InProject("other"))
	fleet.Test(
		resource.TestStep{
			Config:      `data "dibs_reservation" "r" { name = "gone" }`,
			ExpectError: acctest.Says(`There is no reservation "gone"`),
		},
		resource.TestStep{
			Config:      `data "dibs_reservation" "r" { name = "whole" }`,
			ExpectError: acctest.Says("2 reservations are named", twin.ID),
		},
		resource.TestStep{
			Config: `
				data "dibs_resource_type" "by_name" { name = "server" }
				data "dibs_resource_type" "by_id" { id = data.dibs_resource_type.by_name.id }
				data "dibs_reservation" "by_name" { name = "train" }
				data "dibs_reservation" "by_id" { id = "` + train.ID + `" }
				data "dibs_reservation" "in_project" {
					name    = "whole"
					project = "other"
				}
				data "dibs_resource_group" "by_name" { name = "gang" }
				data "dibs_resource_group" "by_id" { id = "` + gang.ID + `" }`,
			Check: attributesAre(map[string]map[string]string{
				"dibs_resource_type.by_id": {
					"name":             "server",
					"attribute.0.name": "rack",
					"attribute.0.type": "string",
				},
				"dibs_reservation.by_name": {
					"id":                             train.ID,
					"status":                         "active",
					"allocations.default.0.instance": "b",
					"totals.devices.H100":            "3",
				},
				"dibs_reservation.by_id": {
					"name":                    "train",
					"project":                 "default",
					"request.0.resources.gpu": "H100:3",
					"priority":                "0",
					"preemptible":             "false",
				},
				"dibs_reservation.in_project": {"id": twin.ID},
				"dibs_resource_group.by_name": {
					"id":                      gang.ID,
					"allocations.0.devices.#": "2",
					"effective_bundles.0.CPU": "300",
					"priority":                "-5",
					"preemptible":             "true",
				},
				"dibs_resource_group.by_id": {"name": "gang", "strategy": "PACK", "bundles.0.GPU/T4/count": "2"},
			}),
		},
	)
}

func TestTheCatalogNeedsNoDatabase(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t)
	fleet.Env = map[string]string{"DIBS_DATABASE": "/no/such/folder/dibs.db"}
	fleet.Test(resource.TestStep{
		Config: `data "dibs_accelerators" "a" {}`,
		Check: attributesAre(map[string]map[string]string{"dibs_accelerators.a": {
			"gpu_strings.#":               "154",
			"models.%":                    "95",
			"classes.#":                   "7",
			"models.H100.class":           "GPU",
			"models.H100.memory_gb":       "80",
			"models.H100.counts.#":        "8",
			"models.H100.partitions.0":    "1g.10gb",
			"models.B200.partitions.#":    "0",
			"models.B200.mig_profiles.#":  "7",
			"models.L40S shared.share_of": "L40s",
			"models.V6E.partitions.7":     "16x16",
			"models.Trn1.counts.1":        "4",
		}}),
	})
}
