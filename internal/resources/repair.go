package resources

import (
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// A repair is planned from the problems in the state, and never from the database. Terraform gives the apply that
// same state, so the apply names just the parts that the plan has marked, whatever has happened to hardware since.

// healthOf reads from a claim's state what its remedy depends on.
func healthOf(state tfschema.Object) api.Claim {
	return api.Claim{
		Health:      tfschema.Get[api.Health](state, "health"),
		Problems:    tfschema.Get[[]api.PartProblem](state, "problems"),
		PreemptedAt: tfschema.Get[time.Time](state, "preempted_at"),
	}
}

// mayWantRepair reports whether on_degraded is repair, or may turn out to be.
func (p planner[T]) mayWantRepair() bool {
	claim := api.ClaimOf(&p.wanted)
	return claim != nil && (claim.WantsRepair() || p.unknown.Covers("/on_degraded"))
}

// repairs reports whether the plan repairs the object.
func (p planner[T]) repairs() bool {
	return forecast.RemedyFor(healthOf(p.state), nil, nil, p.mayWantRepair()).Repair
}

// planRemedy plans the health of an existing claim, and an update if it is to be repaired.
// It returns the names of the parts that may get other hardware even if they are unchanged.
func planRemedy[T api.Object](p planner[T], before, wanted demand.Demand) map[string]bool {
	remedy := forecast.RemedyFor(healthOf(p.state), before.Parts, wanted.Parts, p.mayWantRepair())
	var following []string
	if p.mayWantRepair() {
		following = p.following
	}
	unsure := map[string]bool{}
	for _, part := range slices.Concat(remedy.Parts, following) {
		unsure[part] = true
	}
	if len(wanted.Parts) < len(before.Parts) {
		addWholeGroups(unsure, before)
	}

	p.keepFromState(healthResults...)
	if len(unsure) > 0 {
		p.markUnknown("allocations")
	}
	if len(unsure) > 0 || isEdited(p.state, p.plan) || changesAny(p.state, p.plan, IsSetting) {
		p.markUnknown(healthResults...)
	}
	return unsure
}

// addWholeGroups adds to the names of some parts those of the rest of their groups, since a claim that shrinks gives
// up whole groups.
func addWholeGroups(names map[string]bool, d demand.Demand) {
	for group := range slices.Chunk(d.RankedParts(), d.Topology.LargestGroup()) {
		if slices.ContainsFunc(group, func(part demand.Part) bool { return names[part.Key.String()] }) {
			for _, part := range group {
				names[part.Key.String()] = true
			}
		}
	}
}

// addRemedy puts into the update of a claim the remedy that its plan has chosen, and returns that.
// It adds nothing if the state has no health, since a server that reports none refuses these fields.
func addRemedy[T api.Object](update *T, prior tftypes.Value) forecast.Remedy {
	claim, inState := api.ClaimOf(update), healthOf(tfschema.ObjectOf(prior))
	if claim == nil || inState.Health == "" {
		return forecast.Remedy{}
	}
	had, wanted := partsOfUpdate(prior, *update)
	remedy := forecast.RemedyFor(inState, had, wanted, claim.WantsRepair())
	claim.Repair = remedy.Repair
	claim.DegradedParts = remedy.Parts
	return remedy
}

// partsOfUpdate lists the parts of a valid claim before and after an update, from its state and its new form.
func partsOfUpdate(prior tftypes.Value, update api.Object) (had, wanted []demand.Part) {
	switch claim := update.(type) {
	case api.Reservation:
		edited, _ := demand.ParseReservation(claim, nil)
		before, after := withHeldCounts(decodeInputs[api.Reservation](prior), tfschema.ObjectOf(prior), edited)
		return before.Parts, after.Parts
	case api.ResourceGroup:
		before, _ := demand.ParseGroup(decodeInputs[api.ResourceGroup](prior), nil)
		after, _ := demand.ParseGroup(claim, nil)
		return before.Parts, after.Parts
	default:
		return nil, nil
	}
}
