package forecast

import (
	"fmt"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// maxReorderings bounds how often a preview tries its new claims in another order. Each try costs as much as the
// plan so far, and Terraform folds repeated warnings into one anyway.
const maxReorderings = 8

const elasticAdvice = "A request with max_quantity takes as much as is free when it is granted. " +
	"Give its reservation a depends_on for the claims that need the same hardware."

func createsElasticClaim(c *Change) bool {
	return c.After != nil && c.Action != Update && len(c.After.demand().Elastic) > 0
}

// grantOrder finds the plans whose result depends on whether an elastic claim is granted before or after the others.
// Terraform plans and applies resources in no fixed order, and does not tell a provider of their dependencies.
type grantOrder struct {
	// granted has the new claims that have fitted so far, in the order of the plan.
	granted     []*Change
	reorderings int
}

// noteGranted records a change that fits. If that is an elastic claim which would leave no room for another
// new claim by going first, it returns a warning.
func (o *grantOrder) noteGranted(s *scenario, c *Change) []Finding {
	if c.Action == Update || !c.kind().IsClaim() || s.written[c.idAfter()].tookOver.ID != "" {
		return nil
	}
	earlier := o.granted
	o.granted = append(o.granted, c)
	if !createsElasticClaim(c) || len(earlier) == 0 || s.hasItsMost(c) || o.reorderings == maxReorderings {
		return nil
	}
	o.reorderings++
	isOwnGroup := func(other *Change) bool { return other.idAfter() == c.After.Group }
	others := slices.DeleteFunc(slices.Clone(earlier), isOwnGroup)
	refused := s.firstRefusedIn(append([]*Change{c}, others...))
	if refused == nil {
		return nil
	}
	name := "another new claim"
	if refused.After.Name != "" {
		name = "the new claim " + spell.Quote(refused.After.Name)
	}
	detail := fmt.Sprintf("If apply creates this reservation first, %s finds no room. %s\n\n"+
		"If it has that already, all is well. A provider cannot see dependencies, but `dibs check` can.",
		name, elasticAdvice)
	return []Finding{warning("Reservation may take what another claim needs", detail)}
}

// adviceOnRefusal is a paragraph for a new claim that is refused, if it would fit before the plan's elastic claims.
func (o *grantOrder) adviceOnRefusal(s *scenario, c *Change) string {
	if c.Action == Update || !c.kind().IsClaim() || o.reorderings == maxReorderings {
		return ""
	}
	var fixed, elastic []*Change
	for _, other := range o.granted {
		if createsElasticClaim(other) {
			elastic = append(elastic, other)
		} else {
			fixed = append(fixed, other)
		}
	}
	if elastic == nil {
		return ""
	}
	o.reorderings++
	if s.firstRefusedIn(slices.Concat(fixed, []*Change{c}, elastic)) != nil {
		return ""
	}
	return "\n\nThis claim would fit if apply created it first. " + elasticAdvice
}

// hasItsMost reports whether an elastic claim has been granted all the parts that it would take.
func (s *scenario) hasItsMost(c *Change) bool {
	d := c.After.demand()
	return len(d.AsHeld(s.state.Ledger().HoldsOf(c.idAfter())).Parts) == len(d.AtMost().Parts)
}

// firstRefusedIn undoes some new claims on a copy of the scenario, and makes them again in the given order.
// It returns the first that is refused, or nil.
func (s *scenario) firstRefusedIn(order []*Change) *Change {
	trial := s.clone()
	for _, c := range slices.Backward(order) { // A reservation goes before the group that it lies inside.
		if object, exists := trial.state.Get(c.idAfter()); exists {
			trial.state.Apply(state.Event{Action: api.ActionDeleted, Object: object})
		}
	}
	for _, c := range order {
		if _, err := trial.write(c); err != nil {
			return c
		}
	}
	return nil
}
