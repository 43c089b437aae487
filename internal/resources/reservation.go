package resources

import (
	"regexp"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// Reservation is the resource dibs_reservation.
func Reservation() resource.Resource {
	return &managed[api.Reservation]{
		schema: reservationSchema, check: problemsOf(demand.ParseReservation), plan: planReservation,
		replacedBy: []string{"project", "resource_group"},
	}
}

func reservationSchema() schema.Schema {
	selector := selectorAttributes()
	selector["quantity"] = numberOr(1, "How many instances or, with `resources`, portions. Default 1.")
	return schema.Schema{
		MarkdownDescription: "Whole instances or portions of them, granted all together or not at all. " +
			"Only `project` and `resource_group` replace a reservation. Any other edit is one atomic update, " +
			"in which unchanged requests keep their hardware; if it does not fit, nothing changes.",
		Attributes: claimAttributes(attributes{
			"name": schema.StringAttribute{
				Optional: true, Computed: true, MarkdownDescription: "Unique among the project's reservations. By default `rsv-<uuid>`.",
			},
			"resource_group": text("The `id` of a `dibs_resource_group` whose bundles serve the requests, in place of the free fleet. A change replaces the reservation."),
			"allocations": schema.MapAttribute{
				Computed: true, ElementType: tfschema.TypeOf[[]api.Allocation](),
				MarkdownDescription: "What each request got, by its name: one allocation for each instance or portion, and for each host of a TPU slice. " + allocationFields,
			},
		}),
		Blocks: blocks{
			"request": repeated("At least one. With `selector` alone it takes whole instances, and with `resources` portions of them. Their order means nothing.",
				attributes{
					"name":         textOr(api.DefaultRequest, "The key of its allocations. A lone request may omit it, and is then `default`."),
					"bundle_index": number("The bundle of `resource_group` to carve from, counted from 0. By default, any."),
				},
				blocks{
					"selector":  schema.SingleNestedBlock{MarkdownDescription: "Which instances may serve, and how many.", Attributes: selector},
					"resources": resourcesBlock(),
				}),
		},
	}
}

func resourcesBlock() schema.Block {
	return schema.SingleNestedBlock{
		MarkdownDescription: "A portion of one instance. Only requests are reserved; limits are recorded for the launch.",
		Attributes: attributes{
			"cpu": spelled(asMillicores, "Cores, such as `2`, `0.5` or `\"500m\"`. A whole number with no higher limit gets exclusive core numbers; "+
				"other amounts share the remaining cores."),
			"cpu_limit":    spelled(asMillicores, "Cores; needs `cpu`, and may not be below it."),
			"memory":       spelled(asBytes, "A Kubernetes quantity, such as `\"64Gi\"` or `\"500M\"`."),
			"memory_limit": spelled(asBytes, "A quantity; needs `memory`, and may not be below it."),
			"disk":         spelled(asBytes, "A quantity."),
			"shm":          spelled(asBytes, "Shared memory: a quantity, or `\"auto\"` for the instance's memory size. It reserves nothing."),
			"gpu": spelled(asGPU, "A count of NVIDIA cards of any one model, or a string of the `dibs_accelerators` catalog, "+
				"such as `\"H100:8\"` or `\"T4 shared:1\"`. Excludes `device`."),
		},
		Blocks: blocks{
			"device": schema.SingleNestedBlock{
				MarkdownDescription: "An accelerator named in full: a MIG partition, a TPU slice or a custom device. Excludes `gpu`.",
				Attributes: attributes{
					// The framework would demand a required attribute even where the block is absent.
					"name":      text("Required. A catalog name or, with `class`, any name."),
					"quantity":  numberOr(1, "Cards, partitions or chips. With a TPU topology, 1 or the slice's chip count. Default 1."),
					"partition": text("A MIG profile such as `1g.10gb`, a TPU topology such as `2x2x1`, or the cut of a custom device."),
					"class": text("`GPU`, `AMD_GPU`, `TPU`, `NEURON`, `HABANA_GAUDI`, `APPLE_SILICON` or `NPU`. " +
						"It lifts the catalog's bounds: any name and quantity, and any partition that the hardware has."),
				},
			},
		},
	}
}

// sizeless matches the fields of a request that the totals do not depend on.
var sizeless = regexp.MustCompile(`^/requests/\d+/(name|bundle_index|selector/(type|instance|attributes.*)|resources/(cpu_limit|memory_limit|shm))$`)

func planReservation(p planning[api.Reservation]) {
	planClaim(p)
	wanted, _ := demand.ParseReservation(p.wanted, p.unknown)
	sized := true
	for at := range p.unknown {
		sized = sized && (at.Steps()[0] != "requests" || sizeless.MatchString(string(at)))
	}
	if sized {
		planTotals(p, wanted.Totals)
	}
	if p.before != nil {
		keepRequests(p, wanted)
	}
}

// keepRequests plans the allocations of unchanged requests as known, so that
// what was built on them stays too.
func keepRequests(p planning[api.Reservation], wanted demand.Demand) {
	at := api.Root.Field("requests")
	before, _ := demand.ParseReservation(*p.before, nil)
	var had map[string]tftypes.Value
	if !rulesStay(wanted, before, p.unknown) || p.state.Attributes["allocations"].As(&had) != nil {
		return
	}
	partsWanted, partsBefore := byRequest(wanted), byRequest(before)
	planned, anyKept := map[string]tftypes.Value{}, false
	for i, request := range p.wanted.Requests {
		if p.unknown.Covers(at.Index(i).Field("name")) {
			return
		}
		name := demand.RequestName(request)
		if kept, ok := had[name]; ok && !p.unknown.Touches(at.Index(i)) && slices.EqualFunc(partsWanted[name], partsBefore[name], demand.Part.Equal) {
			planned[name], anyKept = kept, true
		}
	}
	if !anyKept {
		return
	}
	allocations, _ := p.plan.Type.AttributeTypes["allocations"].(tftypes.Map)
	for name := range partsWanted {
		if _, kept := planned[name]; !kept {
			planned[name] = tftypes.NewValue(allocations.ElementType, tftypes.UnknownValue)
		}
	}
	p.plan.Attributes["allocations"] = tftypes.NewValue(allocations, planned)
}

func byRequest(d demand.Demand) map[string][]demand.Part {
	parts := map[string][]demand.Part{}
	for _, part := range d.Parts {
		parts[part.Key.Request] = append(parts[part.Key.Request], part)
	}
	return parts
}
