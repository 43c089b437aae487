package fleetview

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// Status sums up the instances. Waiters have no instance yet, so all of them count.
func (v View) Status() api.Status {
	counts := map[string]*projectCount{}
	countOf := func(project string) *projectCount {
		if counts[project] == nil {
			counts[project] = &projectCount{cards: map[string]int64{}, seen: map[*ledger.Claim]bool{}}
		}
		return counts[project]
	}
	for project, waiters := range v.waiting {
		countOf(project).usage.Pending = waiters
	}
	future := ledger.From(v.Now)
	for _, s := range v.nodes {
		for _, e := range s.Holds() {
			switch span := e.Claim.Span(); {
			case !span.Overlaps(future):
			case span.Start > future.Start:
				countOf(e.Claim.Project).addBooking(e)
			default:
				countOf(e.Claim.Project).addActive(s.Node, e)
			}
		}
	}

	down, uncleaned := v.downHardware(), v.uncleanedInstances()
	status := api.Status{
		Now:      v.Now.UTC(),
		Capacity: capacityOf(v.nodes, v.Now),
		Projects: map[string]api.ProjectUsage{},

		Down:           down[:min(len(down), api.MaxOutagesListed)],
		DownCount:      len(down),
		Uncleaned:      uncleaned[:min(len(uncleaned), api.MaxOutagesListed)],
		UncleanedCount: len(uncleaned),
	}
	for project, count := range counts {
		count.usage.Devices = map[string]float64{}
		for model, held := range count.cards {
			count.usage.Devices[model] = inCards(held)
		}
		status.Projects[project] = count.usage
	}
	return status
}

// downHardware lists the instances and the single cards that are down, the latest first.
func (v View) downHardware() []api.DownHardware {
	var down []api.DownHardware
	for _, s := range v.nodes {
		condition := &s.Node.Instance.Condition
		if condition.Down != nil {
			down = append(down, api.DownHardware{Instance: s.Node.Name, Fault: *condition.Down})
		}
		for _, fault := range condition.DownCards {
			card := &api.CardRef{Class: fault.Class, Index: fault.Index}
			down = append(down, api.DownHardware{Instance: s.Node.Name, Card: card, Fault: fault.Fault})
		}
	}
	slices.SortStableFunc(down, func(a, b api.DownHardware) int { return b.Since.Compare(a.Since) })
	return down
}

// uncleanedInstances lists the instances that await cleaning, the longest waiting first.
func (v View) uncleanedInstances() []api.UncleanedInstance {
	var uncleaned []api.UncleanedInstance
	for _, s := range v.nodes {
		if cleaning := s.Node.Cleaning(); cleaning != nil {
			uncleaned = append(uncleaned, api.UncleanedInstance{
				Instance: s.Node.Name, Type: s.Node.Instance.Type,
				Status: momentOf(s, v.Now).status(), Cleaning: *cleaning,
			})
		}
	}
	slices.SortStableFunc(uncleaned, func(a, b api.UncleanedInstance) int { return a.Since.Compare(b.Since) })
	return uncleaned
}

// projectCount adds up the holds of one project. They must come node by node.
type projectCount struct {
	usage    api.ProjectUsage
	cards    map[string]int64 // by model, in ten-thousandths
	seen     map[*ledger.Claim]bool
	lastNode *ledger.Node
}

func (c *projectCount) addBooking(e ledger.Entry) {
	if !c.seen[e.Claim] {
		c.seen[e.Claim] = true
		c.usage.Scheduled++
	}
}

func (c *projectCount) addActive(n *ledger.Node, e ledger.Entry) {
	if !c.seen[e.Claim] {
		c.seen[e.Claim] = true
		c.usage.Active++
	}
	if c.lastNode != n {
		c.lastNode = n
		c.usage.Instances++
	}
	if e.Hold.Whole {
		if c.usage.InstancesByType == nil {
			c.usage.InstancesByType = map[string]int64{}
		}
		c.usage.InstancesByType[n.Instance.Type]++
	}
	for _, d := range n.DevicesOf(e.Hold) {
		if card := n.Card(d); card != nil {
			c.cards[card.Model] += d.Fraction
		}
	}
}
