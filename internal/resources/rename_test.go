package resources_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// Each claim is updated by the apply that renames its instance, and after it.
const heldInstance = `
	variable "name" {}

	resource "dibs_resource_type" "t" { name = "server" }

	resource "dibs_resource_instance" "i" {
		name   = var.name
		type   = dibs_resource_type.t.name
		cpu    = 8
		memory = "8Gi"
		device {
			model = "H100"
			count = 8
		}
	}

	resource "dibs_resource_group" "g" {
		labels  = { on = dibs_resource_instance.i.name }
		bundles = [{ "GPU/H100/count" = 4 }]
	}

	resource "dibs_reservation" "inner" {
		name           = "inner"
		labels         = { on = dibs_resource_instance.i.name }
		resource_group = dibs_resource_group.g.id
		request {
			resources { gpu = 1 }
		}
	}

	resource "dibs_reservation" "both" {
		name       = "both"
		allow_move = false
		request {
			name = "follows"
			selector { instance = dibs_resource_instance.i.name }
			resources { gpu = 2 }
		}
		request {
			name = "literal"
			selector { instance = "old" }
			resources { gpu = 2 }
		}
	}`

func TestRenamingAHeldInstanceKeepsItsHoldsAndIsNoDrift(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t)
	w := fleet.Workspace(heldInstance)
	w.Apply("-var=name=old")
	before := dibstest.Find[api.ResourceInstance](fleet.Fleet, "old")

	w.Apply("-var=name=new")
	w.ExpectNoChanges("-var=name=new")
	after := dibstest.Find[api.ResourceInstance](fleet.Fleet, "new")
	expectEqual(t, "the id", after.ID, before.ID)
	expectEqual(t, "the holders", len(after.Holders), len(before.Holders))
	for _, part := range api.AllocationsOf(dibstest.Find[api.Reservation](fleet.Fleet, "both")) {
		expectEqual(t, part.Name, part.Instance, "new")
	}
}
