package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

var moveCauses = map[api.MoveCause]string{
	api.MovedBySelector:   "the new selector or bundle_index rules that hardware out",
	api.MovedBySize:       "what is now asked for does not fit on that hardware",
	api.MovedByStrategy:   "the new strategy does not allow the parts to lie as they do",
	api.MovedByColocation: "the instances do not share a value of the attribute to colocate by",
	api.MovedByTopology:   "the topology does not allow the parts to lie as they do",
	api.MovedByModel:      "names, min_memory or same_model no longer allows the model of that hardware",
	api.MovedByStart:      "that hardware is not free at the new time",
	api.MovedByOtherParts: "the rest of the claim does not fit otherwise",
	api.MovedByRepair:     "that hardware is degraded",
}

// Moves words the moves of an edit, in one sentence for each cause. It does not say where the parts would go,
// since that can change until the edit is made.
func Moves(moves []api.Move) []string {
	var causes []api.MoveCause
	partsByCause := map[api.MoveCause][]string{}
	for _, move := range moves {
		if !slices.Contains(causes, move.Cause) {
			causes = append(causes, move.Cause)
		}
		part := fmt.Sprintf("%s on %s", movedPartName(move.Part), spell.Quote(move.Instance))
		partsByCause[move.Cause] = append(partsByCause[move.Cause], part)
	}
	sentences := make([]string, len(causes))
	for i, cause := range causes {
		parts := spell.AndMore(partsByCause[cause], ledger.MaxNamed)
		sentences[i] = fmt.Sprintf("%s%s would move, because %s.",
			strings.ToUpper(parts[:1]), parts[1:], moveCauses[cause])
	}
	return sentences
}

func movedPartName(key api.PartKey) string {
	if key.Request == "" {
		return fmt.Sprintf("bundle %d", key.Index)
	}
	return fmt.Sprintf("part %d of the request %s", key.Index, spell.Quote(key.Request))
}

// MovesForbidden is for an edit that fits only with some moves, which its claim does not allow.
// The code is busy if a release by someone else could do away with all of them.
func MovesForbidden(moves []api.Move) Refusal {
	code := api.Busy
	for _, move := range moves {
		if !slices.Contains([]api.MoveCause{api.MovedBySize, api.MovedByStart, api.MovedByOtherParts}, move.Cause) {
			code = api.Conflict
		}
	}
	return Refusal{
		Code:     code,
		Title:    "Update would move hardware",
		Findings: Moves(moves),
		NextStep: "The claim does not allow moves, so it keeps what it has.",
		Facts:    api.Facts{Moves: moves[:min(len(moves), api.MaxMoves)]},
		Hints:    []api.Hint{{ID: api.HintAllowMove, Field: api.Root.Field("allow_move")}},
	}
}
