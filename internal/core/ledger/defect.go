package ledger

import (
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/where"
)

// Defect is one thing wrong with one hold of a claim.
type Defect struct {
	Part  api.PartKey
	Node  *Node
	Cause api.ProblemCause
	// Cards has the held cards that are down or drained, if the rest of the instance is not.
	Cards []*demand.Card
	// Maintenance has the closures that overlap the lease.
	Maintenance []*Claim
	// Attribute is the one whose value is wrong, and Wanted the value that it should have. Both are empty if the
	// fault lies in the instance's type.
	Attribute, Wanted string
	// Unmet is the condition of the selector's where that the instance does not meet, if that is the fault.
	Unmet *where.Condition
	// Stray is set if the instance breaks the topology.
	Stray *Stray

	isWhole bool
}

// Extent is how much of a part's hardware is unfit. It is 0 for a part that is not degraded.
type Extent uint8

// The extents, the smaller first.
const (
	// SomeCards leaves the part free to stay on its instance, with other cards.
	SomeCards Extent = iota + 1
	// WholePlace means that the part must leave its instance.
	WholePlace
)

// ExtentsOf sums up defects by their part.
func ExtentsOf(defects []Defect) map[api.PartKey]Extent {
	extents := map[api.PartKey]Extent{}
	for _, d := range defects {
		extent := WholePlace
		if d.Cards != nil && !d.isWhole {
			extent = SomeCards
		}
		extents[d.Part] = max(extents[d.Part], extent)
	}
	return extents
}

// Defects lists what is wrong with the hardware of a claim of the ledger, in the order of its holds. With no
// demand, it leaves out the selectors and the topology. The claim may be nil.
func (l *Ledger) Defects(c *Claim, d *demand.Demand, now time.Time) []Defect {
	if c == nil {
		return nil
	}
	held := l.heldSpan(c)
	hasBegun := held.Start <= now.UnixMicro()
	held.Start = max(held.Start, now.UnixMicro())
	rules := l.rulesOf(c, d)

	var defects []Defect
	for i := range c.Holds {
		h := &c.Holds[i]
		s := l.State(h.Instance)
		if s == nil {
			continue
		}
		found := serviceDefects(s.Node, h)
		if closures := s.ClosuresDuring(held, ForMaintenance); closures != nil {
			found = append(found, Defect{Cause: api.CauseMaintenance, Maintenance: closures})
		}
		if hasBegun && s.Node.Cleaning() != nil && !s.Node.StayedOn(c) {
			found = append(found, Defect{Cause: api.CauseCleaning})
		}
		for _, defect := range append(found, rules.defects(s.Node, h.Part)...) {
			defect.Part, defect.Node, defect.isWhole = h.Part, s.Node, h.Whole
			defects = append(defects, defect)
		}
	}
	return defects
}

// serviceDefects says what a hold has that is down, and what it has that is drained.
func serviceDefects(n *Node, h *api.Hold) []Defect {
	if !n.HasOutOfService {
		return nil
	}
	condition := &n.Instance.Condition
	var down, drained []*demand.Card
	for _, d := range n.DevicesOf(h) {
		card := n.Card(d)
		if card != nil && condition.FaultOf(d.Class, d.Index) != nil && !slices.Contains(down, card) {
			down = append(down, card)
		}
		if card != nil && card.Drained && !slices.Contains(drained, card) {
			drained = append(drained, card)
		}
	}

	var defects []Defect
	if condition.Down != nil {
		defects = append(defects, Defect{Cause: api.CauseDown})
	} else if down != nil {
		defects = append(defects, Defect{Cause: api.CauseDown, Cards: down})
	}
	if n.Instance.Drain {
		defects = append(defects, Defect{Cause: api.CauseDrained})
	} else if drained != nil {
		defects = append(defects, Defect{Cause: api.CauseDrained, Cards: drained})
	}
	return defects
}

// claimRules is what a claim asks of its instances.
type claimRules struct {
	// selectors are by the name of the request, which is empty for bundles.
	selectors map[string]compiledSelector
	strays    map[partOnNode]Defect
}

type compiledSelector struct {
	attributes map[string]string
	filter     *Filter
}

func (l *Ledger) rulesOf(c *Claim, d *demand.Demand) claimRules {
	if d == nil {
		return claimRules{}
	}
	rules := claimRules{selectors: map[string]compiledSelector{}, strays: l.topologyDefects(c.Holds, d)}
	for i := range d.Parts {
		part := &d.Parts[i]
		if _, known := rules.selectors[part.Key.Request]; known {
			continue
		}
		// An instance stops having the name that was asked for only by a rename, and is then still the same one.
		selector := part.Selector.WithoutNames()
		rules.selectors[part.Key.Request] = compiledSelector{selector.Attributes, NewFilter(selector)}
	}
	return rules
}

func (r claimRules) defects(n *Node, part api.PartKey) []Defect {
	var defects []Defect
	if selector, has := r.selectors[part.Request]; has {
		conditions := selector.filter.Conditions
		if at := slices.IndexFunc(conditions, func(c Condition) bool { return !c.Matches(n) }); at >= 0 {
			attribute := conditions[at].Attribute
			wanted := selector.attributes[attribute]
			unmet := conditions[at].Where()
			defect := Defect{Cause: api.CauseSelector, Attribute: attribute, Wanted: wanted, Unmet: unmet}
			defects = append(defects, defect)
		}
	}
	if defect, isStray := r.strays[partOnNode{part, n}]; isStray {
		defects = append(defects, defect)
	}
	return defects
}
