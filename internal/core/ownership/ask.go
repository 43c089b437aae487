package ownership

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// The most owners that a sentence names, and the most claims of each, before it counts the rest.
const (
	maxOwnersNamed = 5
	maxClaimsNamed = 2
)

// WhomToAsk is a sentence that names the owners of some holders, other than the reader's own. It is empty if there are
// none. A holder that the reader may not see has no owner.
func WhomToAsk(holders []api.Holder, reader string) string {
	var owners []string
	claims := map[string][]string{}
	for _, holder := range holders {
		if holder.Owner == "" || holder.Owner == reader {
			continue
		}
		if claims[holder.Owner] == nil {
			owners = append(owners, holder.Owner)
		}
		name := spell.Quote(holder.Name)
		if !slices.Contains(claims[holder.Owner], name) {
			claims[holder.Owner] = append(claims[holder.Owner], name)
		}
	}
	if len(owners) == 0 {
		return ""
	}
	phrases := make([]string, len(owners))
	for i, owner := range owners {
		phrases[i] = spell.Quote(owner) + " (owner of " + spell.AndMore(claims[owner], maxClaimsNamed) + ")"
	}
	return "You can ask " + spell.AndMore(phrases, maxOwnersNamed) + "."
}

// WithWhomToAsk is a refusal whose detail also names the owners of its blockers. The given refusal stays as it is,
// since other readers may share it.
func WithWhomToAsk(refusal *api.Error, reader string) *api.Error {
	sentence := WhomToAsk(refusal.Facts.Blockers, reader)
	if sentence == "" {
		return refusal
	}
	told := *refusal
	told.Detail += "\n" + sentence
	return &told
}
