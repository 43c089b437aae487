package resources

import (
	"regexp"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// Reservation is the resource dibs_reservation.
func Reservation() resource.Resource {
	return &managed[api.Reservation]{
		schema:     reservationSchema,
		validate:   validatorOf(demand.ParseReservation),
		plan:       planReservation,
		replacedBy: []string{"project", "resource_group"},
	}
}

func reservationSchema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Whole instances or portions of them, granted all together or not at all. " +
			"Only `project` and `resource_group` replace a reservation. Any other edit is one atomic update, " +
			"in which unchanged requests keep their hardware; if it does not fit, nothing changes.",
		Attributes: withClaimAttributes(attributes{
			"name": optionalComputedString("Unique among the project's reservations. By default `rsv-<uuid>`."),
			"resource_group": optionalString("The `id` of a `dibs_resource_group` whose bundles serve the requests, " +
				"in place of the free fleet. A change replaces the reservation."),
			"allocations": schema.MapAttribute{
				Computed:    true,
				ElementType: tfschema.TypeOf[[]api.Allocation](),
				MarkdownDescription: "What each request got, by its name: one allocation for each instance or " +
					"portion, and for each host of a TPU slice. " + seeAllocationFields,
			},
		}),
		Blocks: blocks{"request": requestBlock(), "topology_level": topologyLevelBlock()},
	}
}

func requestBlock() schema.Block {
	selector := schema.SingleNestedBlock{
		MarkdownDescription: "Which instances may serve, and how many.",
		Attributes:          selectorAttributes(),
	}
	selector.Attributes["quantity"] = numberWithDefault(1,
		"How many instances or, with `resources`, portions. Default 1.")
	selector.Attributes["max_quantity"] = optionalNumber(
		"The request gets as many as fit at its grant, from `quantity` up to this. " +
			"The number then stays, unless an edit of either bound leaves it outside them.")

	return schema.ListNestedBlock{
		MarkdownDescription: "At least one. With `selector` alone it takes whole instances, " +
			"and with `resources` portions of them. Their order means nothing.",
		NestedObject: schema.NestedBlockObject{
			Attributes: attributes{
				"name": stringWithDefault(api.DefaultRequest,
					"The key of its allocations. A lone request may omit it, and is then `default`."),
				"bundle_index": optionalNumber(
					"The bundle of `resource_group` to carve from, counted from 0. By default, any."),
			},
			Blocks: blocks{"selector": selector, "resources": resourcesBlock()},
		},
	}
}

func resourcesBlock() schema.Block {
	return schema.SingleNestedBlock{
		MarkdownDescription: "A portion of one instance. " +
			"Only requests are reserved; limits are recorded for the launch.",
		Attributes: attributes{
			"cpu": parsedString(parseCPU, "Cores, such as `2`, `0.5` or `\"500m\"`. "+
				"A whole number with no higher limit gets exclusive core numbers; "+
				"other amounts share the remaining cores."),
			"cpu_limit":    parsedString(parseCPU, "Cores; needs `cpu`, and may not be below it."),
			"memory":       parsedString(parseBytes, "A Kubernetes quantity, such as `\"64Gi\"` or `\"500M\"`."),
			"memory_limit": parsedString(parseBytes, "A quantity; needs `memory`, and may not be below it."),
			"disk":         parsedString(parseBytes, "A quantity."),
			"shm": parsedString(parseBytes,
				"Shared memory: a quantity, or `\"auto\"` for the instance's memory size. It reserves nothing."),
			"gpu": parsedString(parseGPU,
				"A count of NVIDIA cards of any one model, or a string of the `dibs_accelerators` catalog, "+
					"such as `\"H100:8\"` or `\"T4 shared:1\"`. Excludes `device`."),
		},
		Blocks: blocks{"device": deviceRequestBlock()},
	}
}

func deviceRequestBlock() schema.Block {
	quantity := numberWithDefault(1, "Cards, partitions or chips. With a TPU topology, 1 or the slice's chip count. "+
		"Default 1, or the number of `indices`.")
	quantity.PlanModifiers = []planmodifier.Number{countIndices{}}

	return schema.SingleNestedBlock{
		MarkdownDescription: "A device in full: a choice of models, certain cards, a MIG partition, a TPU slice " +
			"or a custom device. Give one of `name`, `names` and `min_memory`. Excludes `gpu`.",
		Attributes: attributes{
			"name": optionalString("A catalog name or, with `class`, any name."),
			"names": optionalList(types.StringType,
				"Up to 16 models. The request gets the first on which all of it fits, and keeps that one."),
			"min_memory": parsedString(parseBytes,
				"Like `names`, with the models of `class` (default `GPU`) that have at least this memory, "+
					"the smallest first. A card that is sold as 40 GB has `\"40Gi\"`."),
			"indices":  optionalList(types.NumberType, "These very cards. Needs `instance` in the selector."),
			"quantity": quantity,
			"partition": optionalString(
				"A MIG profile such as `1g.10gb`, a TPU topology such as `2x2x1`, or the cut of a custom device."),
			"class": optionalString(aboutClasses +
				"It lifts the catalog's bounds: any name and quantity, and any partition that the hardware has."),
		},
	}
}

