package fleetview

import (
	"slices"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Criteria picks instances from a [View]. An empty field picks all.
type Criteria struct {
	Type, Model string
	// Project holds or has booked some of the instance.
	Project string
	Status  api.InstanceStatus
}

// Where keeps the instances that meet all the criteria.
func (v View) Where(c Criteria) View {
	if c == (Criteria{}) {
		return v
	}
	hasModel := func(b ledger.Bank) bool { return b.Kind.Value().Model == c.Model }
	ofProject := func(e ledger.Entry) bool { return e.Claim.Project == c.Project }
	return v.keep(func(s *ledger.NodeState) bool {
		return (c.Type == "" || c.Type == s.Node.Instance.Type) &&
			(c.Model == "" || slices.ContainsFunc(s.Node.Banks, hasModel)) &&
			(c.Project == "" || slices.ContainsFunc(s.Holds(), ofProject)) &&
			(c.Status == "" || c.Status == momentOf(s, v.Now).status())
	})
}

// Matching keeps the instances that match a selector.
func (v View) Matching(selector demand.Selector) View {
	filter := ledger.NewFilter(selector)
	if len(filter.Conditions) == 0 {
		return v
	}
	return v.keep(func(s *ledger.NodeState) bool { return filter.Matches(s.Node) })
}

// CheckSelector is [ledger.Ledger.CheckSelector] on the whole fleet.
func (v View) CheckSelector(selector demand.Selector) api.Problems {
	return v.ledger.CheckSelector(selector)
}

// Search keeps the instances that match a text, and those on which the viewer sees one of the claims with some ids.
// The text may be in any case. It matches part of an instance's name, or all of a card's UUID or of ATTRIBUTE=VALUE.
func (v View) Search(text string, claimIDs map[string]bool) View {
	if text == "" {
		return v
	}
	text = strings.ToLower(text)
	return v.keep(func(s *ledger.NodeState) bool { return v.mentions(s, text, claimIDs) })
}

func (v View) mentions(s *ledger.NodeState, text string, claimIDs map[string]bool) bool {
	contains := func(whole string) bool { return strings.Contains(strings.ToLower(whole), text) }
	matchesClaim := func(c *ledger.Claim) bool {
		// A claim of the past may have been released, and then only the view knows it.
		isPastMatch := v.hasEnded(c) && (c.ID == text || contains(c.Name) || contains(c.Owner))
		return (claimIDs[c.ID] || isPastMatch) && v.viewer.Sees(c)
	}
	return contains(s.Node.Name) ||
		v.hasAttribute(s.Node, text) ||
		slices.ContainsFunc(s.Node.Cards, func(c *demand.Card) bool { return strings.EqualFold(c.UUID, text) }) ||
		slices.ContainsFunc(s.Holds(), func(e ledger.Entry) bool { return matchesClaim(e.Claim) }) ||
		slices.ContainsFunc(v.inner[s.Node.Name], matchesClaim)
}

func (v View) hasAttribute(n *ledger.Node, pair string) bool {
	if !strings.Contains(pair, "=") {
		return false
	}
	for name, value := range effectiveAttributes(v.ledger, n) {
		if strings.EqualFold(strings.TrimSpace(name+"="+value), pair) {
			return true
		}
	}
	return false
}

// Select lists, in order, the names of the instances that match a selector and have a status. An empty one picks all.
func Select(l *ledger.Ledger, selector demand.Selector, status api.InstanceStatus, now time.Time) []string {
	var names []string
	for _, s := range l.Matching(selector) {
		if status == "" || momentOf(s, now).status() == status {
			names = append(names, s.Node.Name)
		}
	}
	return names
}
