package resources

import (
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// keepPlannedValues gives the state after an update every value that the plan has promised, since Terraform takes
// any other for an inconsistent result. They differ if something has happened since the plan, such as a repair from
// elsewhere, a swapped card or the rename of an instance. The next refresh brings the new values.
func keepPlannedValues(actual, plan tftypes.Value) (tftypes.Value, diag.Diagnostics) {
	var diags diag.Diagnostics
	kept, fits := withKnownValues(actual, plan)
	if !fits {
		// Terraform stores the state that comes with an error, and leaves the resources that depend on it alone.
		diags.AddError("Claim has other allocations than planned",
			"The update has succeeded, but the claim does not have as many allocations as the plan shows. "+
				"A repaired TPU slice may have another number of hosts, or someone else has edited the claim. "+
				"The state is correct now. Apply again to update the resources that use the claim.")
		return actual, diags
	}
	keptAllocations, isClaim := tfschema.ObjectOf(kept).Attributes["allocations"]
	if isClaim && !keptAllocations.Equal(tfschema.ObjectOf(actual).Attributes["allocations"]) {
		diags.AddWarning("Allocations have changed since the plan",
			"A part of this claim has been moved, or its instance renamed, or one of its cards swapped. "+
				"Terraform requires the planned values, so the state has those until the next refresh. "+
				"Apply again to update the resources that use them.")
	}
	return kept, diags
}

// withKnownValues fills the unknown places of a planned value from the actual one.
// It reports false if a list or a map that is partly known has other elements than the actual one.
func withKnownValues(actual, planned tftypes.Value) (tftypes.Value, bool) {
	switch {
	case !planned.IsKnown():
		return actual, true
	case planned.IsFullyKnown():
		return planned, true
	case planned.Type().Is(tftypes.List{}):
		return listWithKnownValues(actual, planned)
	default:
		return mapWithKnownValues(actual, planned)
	}
}

func listWithKnownValues(actual, planned tftypes.Value) (tftypes.Value, bool) {
	var got, promised []tftypes.Value
	if actual.As(&got) != nil || planned.As(&promised) != nil || len(got) != len(promised) {
		return actual, false
	}
	merged := make([]tftypes.Value, len(promised))
	for i := range promised {
		element, fits := withKnownValues(got[i], promised[i])
		if !fits {
			return actual, false
		}
		merged[i] = element
	}
	return tftypes.NewValue(planned.Type(), merged), true
}

// mapWithKnownValues is for objects too.
func mapWithKnownValues(actual, planned tftypes.Value) (tftypes.Value, bool) {
	var got, promised map[string]tftypes.Value
	if actual.As(&got) != nil || planned.As(&promised) != nil || len(got) != len(promised) {
		return actual, false
	}
	merged := make(map[string]tftypes.Value, len(promised))
	for key := range promised {
		if _, has := got[key]; !has {
			return actual, false
		}
		element, fits := withKnownValues(got[key], promised[key])
		if !fits {
			return actual, false
		}
		merged[key] = element
	}
	return tftypes.NewValue(planned.Type(), merged), true
}
