package resources

import (
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// keepPlannedInstanceNames gives an updated claim, in place, the names of instances that its plan has promised.
// They differ only if an instance has been renamed since the plan, as by the same apply, and Terraform would take
// that for an inconsistent result. The next refresh brings the new names.
func keepPlannedInstanceNames(updated api.Object, plan tftypes.Value) {
	planned := tfschema.ObjectOf(plan).Attributes["allocations"]
	switch claim := updated.(type) {
	case api.ResourceGroup:
		copyInstanceNames(claim.Allocations, planned)
	case api.Reservation:
		var byRequest map[string]tftypes.Value
		if planned.As(&byRequest) != nil {
			return // They are unknown.
		}
		for request, list := range byRequest {
			copyInstanceNames(claim.Allocations[request], list)
		}
	}
}

// copyInstanceNames copies the names from those elements of a planned list of allocations that are known.
func copyInstanceNames(allocations []api.Allocation, planned tftypes.Value) {
	var elements []tftypes.Value
	if planned.As(&elements) != nil {
		return // The list is unknown.
	}
	for i, element := range elements[:min(len(elements), len(allocations))] {
		if element.IsKnown() {
			allocations[i].Instance = tfschema.Get[string](tfschema.ObjectOf(element), "instance")
		}
	}
}
