package forecast

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Finding is what a [Preview] has to say about one resource. Its detail is complete, in Terraform's words.
type Finding struct {
	api.Problem
	// Certain says that nothing else in the plan can mend it.
	Certain bool
}

// partialPlanCaveat ends a warning, which a later part of the plan may still make untrue.
const partialPlanCaveat = "\n\nThis counts only what the plan has reached so far. If it also creates or releases " +
	"what is needed here, apply may succeed; depends_on fixes the order. `dibs check` judges the whole plan."

func notChecked(cause error) Finding {
	return Finding{Problem: api.Problem{
		Summary: "Capacity was not checked",
		Detail: fmt.Sprintf("The plan could not read the fleet: %s\n\nThe plan itself is unaffected. "+
			"To plan without dibs, set capacity_check = \"off\".", describe(cause)),
	}}
}

func describe(err error) string {
	if known, isKnown := errors.AsType[*api.Error](err); isKnown {
		return known.Title + ": " + hint.Terraform.Detail(known)
	}
	return err.Error()
}

func certainFindings(problems api.Problems) []Finding {
	findings := make([]Finding, len(problems))
	for i, problem := range problems {
		findings[i] = Finding{Problem: worded(problem, ""), Certain: true}
	}
	return findings
}

// warnings gives one for each field at fault or, if there is none, one for the whole resource.
func (s *scenario) warnings(c *Change, refusal *api.Error) []Finding {
	var findings []Finding
	for _, problem := range slices.Concat(refusal.Problems, s.selectorProblems(c.After)) {
		findings = append(findings, Finding{Problem: worded(problem, partialPlanCaveat)})
	}
	if findings != nil {
		return findings
	}
	detail := hint.Terraform.Detail(refusal)
	if note := s.waitNote(c, refusal); note != "" {
		detail += "\n\n" + note
	}
	if s.mayPreemptHidden(c, refusal) {
		detail += "\n\n" + hiddenVictimsNote
	}
	return []Finding{refusalWarning(refusal, detail+partialPlanCaveat)}
}

func refusalWarning(refusal *api.Error, detail string) Finding {
	return warning(fmt.Sprintf("Apply may be refused: %s (%s)", refusal.Title, refusal.Code), detail)
}

func warning(summary, detail string) Finding {
	return Finding{Problem: api.Problem{Summary: summary, Detail: detail}}
}

func preemptionWarning(note string) Finding {
	return Finding{Problem: api.Problem{
		Summary: "Apply may pre-empt other claims",
		Detail: "This claim does not fit now. " + note + "\n\nThis counts only what the plan has reached so far. " +
			"If it also releases hardware, apply that first, so that nobody is pre-empted in vain.",
	}}
}

// worded is a problem whose detail has its hints, and then an ending.
func worded(problem api.Problem, ending string) api.Problem {
	problem.Detail = hint.Terraform.Problem(problem) + ending
	problem.Hints = nil
	return problem
}

// wouldQueue reports whether a refused change joins the queue. An edit, or the take-over of a granted claim, does not.
func (s *scenario) wouldQueue(c *Change) bool {
	live, _ := s.takenOverBy(c)
	return c.Action != Update && live.Claim.State != api.StateGranted
}

// waitNote says how long apply would wait out a refusal, if that is longer than it waits for anything.
func (s *scenario) waitNote(c *Change, refusal error) string {
	lease := c.After.demand().Lease
	switch {
	case lease.Wait <= client.SameApplyGrace || !state.Queues(lease, refusal):
		return ""
	case !s.wouldQueue(c):
		return "Apply would keep trying for up to " + spell.Duration(lease.Wait) + "."
	default:
		return "Apply would wait in the queue for up to " + spell.Duration(lease.Wait) + "."
	}
}
