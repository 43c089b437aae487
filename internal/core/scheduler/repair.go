package scheduler

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
)

// MayRepairOn reports whether any of some nodes could take a part that a request repairs, going by selectors and
// totals. It spares the search for most repairs that would fail. had is the claim's present holds.
func MayRepairOn(nodes ledger.Scope, r ledger.Request, had []api.Hold) bool {
	if r.Group != "" {
		return true // The room in a bundle is not that of its node.
	}
	var positions []int
	for i := range r.Demand.Parts {
		if r.Repairs(r.Demand.Parts[i].Key) {
			positions = append(positions, i)
		}
	}
	shapes := solve.ShapesOf(r.Demand, positions)
	footprints := solve.Footprints(shapes)
	maySwapCardsOn := map[string]bool{}
	for _, h := range had {
		maySwapCardsOn[h.Instance] = maySwapCardsOn[h.Instance] || r.Degraded[h.Part] == ledger.SomeCards
	}

	span := r.Span()
	return slices.ContainsFunc(nodes, func(state *ledger.NodeState) bool {
		room := r.AtStart(state).Timeline().During(span)
		hasRoom := solve.AllowsAny(&room, footprints) || (room.Cards > 0 && maySwapCardsOn[state.Node.Name])
		return hasRoom && slices.ContainsFunc(shapes, func(sh *solve.Shape) bool { return sh.Allows(state) })
	})
}
