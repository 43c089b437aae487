package fleetview

import (
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// MaintenanceState says where a maintenance stands, and who is in its way. Nobody is once it has ended.
func MaintenanceState(l *ledger.Ledger, m demand.Maintenance, now time.Time, viewer ledger.Viewer) api.MaintenanceState {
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

// Outages sums up what is out of service, whether or not it is held.
type Outages struct {
	// Instances counts by type, and then by status. It has only the statuses that grant nothing new.
	Instances map[string]map[api.InstanceStatus]int64
	// DownCards counts by model the cards that are down, by themselves or with their instance.
	DownCards map[string]int64
	// Claims counts the claims that have hardware which is down, drained, due for maintenance or uncleaned.
	Claims map[api.ProblemCause]int64
}

// CountOutages goes through every instance and every claim.
func CountOutages(l *ledger.Ledger, now time.Time) Outages {
	outages := Outages{
		Instances: map[string]map[api.InstanceStatus]int64{},
		DownCards: map[string]int64{},
		Claims:    map[api.ProblemCause]int64{},
	}
	for _, s := range l.Nodes() {
		m, typeName := momentOf(s, now), s.Node.Instance.Type
		if outages.Instances[typeName] == nil {
			outages.Instances[typeName] = map[api.InstanceStatus]int64{}
		}
		if m.closedAs != "" {
			outages.Instances[typeName][m.closedAs]++
		}
		for i, card := range s.Node.Cards {
			if m.cardClosedAs(i) == api.Down {
				outages.DownCards[card.Model]++
			}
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
