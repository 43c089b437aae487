package resources

import (
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// plannedAllocations plans the list of allocations of one request, or of a group's bundles. had and wanted are the
// parts before and after the update. A part keeps its allocations if it is unchanged and its name is not in unsure.
// The whole list is unknown if every part changes, or if its length cannot be told.
func plannedAllocations(current tftypes.Value, had, wanted []demand.Part, unsure map[string]bool) tftypes.Value {
	if len(unsure) == 0 && slices.EqualFunc(had, wanted, demand.Part.Equal) && !current.IsNull() {
		return current
	}
	listType, _ := current.Type().(tftypes.List)
	byPart := splitByPart(current, had)

	var planned []tftypes.Value
	anyUnchanged, anyKept := false, false
	for i, part := range wanted {
		isUnchanged := i < len(byPart) && part.Equal(had[i])
		anyUnchanged = anyUnchanged || isUnchanged
		switch {
		case isUnchanged && !unsure[part.Key.String()]:
			planned = append(planned, byPart[i]...)
			anyKept = true
		case isUnchanged:
			// Another slice of the same topology nearly always has as many hosts. See keepPlannedValues if not.
			for range byPart[i] {
				planned = append(planned, unknownValue(listType.ElementType))
			}
		case chipsOfSlice(part) > 0:
			return unknownValue(listType)
		default:
			planned = append(planned, unknownValue(listType.ElementType))
		}
	}
	if !anyUnchanged || (!anyKept && chipsOfSlice(wanted[0]) > 0) {
		return unknownValue(listType)
	}
	return tftypes.NewValue(listType, planned)
}

// splitByPart divides a list of allocations among its parts. Each has one, but a TPU slice has one for each host.
// It returns nil if the list does not suit the parts.
func splitByPart(list tftypes.Value, parts []demand.Part) [][]tftypes.Value {
	var left []tftypes.Value
	if list.As(&left) != nil {
		return nil
	}
	byPart := make([][]tftypes.Value, len(parts))
	for i, part := range parts {
		if len(left) == 0 {
			return nil
		}
		hosts := hostsOf(part, left)
		byPart[i], left = left[:hosts], left[hosts:]
	}
	return byPart
}

// hostsOf is how many allocations at the start of a list belong to a part.
func hostsOf(part demand.Part, allocations []tftypes.Value) int {
	hosts := 0
	for missing := chipsOfSlice(part); missing > 0 && hosts < len(allocations); hosts++ {
		missing -= len(tfschema.Get[[]api.AllocatedDevice](tfschema.ObjectOf(allocations[hosts]), "devices"))
	}
	return max(hosts, 1)
}

// chipsOfSlice is the size of the TPU slice that a part asks for by its topology, or 0 if it asks for none.
func chipsOfSlice(part demand.Part) int {
	if len(part.Devices) == 1 && part.Devices[0].Kind == demand.Slice {
		return part.Devices[0].Count
	}
	return 0
}