func planReservation(p planner[api.Reservation]) {
	planClaim(p)
	wanted, _ := demand.ParseReservation(p.wanted, p.unknown)
	if requestSizesAreKnown(p.unknown) {
		planTotals(p, wanted.Totals)
	}
	if p.before != nil {
		before, wanted := withHeldCounts(*p.before, p.state, wanted)
		unsure := planRemedy(p, before, wanted)
		planKeptRequests(p, before, wanted, unsure)
	}
}

// withHeldCounts returns the demands of a reservation before and after an update, with the numbers of parts that its
// elastic requests hold and keep. The reservation is as [decodeInputs] reads it from the state.
func withHeldCounts(old api.Reservation, state tfschema.Object, edited demand.Demand) (before, after demand.Demand) {
	before, _ = demand.ParseReservation(old, nil)
	if len(before.Elastic) > 0 { // Allocations are costly to decode.
		before = before.AsAllocated(tfschema.Get[map[string][]api.Allocation](state, "allocations"))
	}
	return before, edited.AtCounts(before.Counts())
}

// notInTotals matches the fields of a request on which the totals do not depend.
var notInTotals = regexp.MustCompile(`^/requests/\d+/(` +
	`name|bundle_index|selector/(type|instance|(attributes|where|prefer).*)|resources/(cpu_limit|memory_limit|shm)` +
	`)$`)

func requestSizesAreKnown(unknown demand.Unknown) bool {
	for at := range unknown {
		if at.Steps()[0] == "requests" && !notInTotals.MatchString(string(at)) {
			return false
		}
	}
	return true
}

// planKeptRequests plans the allocations of unchanged parts as known, apart from those that are unsure,
// so that Terraform does not update or replace the resources that use them.
func planKeptRequests(p planner[api.Reservation], before, wanted demand.Demand, unsure map[string]bool) {
	if !keepsUnchangedParts(wanted, before, p.unknown) {
		return
	}
	var current map[string]tftypes.Value
	if p.state.Attributes["allocations"].As(&current) != nil {
		return
	}

	allocationsType, _ := p.plan.Type.AttributeTypes["allocations"].(tftypes.Map)
	partsWanted := partsByRequest(wanted)
	partsBefore := partsByRequest(before)
	planned := map[string]tftypes.Value{}
	for name := range partsWanted {
		planned[name] = unknownValue(allocationsType.ElementType)
	}

	anyKept := false
	for i, request := range p.wanted.Requests {
		at := api.Root.Field("requests").Index(i)
		if p.unknown.Covers(at.Field("name")) {
			return // A map with an unknown key is unknown as a whole.
		}
		name := demand.RequestName(request)
		allocations, existed := current[name]
		if !existed || mayChangeParts(p.unknown, at) || mayChangeCount(request, wanted, p.unknown) {
			continue
		}
		planned[name] = plannedAllocations(allocations, partsBefore[name], partsWanted[name], unsure)
		anyKept = anyKept || planned[name].IsKnown()
	}
	if anyKept {
		p.plan.Attributes["allocations"] = tftypes.NewValue(allocationsType, planned)
	}
}

// mayChangeCount reports whether a request is elastic, and the size of the groups by which it grows is not settled.
// The parser settles that only once all the levels and requests are known.
func mayChangeCount(request api.Request, wanted demand.Demand, unknown demand.Unknown) bool {
	if request.Selector == nil || request.Selector.MaxQuantity == nil {
		return false
	}
	return unknown.Touches("/topology_levels") || (wanted.Topology.LargestGroup() > 1 && unknown.Touches("/requests"))
}

func partsByRequest(d demand.Demand) map[string][]demand.Part {
	parts := map[string][]demand.Part{}
	for _, part := range d.Parts {
		parts[part.Key.Request] = append(parts[part.Key.Request], part)
	}
	return parts
}
