package scheduler

import (
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Criteria picks instances from a [Survey]. An empty field picks all.
type Criteria struct {
	// Text is, in either case, a part of the name of the instance or of a claim on it that
	// the viewer may see; or all of such a claim's id, of a card's UUID or of ATTRIBUTE=VALUE.
	Text        string
	Type, Model string
	// Project holds or has booked some of the instance.
	Project string
	Status  api.InstanceStatus
}

// Where keeps the instances that meet all the criteria.
func (s Survey) Where(c Criteria) Survey {
	if c == (Criteria{}) {
		return s
	}
	text, now := strings.ToLower(c.Text), instant(s.Now)
	return s.keep(func(at *site) bool {
		return (c.Type == "" || c.Type == at.Type) &&
			(c.Model == "" || slices.ContainsFunc(at.banks, func(b bank) bool { return b.kind.Value().model == c.Model })) &&
			(c.Project == "" || slices.ContainsFunc(at.entries, func(e entry) bool { return e.claim.Project == c.Project })) &&
			(c.Status == "" || c.Status == at.during(now).status()) &&
			(text == "" || s.mentions(at, text))
	})
}

// mentions takes text in lower case.
func (s Survey) mentions(at *site, text string) bool {
	within := func(name string) bool { return strings.Contains(strings.ToLower(name), text) }
	named := func(c *Claim) bool { return s.viewer.sees(c) && (c.ID == text || within(c.Name)) }
	return within(at.Name) || s.hasAttribute(at, text) ||
		slices.ContainsFunc(at.cards, func(c *demand.Card) bool { return strings.EqualFold(c.UUID, text) }) ||
		slices.ContainsFunc(at.entries, func(e entry) bool { return named(e.claim) }) ||
		slices.ContainsFunc(s.carved[at.Name], named)
}

func (s Survey) hasAttribute(at *site, pair string) bool {
	if !strings.Contains(pair, "=") {
		return false
	}
	for name, value := range s.types[at.Type].WithDefaults(at.Attributes) {
		if strings.EqualFold(strings.TrimSpace(name+"="+value), pair) {
			return true
		}
	}
	return false
}
