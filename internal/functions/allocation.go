package functions

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

const coresOrRanges = "Cores may be listed in `cores`, or given as " +
	"[ranges](../guides/claims.md#cores-as-ranges), such as `cpuset = \"4-63\"`."

var allocationParameter = function.DynamicParameter{
	Name: "allocation",
	MarkdownDescription: "One allocation of a reservation or a resource group, such as " +
		"`dibs_reservation.train.allocations[\"default\"][0]`, or an object with some of the same fields. " +
		coresOrRanges,
}

// allocationsParameter is a list of allocations. The rule says what else the function needs of them.
func allocationsParameter(rule string) function.Parameter {
	return function.DynamicParameter{
		Name: "allocations",
		MarkdownDescription: "A list of allocations: those of one request, of a resource group, or of a whole " +
			"reservation as `flatten(values(dibs_reservation.x.allocations))`. " + coresOrRanges + " " + rule,
	}
}

// eitherCores is an [api.Allocation] whose cores may be given as ranges: in its cpuset, as the API has
// them, or among its attributes, as the provider has them under list_cores = false.
type eitherCores struct {
	api.Allocation
	Ranges string `json:"cpuset"`
}

// withCoresListed returns the allocation as it would be under list_cores = true. Cores that are listed win over
// ranges, so that merge(allocation, { cores = [4, 5] }) narrows any allocation.
func (given eitherCores) withCoresListed(at api.Path) (api.Allocation, api.Problems) {
	a := given.Allocation
	ranges, rangesAt := given.Ranges, at.Field("cpuset")
	if ranges == "" {
		ranges = a.Attributes[tfschema.CPUSetAttribute]
		rangesAt = at.Field("attributes").Field(tfschema.CPUSetAttribute)
	}
	delete(a.Attributes, tfschema.CPUSetAttribute)
	if len(a.Cores) > 0 || ranges == "" {
		return a, nil
	}
	cores, problems := demand.Cores(rangesAt, ranges)
	a.SetCores(cores)
	return a, problems
}

// givenAllocation is an allocation that may be written by hand, where an omitted index must not be taken for card 0.
type givenAllocation struct {
	eitherCores
	Devices []struct {
		api.AllocatedDevice
		Index *int `json:"index"`
	} `json:"devices"`
}

func (given givenAllocation) allocation(at api.Path) (api.Allocation, api.Problems) {
	a, problems := given.withCoresListed(at)
	for _, d := range given.Devices {
		d.AllocatedDevice.Index = ptr.Deref(d.Index, launch.NoIndex)
		a.Devices = append(a.Devices, d.AllocatedDevice)
	}
	return a, problems
}

// allocationArgument reads a first argument that is one allocation.
func allocationArgument(args arguments) (api.Allocation, *function.FuncError) {
	if isGroupedByRequest(args[0]) {
		return api.Allocation{}, function.NewArgumentFuncError(0,
			`These are all the allocations of a reservation. Pass one, such as allocations["default"][0]`)
	}
	given, failure := argument[givenAllocation](args, 0)
	if failure != nil {
		return api.Allocation{}, failure
	}
	a, problems := given.allocation(api.Root)
	return a, argumentError(0, problems)
}

// allocationListArgument reads a first argument that is a list of allocations.
func allocationListArgument(args arguments) ([]api.Allocation, *function.FuncError) {
	if isGroupedByRequest(args[0]) {
		return nil, function.NewArgumentFuncError(0, "These allocations are grouped by request. "+
			`Pass one request's, such as allocations["default"], or all as flatten(values(allocations))`)
	}
	given, failure := argument[[]givenAllocation](args, 0)
	if failure != nil {
		return nil, failure
	}
	allocations, problems := convertEach(api.Root, given, givenAllocation.allocation)
	return allocations, argumentError(0, problems)
}

// allocationsByRequestArgument reads an argument that is a reservation's whole map of allocations.
func allocationsByRequestArgument(args arguments, position int) (map[string][]api.Allocation, *function.FuncError) {
	given, failure := argument[map[string][]eitherCores](args, position)
	if failure != nil {
		return nil, failure
	}
	byRequest := make(map[string][]api.Allocation, len(given))
	for _, request := range slices.Sorted(maps.Keys(given)) {
		allocations, problems := convertEach(api.Root.Field(request), given[request], eitherCores.withCoresListed)
		if len(problems) > 0 {
			return nil, argumentError(position, problems)
		}
		byRequest[request] = allocations
	}
	return byRequest, nil
}

// convertEach converts a list of allocations, and stops at the first that has problems.
func convertEach[T any](
	at api.Path, given []T, convert func(T, api.Path) (api.Allocation, api.Problems),
) ([]api.Allocation, api.Problems) {
	allocations := make([]api.Allocation, len(given))
	for i := range given {
		a, problems := convert(given[i], at.Index(i))
		if len(problems) > 0 {
			return nil, problems
		}
		allocations[i] = a
	}
	return allocations, nil
}

// isGroupedByRequest reports whether a value is a reservation's whole map of allocations.
func isGroupedByRequest(value tftypes.Value) bool {
	allocation := tfschema.TypeOf[api.Allocation]().TerraformType(context.Background())
	return value.Type().Equal(tftypes.Map{ElementType: tftypes.List{ElementType: allocation}})
}
