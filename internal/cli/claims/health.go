package claims

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// RepairAdvice is the way out for a degraded claim in which nothing is known to run.
const RepairAdvice = "`dibs repair` moves the degraded parts to other hardware, and leaves the rest where it is."

// maxProblemsInWarning keeps a warning about a large claim short.
const maxProblemsInWarning = 5

// IsDegraded reports whether anything is wrong with the hardware that the claim holds or has booked.
func (c Claim) IsDegraded() bool { return c.Health == api.Degraded }

// HealthWatch remembers the problems of one claim, so that each change is reported once.
// Its zero value takes the claim to be healthy.
type HealthWatch struct {
	problems []api.PartProblem
}

// Change says how a claim's health differs from that at the last call, and is empty if it does not.
// The advice follows the problems of a degraded claim.
func (w *HealthWatch) Change(c Claim, advice string) string {
	hasHealth := c.Health != "" // a claim that waits or has expired has none
	if !hasHealth || slices.Equal(c.Problems, w.problems) {
		return ""
	}
	w.problems = c.Problems
	if !c.IsDegraded() {
		return fmt.Sprintf("The %s is no longer degraded.", c)
	}
	lines := []string{fmt.Sprintf("The %s is degraded.", c)}
	for _, problem := range c.Problems[:min(len(c.Problems), maxProblemsInWarning)] {
		lines = append(lines, "  Part "+problem.Part+": "+output.OneLine(problem.Reason))
	}
	if rest := len(c.Problems) - maxProblemsInWarning; rest > 0 {
		lines = append(lines, "  `dibs show` lists "+spell.Count(rest, "more problem")+".")
	}
	return strings.Join(append(lines, advice), "\n")
}
