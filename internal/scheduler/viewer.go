package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// mostNamed is how many claims or instances a message names before it counts the rest.
const mostNamed = 5

// Viewer is whoever reads an answer. The zero value sees every claim; with a
// project, the claims of all others show as their project's name alone.
type Viewer struct {
	Project string
}

// holders lists claims as the viewer may see them, each once, in a stable order.
func (v Viewer) holders(claims []*Claim) []api.Holder {
	var holders []api.Holder
	for _, c := range claims {
		holder := api.Holder{Project: c.Project}
		if v.Project == "" || v.Project == c.Project {
			holder.ID, holder.Kind, holder.Name = c.ID, c.Kind, c.Name
		}
		holders = append(holders, holder)
	}
	slices.SortFunc(holders, func(a, b api.Holder) int {
		return cmp.Or(cmp.Compare(a.Project, b.Project), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	return slices.Compact(holders)
}

// list names claims in a sentence.
func (v Viewer) list(claims []*Claim) string {
	var names []string
	for _, h := range v.holders(claims) {
		switch {
		case h.ID == "":
			names = append(names, "project "+spell.Quote(h.Project))
		case h.Project == api.DefaultProject || h.Project == v.Project:
			names = append(names, h.Kind.Noun()+" "+spell.Quote(h.Name))
		default:
			names = append(names, fmt.Sprintf("%s %s of project %s", h.Kind.Noun(), spell.Quote(h.Name), spell.Quote(h.Project)))
		}
	}
	return spell.AndMore(names, mostNamed)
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
