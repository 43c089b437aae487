package fleetview

import (
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// MaintenanceState says where a maintenance stands, and who is in its way. Nobody is once it has ended.
func MaintenanceState(
	l *ledger.Ledger, m demand.Maintenance, now time.Time, viewer ledger.Viewer,
) api.MaintenanceState {
	nodes := l.Matching(m.Selector)
	state := api.MaintenanceState{
		Status: api.MaintenanceEnded, EndsAt: m.End, InstanceCount: int64(len(nodes)), Affected: []api.Holder{},
	}
	if !now.Before(m.End) {
		return state
	}
	state.Status = api.MaintenanceScheduled
	span := ledger.Window{Start: m.Start, End: m.End}.Span()
	if !now.Before(m.Start) {
		state.Status = api.MaintenanceActive
		span.Start = now.UnixMicro()
	}

	// What lies inside another project's group is none of the viewer's business.
	isHidden := func(c *ledger.Claim) bool { return c.Group != "" && !viewer.Sees(c) }
	claims := slices.DeleteFunc(l.ClaimsOn(nodes, span), isHidden)
	holders := viewer.Holders(claims, now)
	state.AffectedCount = int64(len(claims))
	state.Affected = append(state.Affected, holders[:min(len(holders), api.MaxAffected)]...)
	return state
}

// Maintenance is one that is under way or to come.
type Maintenance struct {
	api.Holder
	// Instances counts those of the [View] that it covers.
	Instances int64
}

// Maintenance lists what is under way or to come on any of the instances, the soonest first.
func (v View) Maintenance() []Maintenance {
	counts := map[*ledger.Claim]int64{}
	for _, s := range v.nodes {
		for _, closure := range s.ClosuresDuring(ledger.From(v.Now), ledger.ForMaintenance) {
			counts[closure]++
		}
	}
	var all []Maintenance
	for closure, instances := range counts {
		all = append(all, Maintenance{Holder: v.viewer.Holder(closure, v.Now), Instances: instances})
	}
	slices.SortFunc(all, func(a, b Maintenance) int { return ledger.CompareHolders(a.Holder, b.Holder) })
	return all
}

// Outages sums up what is out of service, whether or not it is held.
type Outages struct {
	// Instances counts by type, and then by status. It has only the statuses that grant nothing new.
	Instances map[string]map[api.InstanceStatus]int64
	// Cards counts by model, and then by the same statuses. A card has that of its instance, unless it is down itself.
	Cards map[string]map[api.InstanceStatus]int64
	// Claims counts the claims that have hardware which is down, drained, due for maintenance or uncleaned.
	Claims map[api.ProblemCause]int64
}

// CountOutages goes through every instance and every claim.
func CountOutages(l *ledger.Ledger, now time.Time) Outages {
	outages := Outages{
		Instances: map[string]map[api.InstanceStatus]int64{},
		Cards:     map[string]map[api.InstanceStatus]int64{},
		Claims:    map[api.ProblemCause]int64{},
	}
	for _, s := range l.Nodes() {
		m, typeName := momentOf(s, now), s.Node.Instance.Type
		if outages.Instances[typeName] == nil {
			outages.Instances[typeName] = map[api.InstanceStatus]int64{}
		}
		if status := m.outOfServiceAs(); status != "" {
			outages.Instances[typeName][status]++
		}
		for i, card := range s.Node.Cards {
			status := m.cardClosedAs(i)
			if status == "" {
				continue
			}
			if outages.Cards[card.Model] == nil {
				outages.Cards[card.Model] = map[api.InstanceStatus]int64{}
			}
			outages.Cards[card.Model][status]++
		}
	}
	for c := range l.Claims() {
		var counted []api.ProblemCause
		for _, defect := range l.Defects(c, nil, now) {
			if !slices.Contains(counted, defect.Cause) {
				counted = append(counted, defect.Cause)
				outages.Claims[defect.Cause]++
			}
		}
	}
	return outages
}
