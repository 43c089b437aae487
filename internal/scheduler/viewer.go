package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// mostNamed is how many claims or instances a message names before it counts the rest.
const mostNamed = 5

// Viewer is whoever reads an answer. The zero value sees every claim; with a
// project, the claims of all others show as their project's name and their times alone.
type Viewer struct {
	Project string
}

// holders lists claims as the viewer may see them, each once, in a stable order.
func (v Viewer) holders(claims []*Claim, now time.Time) []api.Holder {
	var holders []api.Holder
	for _, c := range claims {
		holders = append(holders, v.holder(c, now))
	}
	slices.SortFunc(holders, compareHolders)
	return slices.Compact(holders)
}

func (v Viewer) sees(c *Claim) bool { return v.Project == "" || v.Project == c.Project }

func (v Viewer) holder(c *Claim, now time.Time) api.Holder {
	holder := api.Holder{Project: c.Project, ExpiresAt: c.During.End.UTC()}
	if c.During.Start.After(now) {
		holder.StartsAt = c.During.Start.UTC()
	}
	if v.sees(c) {
		holder.ID, holder.Kind, holder.Name = c.ID, c.Kind, c.Name
	}
	return holder
}

func compareHolders(a, b api.Holder) int {
	return cmp.Or(a.StartsAt.Compare(b.StartsAt), cmp.Compare(a.Project, b.Project), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID), a.ExpiresAt.Compare(b.ExpiresAt))
}

// list names claims in a sentence. With no time for now, every lease shows its start.
func (v Viewer) list(claims []*Claim, now time.Time) string {
	var names []string
	for _, h := range v.holders(claims, now) {
		names = append(names, v.name(h)+spellTimes(h))
	}
	return spell.AndMore(slices.Compact(names), mostNamed)
}

func (v Viewer) name(h api.Holder) string {
	switch {
	case h.ID == "":
		return "project " + spell.Quote(h.Project)
	case h.Project == api.DefaultProject || h.Project == v.Project:
		return h.Kind.Noun() + " " + spell.Quote(h.Name)
	default:
		return fmt.Sprintf("%s %s of project %s", h.Kind.Noun(), spell.Quote(h.Name), spell.Quote(h.Project))
	}
}

func spellTimes(h api.Holder) string {
	switch {
	case h.ExpiresAt.IsZero():
		return ""
	case h.StartsAt.IsZero():
		return " (until " + spell.Time(h.ExpiresAt) + ")"
	default:
		return " (booked from " + spell.Time(h.StartsAt) + " until " + spell.Time(h.ExpiresAt) + ")"
	}
}

// claimsOf lists the claims whose holds pass a test.
func claimsOf(entries []entry, test func(*api.Hold) bool) []*Claim {
	var claims []*Claim
	for _, e := range entries {
		if test(e.hold) {
			claims = append(claims, e.claim)
		}
	}
	return claims
}

func anyHold(*api.Hold) bool { return true }
