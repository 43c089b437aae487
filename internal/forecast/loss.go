package forecast

import (
	"context"
	"errors"
	"fmt"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// hasDeleteToJudge reports whether a preview can tell if apply would refuse a change's delete.
//
// What depends on a replaced group, type or project is replaced with it, but Terraform plans that only afterwards.
// A claim is not replaced with the instance that it holds.
func (c *Change) hasDeleteToJudge() bool {
	switch c.kind() {
	case api.KindResourceInstance:
		return c.deletes()
	case api.KindResourceGroup, api.KindResourceType, api.KindProject:
		return c.Action == Delete
	default:
		return false
	}
}

// refusalToDelete is why an object could not be deleted now, or nil. The scenario need not still have the object.
func (s *scenario) refusalToDelete(object state.Object) *api.Error {
	_, err := s.decide(state.Delete{Object: object})
	refusal, _ := errors.AsType[*api.Error](err)
	return refusal
}

// judgeDelete warns that an object is in use, unless the plan goes on to remove what uses it.
func (p *Preview) judgeDelete(ctx context.Context, c *Change, old state.Object) []Finding {
	for {
		refusal := p.scenario.refusalToDelete(old)
		if refusal == nil {
			return nil
		}
		if p.waitForRoom(ctx) {
			continue
		}
		lastHelp := p.lastRelease
		if old.Kind == api.KindResourceType {
			lastHelp = p.lastRoom
		}
		if p.stopped || isRecent(lastHelp) {
			return nil
		}
		return []Finding{deleteWarning(c, old, refusal)}
	}
}

func deleteWarning(c *Change, old state.Object, refusal *api.Error) Finding {
	detail := hint.Terraform.Detail(refusal)
	if c.Action == Replace {
		detail = "To replace the " + old.String() + ", Terraform must delete it. " + detail
	}
	return refusalWarning(refusal, detail+partialPlanCaveat)
}

// replacesHeldClaim reports whether a change replaces a claim, and the old one has hardware to lose.
func replacesHeldClaim(c *Change, old state.Object) bool {
	return c.Action == Replace && old.Claim.State == api.StateGranted
}

const (
	lossSummary  = "Replacing this claim may lose its hardware"
	releaseFirst = "Without create_before_destroy, Terraform releases the old claim first, and the queue is served " +
		"before the new claim asks."
	keepHardware = "To keep the hardware, edit the claim in place."
)

// asLoss rewords the warning that a replacement may be refused, since the old claim is gone by then.
func asLoss(refused Finding, refusal *api.Error) Finding {
	refused.Summary = fmt.Sprintf("%s (%s)", lossSummary, refusal.Code)
	refused.Detail = releaseFirst + " If the new claim is then refused, you have neither. " + keepHardware +
		"\n\n" + refusal.Title + ": " + refused.Detail
	return refused
}

// replacementWarnings are for a replacement that fits as far as the caller can see.
func (s *scenario) replacementWarnings(c *Change, old state.Object) []Finding {
	var findings []Finding
	if s.mayLoseToHiddenWaiters(c) {
		detail := releaseFirst + " " + s.hidden.note() + " " + keepHardware
		findings = append(findings, Finding{Problem: api.Problem{Summary: lossSummary, Detail: detail}})
	}
	// Terraform does not tell a provider whether create_before_destroy applies.
	if replacement, _ := s.state.Get(c.Address); replacement.Name == old.Name && replacement.Project == old.Project {
		const format = "The new claim has the name of the old one, %s. If create_before_destroy applies to it, " +
			"apply will refuse that name as taken. It also applies if a resource that depends on this one sets it. " +
			"Otherwise there is nothing to do. `dibs check` can tell which is so.\n\n" +
			"With create_before_destroy, omit name."
		findings = append(findings, Finding{Problem: api.Problem{
			Field:   "/name",
			Summary: "This replacement fails under create_before_destroy",
			Detail:  fmt.Sprintf(format, spell.Quote(old.Name)),
		}})
	}
	return findings
}
