package fleetview

import (
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Past is what the ledger has forgotten of some window. Instances have their present names in it.
type Past struct {
	// KnownFrom, unless zero, is the time before which anything may be missing.
	// Pruned is set if that is because the event log goes back no further.
	KnownFrom time.Time
	Pruned    bool

	// Claims has each claim that has ended, and each that has changed as it was before.
	// A claim's window is the time for which it really had these holds.
	Claims []ledger.Claim
	// Maintenance is that which has ended or changed, with the times for which it really was in force.
	Maintenance []demand.Maintenance
	// Since has, by id, the time from which a claim or a maintenance that has changed has been as it is now.
	Since map[string]time.Time
	// Instances has the earlier versions of each instance, by its name, the oldest first.
	Instances map[string][]InstanceVersion
}

// InstanceVersion is an instance as it was until a time.
type InstanceVersion struct {
	// Instance is nil for the time before it was created.
	Instance *demand.Instance
	Until    time.Time
}

// WithPast adds the past to the instances. [Criteria] and [View.Search] then also match the claims that have ended.
func (v View) WithPast(past Past) View {
	added := map[string][]ledger.Entry{}
	for _, ended := range past.Claims {
		c := ended.WithWindow(ended.During)
		for i := range c.Holds {
			h := &c.Holds[i]
			added[h.Instance] = append(added[h.Instance], ledger.Entry{Claim: c, Hold: h})
		}
	}
	v.nodes = slices.Clone(v.nodes)
	for i, s := range v.nodes {
		if entries := added[s.Node.Name]; entries != nil {
			v.nodes[i] = s.WithClaims(entries...)
		}
	}
	v.past = past
	v.pastFilters = make([]*ledger.Filter, len(past.Maintenance))
	for i, m := range past.Maintenance {
		v.pastFilters[i] = ledger.NewFilter(m.Selector)
	}
	return v
}

// KnownFrom is the time before which the view's past is incomplete, or zero if there is none.
// It also reports whether that is because the event log goes back no further.
func (v View) KnownFrom() (from time.Time, pruned bool) { return v.past.KnownFrom, v.past.Pruned }

// hasEnded reports whether a claim on one of the nodes comes from the past.
func (v View) hasEnded(c *ledger.Claim) bool { return c.During.EndsBy(v.Now) }

// heldDuring is when a claim or a closure on one of the nodes has, or had, its holds there.
func (v View) heldDuring(c *ledger.Claim) ledger.Window {
	window := c.During
	if since := v.past.Since[c.ID]; since.After(window.Start) && !v.hasEnded(c) {
		window.Start = since
	}
	return window
}
