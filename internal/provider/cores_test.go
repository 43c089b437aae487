package provider_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

const claimsWithCores = `
	variable "list_cores" { type = bool }
	variable "label" { default = "a" }
	provider "dibs" { list_cores = var.list_cores }

	resource "dibs_reservation" "r" {
		labels = { label = var.label }
		request {
			selector { instance = "gpu-01" }
		}
	}
	resource "dibs_resource_group" "g" {
		labels  = { label = var.label }
		bundles = [{ CPU = 4000 }, { CPU = 500 }]
		selector { instance = "gpu-02" }
	}
	data "dibs_reservation" "r" { id = dibs_reservation.r.id }
	data "dibs_resource_group" "g" { id = dibs_resource_group.g.id }

	locals {
		node      = dibs_reservation.r.allocations["default"]
		blueprint = yamlencode({
			spec_version = 2
			grains = { print = { kind = "shell", spec = { activities = { deploy = { commands = [
				"echo {{ .resources.default[0].cores[1] }}"
			] } } } } }
		})
	}
	output "allocations" {
		value = concat(
			local.node, data.dibs_reservation.r.allocations["default"],
			dibs_resource_group.g.allocations, data.dibs_resource_group.g.allocations,
		)
	}
	output "rendered" {
		value = {
			docker     = provider::dibs::docker(local.node[0])
			shared_cpu = provider::dibs::docker(dibs_resource_group.g.allocations[1])
			narrowed   = provider::dibs::docker(merge(local.node[0], { cores = [4, 5] }))
			kubernetes = provider::dibs::kubernetes(local.node[0])
			placement  = provider::dibs::placement_of(local.node)
			gang       = provider::dibs::gang(local.node)
			grains     = provider::dibs::blueprint_grains(local.blueprint, {}, dibs_reservation.r.allocations)
		}
	}`

func TestListCoresChangesOnlyTheFormOfAllocations(t *testing.T) {
	t.Parallel()
	node := dibstest.Node("gpu-01", "H100", 8)
	node.CPU, node.Cores = nil, new("4-5,68-70")
	w := acctest.New(t, node, dibstest.Node("gpu-02", "H100", 8)).Workspace(claimsWithCores)
	expectForms := func(whole, exclusive, shared string) {
		t.Helper()
		var got []string
		for _, a := range acctest.Output[[]api.Allocation](w, "allocations") {
			got = append(got, fmt.Sprint(a.Cores, " ", a.Attributes))
		}
		if diff := cmp.Diff([]string{whole, whole, exclusive, shared, exclusive, shared}, got); diff != "" {
			t.Errorf("the cores and attributes differ (-want +got):\n%s", diff)
		}
	}

	w.Apply("-var=list_cores=false")
	expectForms("[] map[dibs/cpuset:4-5,68-70]", "[] map[dibs/cpuset:0-3]", "[] map[dibs/cpuset:]")
	fromRanges := acctest.Output[map[string]any](w, "rendered")

	// This plan keeps the allocations in their old form, and the apply must agree with it.
	w.Apply("-var=list_cores=true", "-var=label=b", "-refresh=false")

	output := w.Apply("-var=list_cores=true", "-var=label=b")
	if !acctest.Says("0 added, 0 changed").MatchString(output) {
		t.Errorf("list_cores changed a resource:\n%s", output)
	}
	expectForms("[4 5 68 69 70] map[]", "[0 1 2 3] map[]", "[] map[]")
	if diff := cmp.Diff(acctest.Output[map[string]any](w, "rendered"), fromRanges); diff != "" {
		t.Errorf("the functions' results differ (-from lists +from ranges):\n%s", diff)
	}
}

func TestAFunctionNamesTheRangesThatItCannotRead(t *testing.T) {
	t.Parallel()
	w := acctest.New(t).Workspace(`
		output "backwards" { value = provider::dibs::docker({ cpuset = "7-4" }) }
		output "huge" {
			value = provider::dibs::gang([{ instance = "a" }, { instance = "b", cpuset = "0-99999999999" }])
		}`)
	output, _ := w.Command("validate").CombinedOutput()
	for _, phrases := range [][]string{{"cpuset", "runs backwards"}, {"[1].cpuset", "limit of 4,096 cores"}} {
		if !acctest.Says(phrases...).Match(output) {
			t.Errorf("want %q in:\n%s", phrases, output)
		}
	}
}
