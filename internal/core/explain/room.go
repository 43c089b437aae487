package explain

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// describeScattered tells of whole cards that are free, but on too many nodes. It returns "" if there are none.
func (a analysis) describeScattered(sh *solve.Shape, nodes []*ledger.NodeState) string {
	if a.situation != asHeld || len(sh.Needs) != 1 {
		return ""
	}
	need := sh.Needs[0]
	if need.Device.Kind != demand.Cards && need.Device.Kind != demand.Chips {
		return ""
	}
	var total, most int64
	for _, s := range nodes {
		free := need.Available(s)
		total += free
		most = max(most, free)
	}
	if total <= most || most >= need.Asked() {
		return ""
	}
	return fmt.Sprintf("%s are free, but at most %d on one %s.", formatNeed(need, total), most, a.noun())
}

// describeLargest names the largest request that would fit with one amount lowered, or returns "".
func (a analysis) describeLargest(sh *solve.Shape, nodes []*ledger.NodeState) string {
	largest := cmp.Or(largestCards(sh, nodes), largestAmount(sh, nodes))
	switch {
	case largest == "":
		return ""
	case a.situation == ifVacant:
		return fmt.Sprintf("With the rest unchanged, the most that one %s can give is %s.", a.noun(), largest)
	case a.problem.Quota.Bounded():
		return fmt.Sprintf("With the rest unchanged, there is room for %s now, quota aside.", largest)
	default:
		return fmt.Sprintf("With the rest unchanged, %s would fit now.", largest)
	}
}

func largestCards(sh *solve.Shape, nodes []*ledger.NodeState) string {
	if len(sh.Needs) != 1 || sh.WantsSlice() {
		return ""
	}
	mostOf := func(need *solve.Need) int64 {
		var most int64
		for _, s := range nodes {
			if s.Free.Amounts.Covers(sh.Takes) {
				most = max(most, need.Available(s))
			}
		}
		return most
	}
	asked := sh.Needs[0]
	if most := mostOf(asked); most > 0 && most < asked.Asked() {
		return formatRequest(asked, most)
	}
	for _, smaller := range smallerProfiles(asked.Device) {
		if most := mostOf(smaller); most > 0 {
			return formatRequest(smaller, min(most, smaller.Asked()))
		}
	}
	return ""
}

// smallerProfiles has the same need for each smaller MIG profile, the largest first.
// It leaves out the variants, such as "1g.10gb+me".
func smallerProfiles(d demand.DeviceNeed) []*solve.Need {
	geometry := catalog.MIG(d.Model.Name)
	if d.Kind != demand.MIG || geometry == nil {
		return nil
	}
	var smaller []*solve.Need
	for i := ledger.ProfileIndex(geometry, d.Partition) - 1; i >= 0; i-- {
		if name := geometry.Profiles[i].Name; strings.HasSuffix(name, "gb") {
			d.Partition = name
			smaller = append(smaller, solve.NewNeed(d))
		}
	}
	return smaller
}

// largestAmount looks at the nodes that have the cards, and lack only one other amount.
func largestAmount(sh *solve.Shape, nodes []*ledger.NodeState) string {
	if sh.Part.Whole || sh.WantsSlice() {
		return ""
	}
	most := make([]int64, len(amountKinds))
	for _, s := range nodes {
		if s.Free.Amounts.Covers(sh.Takes) {
			continue
		}
		if short, only := onlyShortage(s.Free.Amounts, sh.Takes); only && !lacksCards(sh, s) {
			most[short] = max(most[short], amountKinds[short].of(s.Free.Amounts))
		}
	}
	for i, amount := range most {
		if amount > 0 {
			return amountKinds[i].format(amount)
		}
	}
	return ""
}

// onlyShortage finds the amount of which too little is free, and reports whether there is exactly one.
func onlyShortage(free, takes ledger.Amounts) (int, bool) {
	index, shortages := 0, 0
	for i, kind := range amountKinds {
		if kind.format != nil && kind.of(free) < kind.of(takes) {
			index = i
			shortages++
		}
	}
	return index, shortages == 1
}
