package fleetview

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// WithFaults keeps the instances that are down, or that have a card that is.
func (v View) WithFaults() View {
	return v.keep(func(s *ledger.NodeState) bool {
		condition := &s.Node.Instance.Condition
		return condition.Down != nil || len(condition.DownCards) > 0
	})
}

// WithDegradedClaims keeps the instances on which some [Tenancy] is degraded.
func (v View) WithDegradedClaims() View {
	causes := v.newCauseIndex()
	return v.keep(func(s *ledger.NodeState) bool {
		return slices.ContainsFunc(s.Holds(), func(e ledger.Entry) bool { return causes.on(s, e.Claim) != nil })
	})
}

// causeIndex finds why claims are degraded. It examines a claim once, on however many instances that claim lies.
type causeIndex struct {
	view     View
	examined map[*ledger.Claim]bool
	causes   map[claimOnNode][]api.ProblemCause
}

type claimOnNode struct {
	claim *ledger.Claim
	node  *ledger.Node
}

func (v View) newCauseIndex() causeIndex {
	return causeIndex{view: v, examined: map[*ledger.Claim]bool{}, causes: map[claimOnNode][]api.ProblemCause{}}
}

// on lists the causes that lie in one node. It is nil for a claim that the viewer may not see.
func (x causeIndex) on(s *ledger.NodeState, c *ledger.Claim) []api.ProblemCause {
	isInService := !s.Node.HasOutOfService && !s.HasClosures
	if isInService || !x.view.viewer.Sees(c) || x.view.hasEnded(c) {
		return nil
	}
	if !x.examined[c] {
		x.examined[c] = true
		for _, defect := range x.view.ledger.Defects(c, nil, x.view.Now) {
			key := claimOnNode{c, defect.Node}
			if !slices.Contains(x.causes[key], defect.Cause) {
				x.causes[key] = append(x.causes[key], defect.Cause)
			}
		}
	}
	return x.causes[claimOnNode{c, s.Node}]
}

// cardsOutOfService says why each card of a node that is out of service is so.
func (m moment) cardsOutOfService() map[api.CardRef]api.InstanceStatus {
	statuses := map[api.CardRef]api.InstanceStatus{}
	for i, card := range m.held.Node.Cards {
		if status := m.cardClosedAs(i); status != "" {
			statuses[api.CardRef{Class: card.Class, Index: card.Index}] = status
		}
	}
	return statuses
}
