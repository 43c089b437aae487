package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// MaxNamed is how many claims or instances a message names before it counts the rest.
const MaxNamed = 5

// Viewer is whoever reads an answer. The zero value sees every claim. A viewer with a
// project sees only the project and the times of other projects' claims.
type Viewer struct {
	Project string
}

// Sees reports whether the viewer may know the id, name and owner of a claim.
func (v Viewer) Sees(c *Claim) bool {
	return v.Project == "" || v.Project == c.Project || c.closure != nil
}

// Holder is a claim as the viewer may see it. It has a start only if that is after now.
func (v Viewer) Holder(c *Claim, now time.Time) api.Holder {
	holder := api.Holder{Project: c.Project, ExpiresAt: c.During.End.UTC()}
	if c.During.Start.After(now) {
		holder.StartsAt = c.During.Start.UTC()
	}
	if v.Sees(c) {
		holder.ID = c.ID
		holder.Kind = c.Kind
		holder.Name = c.Name
		holder.Owner = c.Owner
	}
	if c.closure != nil {
		holder.MaintenanceReason = c.closure.Reason
	}
	return holder
}

// Holders lists claims as the viewer may see them, each once, in a stable order.
func (v Viewer) Holders(claims []*Claim, now time.Time) []api.Holder {
	var holders []api.Holder
	for _, c := range claims {
		holders = append(holders, v.Holder(c, now))
	}
	slices.SortFunc(holders, CompareHolders)
	return slices.Compact(holders)
}

// Blockers is Holders, cut to the length that [api.Facts] allows.
func (v Viewer) Blockers(claims []*Claim, now time.Time) []api.Holder {
	holders := v.Holders(claims, now)
	return slices.Clip(holders[:min(len(holders), api.MaxBlockers)])
}

// CompareHolders puts those that have begun first, and then the bookings, soonest first.
func CompareHolders(a, b api.Holder) int {
	return cmp.Or(
		a.StartsAt.Compare(b.StartsAt),
		cmp.Compare(a.Project, b.Project),
		cmp.Compare(a.Name, b.Name),
		cmp.Compare(a.ID, b.ID),
		a.ExpiresAt.Compare(b.ExpiresAt),
	)
}

// List names claims and their times, for a sentence.
func (v Viewer) List(claims []*Claim, now time.Time) string {
	var names []string
	for _, h := range v.Holders(claims, now) {
		names = append(names, v.Name(h)+formatTimes(h))
	}
	return spell.AndMore(slices.Compact(names), MaxNamed)
}

// Name names a holder, for a sentence.
func (v Viewer) Name(h api.Holder) string {
	switch {
	case h.Kind == api.KindCleaning:
		return "the time kept for cleaning"
	case h.Kind == api.KindMaintenance && h.MaintenanceReason != "":
		return "the maintenance " + spell.Quote(h.Name) + " for " + strconv.Quote(h.MaintenanceReason)
	case h.Kind == api.KindMaintenance:
		return "the maintenance " + spell.Quote(h.Name)
	case h.ID == "":
		return "project " + spell.Quote(h.Project)
	case h.Project == api.DefaultProject || h.Project == v.Project:
		return h.Kind.Noun() + " " + spell.Quote(h.Name)
	default:
		return fmt.Sprintf("%s %s of project %s", h.Kind.Noun(), spell.Quote(h.Name), spell.Quote(h.Project))
	}
}
