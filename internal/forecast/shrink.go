package forecast

import (
	"fmt"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// GivenUp is a part whose hardware a degraded claim releases when it shrinks.
type GivenUp struct {
	// Part is named as in the claim's problems, and Instance is the first that the part has.
	Part     string `json:"part"`
	Instance string `json:"instance"`
	// ReplacedBy is the healthy part, if any, that keeps its own hardware and takes this one's index.
	ReplacedBy string `json:"replaced_by,omitempty"`
}

// partsGivenUp compares the holds of a claim before and after it shrinks.
func partsGivenUp(before, after []api.Hold) []GivenUp {
	had, has := firstHolds(before), firstHolds(after)
	hasNow := map[api.PartKey]api.Hold{}
	for _, hold := range has {
		hasNow[hold.Part] = hold
	}
	var changed []api.Hold
	changedOn := map[string][]api.Hold{}
	for _, old := range had {
		if !old.Equal(hasNow[old.Part]) {
			changed = append(changed, old)
			changedOn[old.Instance] = append(changedOn[old.Instance], old)
		}
	}

	// A part has been renumbered if a changed position now has exactly its hardware.
	replacedBy := map[api.PartKey]string{}
	isRenumbered := map[api.PartKey]bool{}
	for _, old := range changed {
		now := hasNow[old.Part]
		for _, other := range changedOn[now.Instance] {
			now.Part = other.Part
			if !isRenumbered[other.Part] && now.Equal(other) {
				isRenumbered[other.Part] = true
				replacedBy[old.Part] = other.Part.String()
				break
			}
		}
	}

	var givenUp []GivenUp
	for _, old := range changed {
		_, positionStays := hasNow[old.Part]
		if !isRenumbered[old.Part] && (!positionStays || replacedBy[old.Part] != "") {
			part := GivenUp{Part: old.Part.String(), Instance: old.Instance, ReplacedBy: replacedBy[old.Part]}
			givenUp = append(givenUp, part)
		}
	}
	return givenUp
}

// firstHolds keeps one hold of each part. Only a TPU slice has more.
func firstHolds(holds []api.Hold) []api.Hold {
	return slices.CompactFunc(slices.Clone(holds), func(a, b api.Hold) bool { return a.Part == b.Part })
}

// describeGivenUp says which parts a claim gives up, and which take their indices. It is nil if there are none.
func describeGivenUp(parts []GivenUp) []string {
	var released, renumbered []string
	for _, part := range parts {
		released = append(released, fmt.Sprintf("part %s on %s", part.Part, spell.Quote(part.Instance)))
		if part.ReplacedBy != "" {
			renumbered = append(renumbered, fmt.Sprintf("part %s becomes %s", part.ReplacedBy, part.Part))
		}
	}
	var sentences []string
	if released != nil {
		sentences = append(sentences, "The claim would give up "+spell.AndMore(released, ledger.MaxNamed)+".")
	}
	if renumbered != nil {
		sentences = append(sentences, "On the hardware that it has, "+spell.AndMore(renumbered, ledger.MaxNamed)+".")
	}
	return sentences
}
