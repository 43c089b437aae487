package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// PartProblems words the defects of a claim. No sentence depends on the present time, so that a claim whose
// hardware stays the same also reads the same.
func PartProblems(defects []ledger.Defect) []api.PartProblem {
	problems := make([]api.PartProblem, len(defects))
	for i, d := range defects {
		problems[i] = api.PartProblem{
			Part: d.Part.String(), Instance: d.Node.Name, Cause: d.Cause, Reason: describeDefect(d),
		}
	}
	return problems
}

// Degraded says what has gone wrong with a claim's hardware, for the event log. It describes the first defects, and
// counts the rest. Parts that have the same defect count once.
func Degraded(defects []ledger.Defect) string {
	var sentences []string
	seen := map[string]bool{}
	for _, d := range defects {
		if sentence := describeDefect(d); !seen[sentence] {
			seen[sentence] = true
			sentences = append(sentences, sentence)
		}
	}
	if others := len(sentences) - maxDescribed; others > 0 {
		sentences = append(sentences[:maxDescribed], "It has "+spell.Count(others, "more new problem")+".")
	}
	return strings.Join(sentences, " ")
}

func describeDefect(d ledger.Defect) string {
	instance := "The instance " + spell.Quote(d.Node.Name)
	switch d.Cause {
	case api.CauseDown:
		return describeDown(d.Node, d.Cards)
	case api.CauseDrained:
		return instance + describeDrained(d.Cards)
	case api.CauseMaintenance:
		return instance + " is due for " + ledger.Viewer{}.List(d.Maintenance, time.Time{}) + "."
	case api.CauseCleaning:
		return instance + " has not been cleaned since its last holder left, at " +
			spell.Time(d.Node.Cleaning().Since) + "."
	case api.CauseSelector:
		return instance + describeUnselected(d)
	default:
		return instance + describeStray(d.Stray)
	}
}

func describeDrained(cards []*demand.Card) string {
	if cards == nil {
		return " is drained."
	}
	names := make([]string, len(cards))
	for i, card := range cards {
		names[i] = fmt.Sprintf("%s card %d", card.Class, card.Index)
	}
	return " has " + spell.AndMore(names, ledger.MaxNamed) + " drained."
}

func describeUnselected(d ledger.Defect) string {
	switch {
	case d.Unmet != nil:
		return describeValue(d.Node, d.Attribute) + ", and the selector asks for " + spell.Quote(d.Unmet.String()) + "."
	case d.Attribute == "":
		return " no longer has the type that the selector asks for."
	case d.Wanted == "":
		return " no longer has the attribute " + spell.Quote(d.Attribute) + ", which the selector asks for."
	default:
		return describeValue(d.Node, d.Attribute) + ", and the selector asks for " + spell.Quote(d.Wanted) + "."
	}
}

// describeStray is for a node that breaks the topology.
func describeStray(stray *ledger.Stray) string {
	has := describeValue(stray.Node, stray.Attribute)
	isWholeClaim := stray.Level.Rule == demand.Same
	switch {
	case stray.IsShared:
		return has + ", which other parts of the claim have too, and the topology asks for distinct values."
	case stray.Wanted == "" && isWholeClaim:
		return has + ", by which the claim is colocated."
	case stray.Wanted == "":
		return has + ", which the topology needs."
	case isWholeClaim:
		return has + ", and the claim is colocated in " + spell.Quote(stray.Wanted) + "."
	default:
		return has + ", and the rest of its group is in " + spell.Quote(stray.Wanted) + "."
	}
}

func describeValue(n *ledger.Node, attribute string) string {
	value := n.WrittenValue(attribute)
	if value == "" {
		return " now has no value of " + spell.Quote(attribute)
	}
	return fmt.Sprintf(" now has %s = %s", attribute, spell.Quote(value))
}

// OnlyIfReplaced adds to the refusal of a repair that the claim would fit if its healthy parts could move too.
func OnlyIfReplaced(r Refusal) Refusal {
	r.Findings = append(slices.Clip(r.Findings), "The claim would fit if its healthy parts moved too.")
	r.Hints = append(slices.Clip(r.Hints), api.Hint{ID: api.HintReplaceClaim})
	return r
}

// RepairRefused rewords the refusal of a repair. It keeps the code and the facts.
func (e Explainer) RepairRefused(refusal *api.Error, degraded []ledger.Defect) *api.Error {
	var parts []string
	for _, d := range degraded {
		parts = append(parts, movedPartName(d.Part)+" on "+spell.Quote(d.Node.Name))
	}
	reworded := *refusal
	reworded.Title = "No room for the repair"
	reworded.Detail = fmt.Sprintf("No other hardware was found for %s, so the claim keeps all that it has.\n%s",
		spell.AndMore(slices.Compact(parts), ledger.MaxNamed), refusal.Detail)
	if e.Request.Group != "" {
		reworded.Detail += "\nIt can move only within its resource group. Repair the group, and it follows its bundle."
	} else if len(e.Ledger.Inside(e.Request.Replaces)) > 0 {
		reworded.Detail += "\nA bundle's new place must also suit the reservations inside it."
	}
	// A repair cannot join the queue, and asks for nothing new.
	reworded.Hints = slices.DeleteFunc(slices.Clone(refusal.Hints), func(h api.Hint) bool {
		return h.ID == api.HintWaitInQueue || h.ID == api.HintQueueNewClaim
	})
	return reworded.WithHints(api.Hint{ID: api.HintShrinkOrReplace})
}

// Repaired says where a repair has moved parts to, for the event log.
func Repaired(moves []api.Move, holds []api.Hold) string {
	instances := map[api.PartKey]string{}
	for _, h := range slices.Backward(holds) {
		instances[h.Part] = h.Instance
	}
	var phrases []string
	for _, move := range moves {
		where := " from " + spell.Quote(move.Instance) + " to " + spell.Quote(instances[move.Part])
		if instances[move.Part] == move.Instance {
			where = " to other cards of " + spell.Quote(move.Instance)
		}
		phrases = append(phrases, movedPartName(move.Part)+where)
	}
	return "Moved " + spell.AndMore(phrases, ledger.MaxNamed) + "."
}
