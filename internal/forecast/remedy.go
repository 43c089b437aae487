package forecast

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Remedy is what an update does about the parts of a claim that were degraded when Terraform last read it.
// The plan, the apply and their forecast all take it from [RemedyFor], so that they agree.
type Remedy struct {
	// Repair is set if the parts are moved. Otherwise they are only the first that a smaller claim gives up.
	Repair bool
	// Parts are named as in the claim's problems. It is never nil, which dibs would take to mean all degraded parts.
	Parts []string
}

// RemedyFor chooses the remedy for a claim as Terraform's state has it. had and wanted are its parts before and
// after the update, and wantsRepair says that its on_degraded will be repair.
func RemedyFor(inState api.Claim, had, wanted []demand.Part, wantsRepair bool) Remedy {
	remedy := Remedy{Parts: []string{}}
	if inState.Health != api.Degraded {
		return remedy
	}
	remedy.Repair = wantsRepair && inState.PreemptedAt.IsZero()

	isDegraded := map[string]bool{}
	for _, problem := range inState.Problems {
		isDegraded[problem.Part] = true
	}
	countBefore, countAfter := countByRequest(had), countByRequest(wanted)
	for _, part := range had {
		shrinks := countAfter[part.Key.Request] < countBefore[part.Key.Request]
		if isDegraded[part.Key.String()] && (remedy.Repair || shrinks) {
			remedy.Parts = append(remedy.Parts, part.Key.String())
		}
	}
	return remedy
}

// countByRequest counts the parts of each request. Bundles count as one request, whose name is empty.
func countByRequest(parts []demand.Part) map[string]int {
	counts := map[string]int{}
	for _, part := range parts {
		counts[part.Key.Request]++
	}
	return counts
}

// Remedy is that of a change which updates a claim.
func (c *Change) Remedy() Remedy {
	had, wanted := c.parts()
	return RemedyFor(c.Before.claim, had, wanted, c.After.claim.WantsRepair())
}

// parts lists the parts of a degraded claim before and after its update, with as many as its elastic requests hold.
func (c *Change) parts() (had, wanted []demand.Part) {
	before := c.Before.demand().AsAllocated(c.Before.allocations)
	return before.Parts, c.After.demand().AtCounts(before.Counts()).Parts
}

// splitMoves separates the moves that a repair asks for from those that an edit causes.
func splitMoves(moves []api.Move) (repairs, others []api.Move) {
	isRepair := func(move api.Move) bool { return move.Cause == api.MovedByRepair }
	repairs = slices.DeleteFunc(slices.Clone(moves), func(move api.Move) bool { return !isRepair(move) })
	return repairs, slices.DeleteFunc(slices.Clone(moves), isRepair)
}
