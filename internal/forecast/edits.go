package forecast

import (
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
)

// writtenClaim is what became of a claim that a plan has made or edited.
type writtenClaim struct {
	claim *Object
	// edited is what the claim asked for before an update, or what the one that it took over did. Otherwise it is nil.
	edited *Object
	// tookOver is zero unless the claim took another over.
	tookOver state.Object
	moves    []api.Move
	givenUp  []GivenUp
}

// asksForMore reports whether the claim may have taken hardware, or time on it, from the fleet at large.
func (w writtenClaim) asksForMore() bool {
	if w.claim == nil || w.claim.Group != "" {
		return false
	}
	if w.edited == nil || w.tookOver.Claim.State == api.StatePending {
		return true
	}
	before, after := w.edited.demand(), w.claim.demand()
	sameLease := after.Lease.TTL == before.Lease.TTL && after.Lease.StartsAt.Equal(before.Lease.StartsAt)
	return !sameLease || !after.Equal(before)
}

// moveWarning says, under a summary, which parts an edit moves and why. It is nil if none moves but by a repair.
func (w writtenClaim) moveWarning(summary string) []Finding {
	_, moves := splitMoves(w.moves)
	if len(moves) == 0 {
		return nil
	}
	return []Finding{warning(summary,
		strings.Join(state.DescribeMoves(moves), "\n")+"\n\nThat is for the fleet as it is now. "+
			"Whatever runs on the old hardware must follow. To have such an edit refused, set allow_move = false.")}
}

// remedyWarnings says which parts of a degraded claim an update repairs, and which it gives up.
func (w writtenClaim) remedyWarnings() []Finding {
	var findings []Finding
	if repairs, _ := splitMoves(w.moves); len(repairs) > 0 {
		detail := strings.Join(state.DescribeMoves(repairs), "\n") + " Whatever runs on the old hardware must follow."
		findings = append(findings, warning("Apply will repair the claim", detail))
	}
	if sentences := describeGivenUp(w.givenUp); sentences != nil {
		findings = append(findings, warning("Apply will shrink a degraded claim", strings.Join(sentences, " ")))
	}
	return findings
}
