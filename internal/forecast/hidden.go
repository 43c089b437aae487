package forecast

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// hiddenWaiters is what a member knows of the waiters of other projects, which a scenario's queue lacks.
type hiddenWaiters struct {
	count int
	// contested has the instances that they could use. If it is nil, they may be able to use any.
	contested map[string]bool
}

func hiddenWaitersOf(fleet api.Fleet) hiddenWaiters {
	var hidden hiddenWaiters
	for _, waiter := range fleet.Waiters {
		if waiter.Reservation == nil && waiter.ResourceGroup == nil {
			hidden.count++
		}
	}
	if fleet.Contested != nil { // An older server does not say.
		hidden.contested = map[string]bool{}
		for _, instance := range fleet.Contested {
			hidden.contested[instance] = true
		}
	}
	return hidden
}

// mayWant reports whether a hidden waiter could use an instance of any of these holds.
func (h hiddenWaiters) mayWant(holds []api.Hold) bool {
	isContested := func(hold api.Hold) bool { return h.contested == nil || h.contested[hold.Instance] }
	return h.count > 0 && slices.ContainsFunc(holds, isContested)
}

// noteWritten forgets which instances are contested once the inventory has changed.
func (h *hiddenWaiters) noteWritten(kind api.Kind) {
	if kind == api.KindResourceInstance || kind == api.KindResourceType {
		h.contested = nil
	}
}

// note does not say how many of the waiters want the same instances, since a member is not told.
func (h hiddenWaiters) note() string {
	who := ", who"
	if h.count > 1 {
		who = ", of whom at least one"
	}
	return "The queue has " + spell.Count(h.count, "waiter") + " of other projects" + who + " may be served first " +
		"on the same instances. This token cannot see what they ask for; a viewer's can."
}

// mayLoseToHiddenWaiters reports whether a change has been granted hardware that a hidden waiter may get first.
func (s *scenario) mayLoseToHiddenWaiters(c *Change) bool {
	if s.hidden.count == 0 {
		return false
	}
	written := s.written[c.idAfter()]
	claim, _ := s.state.Get(c.idAfter())
	if written.asksForMore() {
		return s.hidden.mayWant(claim.Claim.Holds)
	}
	// A repair yields to waiters of higher priority, and a member cannot see the priority of a hidden one.
	repairs, _ := splitMoves(written.moves)
	isRepaired := map[api.PartKey]bool{}
	for _, move := range repairs {
		isRepaired[move.Part] = true
	}
	gained := slices.DeleteFunc(slices.Clone(claim.Claim.Holds), func(h api.Hold) bool { return !isRepaired[h.Part] })
	return claim.Claim.Group == "" && s.hidden.mayWant(gained)
}
