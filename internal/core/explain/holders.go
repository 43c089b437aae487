package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// maxDescribed is how many held nodes a refusal describes.
const maxDescribed = 3

const mayPreemptNote = "With a wait that outlasts their grace, this claim may pre-empt some of those."

// describeHolders describes the held nodes that come closest to taking a part, and lists
// the claims that are in its way on those nodes.
func (a analysis) describeHolders(sh *solve.Shape, suitable []*ledger.NodeState) ([]string, []api.Holder) {
	closest, held := closestHeld(suitable)
	if a.isBrief {
		closest = closest[:min(len(closest), 1)]
	}
	var lines []string
	var blockers []*ledger.Claim
	for _, s := range closest {
		claims := claimsInTheWay(sh, s)
		blockers = append(blockers, claims...)
		holders := a.explainer.list(claims)
		if free := formatFree(sh, s); free == "" {
			lines = append(lines, fmt.Sprintf("%s is held by %s.", nodeName(s), holders))
		} else {
			lines = append(lines, fmt.Sprintf("%s has %s free; the rest is held by %s.", nodeName(s), free, holders))
		}
	}
	if slices.ContainsFunc(closest, func(s *ledger.NodeState) bool { return sh.TakesRunOn(s.Node) }) {
		lines = append(lines, "Neuron chips must be consecutive, so only the longest run of free chips counts.")
	}
	if others := held - len(closest); others > 0 {
		count := spell.Count(others, "more "+a.noun())
		lines = append(lines, "Claims also hold "+count+" that could serve.")
	}
	if a.explainer.mustWaitToPreempt(blockers) {
		lines = append(lines, mayPreemptNote)
	}
	return lines, a.explainer.blockers(blockers)
}

// mustWaitToPreempt reports whether a new claim has no wait, and might pre-empt any of some claims if it had one.
func (e Explainer) mustWaitToPreempt(claims []*ledger.Claim) bool {
	r := e.Request
	if r.Replaces != "" || r.Demand.Lease.Wait > 0 {
		return false
	}
	return slices.ContainsFunc(claims, func(c *ledger.Claim) bool {
		mayBeBorrowed := c.Project != r.Project && e.Ledger.MayBeAboveQuota(c.Project)
		return c.Preemptible && !c.Preempted && (c.Priority < r.Demand.Lease.Priority || mayBeBorrowed)
	})
}

// closestHeld finds the few held nodes that have the most free, and counts all the held nodes.
func closestHeld(nodes []*ledger.NodeState) (closest []*ledger.NodeState, held int) {
	moreFreeFirst := func(x, y *ledger.NodeState) int {
		return cmp.Or(
			cmp.Compare(y.Free.CardTotal(), x.Free.CardTotal()),
			cmp.Compare(y.Free.Amounts.Millis, x.Free.Amounts.Millis),
		)
	}
	for _, s := range nodes {
		if !slices.ContainsFunc(s.Entries, func(e ledger.Entry) bool { return e.Claim != nil }) {
			continue
		}
		held++
		if len(closest) < maxDescribed || moreFreeFirst(s, closest[maxDescribed-1]) < 0 {
			closest = append(closest[:min(len(closest), maxDescribed-1)], s)
			slices.SortStableFunc(closest, moreFreeFirst)
		}
	}
	return closest, held
}

// claimsInTheWay lists the claims that hold what a node has too little of. If the node
// has enough for one part, it lists all the claims there.
func claimsInTheWay(sh *solve.Shape, s *ledger.NodeState) []*ledger.Claim {
	entries := slices.DeleteFunc(slices.Clone(s.Holds()), func(e ledger.Entry) bool { return e.Claim == nil })
	claims := ledger.ClaimsWhere(entries, func(h *api.Hold) bool { return holdsWhatIsShort(sh, s, h) })
	if len(claims) == 0 {
		return ledger.ClaimsOf(entries)
	}
	return claims
}

func holdsWhatIsShort(sh *solve.Shape, s *ledger.NodeState, h *api.Hold) bool {
	if h.Whole || sh.Part.Whole {
		return true
	}
	for _, kind := range amountKinds {
		if kind.of(s.Free.Amounts) < kind.of(sh.Takes) && kind.of(ledger.AmountsOf(h)) > 0 {
			return true
		}
	}
	for _, need := range sh.Needs {
		couldServe := func(d api.DeviceHold) bool {
			card := s.Node.CardPosition(d)
			return card >= 0 && need.ServedBy(s.Node.BankOf(card).Kind)
		}
		if need.Available(s) < need.Asked() && slices.ContainsFunc(h.Devices, couldServe) {
			return true
		}
	}
	return false
}
