package forecast

import (
	"context"
	"errors"
	"fmt"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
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
		finding := deleteWarning(c, old, refusal)
		if c.Action == Delete && old.Kind == api.KindResourceInstance {
			finding.Detail += "\n\n" + renameAdviceByName(old.Instance, p.newInstances)
		}
		return []Finding{finding}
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

// Terraform does not tell a provider whether create_before_destroy applies. So a preview tries a claim's
// replacement in both orders, and each warning says to which order it belongs.

const (
	lossSummary  = "Replacing this claim may lose its hardware"
	releaseFirst = "Without create_before_destroy, Terraform releases the old claim first, and the queue is served " +
		"before the new claim asks."
)

// howToKeepHardware is the next step for a replacement that may lose its hardware.
func howToKeepHardware(c *Change) string {
	if c.mayTakeOver() {
		return "If create_before_destroy is set, this does not apply: the new claim takes over the old one's hardware."
	}
	return `To keep the hardware, edit the claim in place, or give it a name, if_exists = "take_over" and ` +
		"create_before_destroy."
}

// asLoss rewords the warning that a replacement may be refused, since the old claim is gone by then.
func asLoss(c *Change, refused Finding, refusal *api.Error) Finding {
	refused.Summary = fmt.Sprintf("%s (%s)", lossSummary, refusal.Code)
	refused.Detail = releaseFirst + " If the new claim is then refused, you have neither. " + howToKeepHardware(c) +
		"\n\n" + refusal.Title + ": " + refused.Detail
	return refused
}

// hiddenRivalWarning is for a replacement that has fitted as far as the caller can see.
func (s *scenario) hiddenRivalWarning(c *Change) []Finding {
	if !s.mayLoseToHiddenWaiters(c) {
		return nil
	}
	return []Finding{warning(lossSummary, releaseFirst+" "+s.hidden.note()+" "+howToKeepHardware(c))}
}

// tryCreatingFirst warns of what a replacement that keeps its name would meet while the old claim is still there.
// It changes nothing.
func (s *scenario) tryCreatingFirst(c *Change, old state.Object) []Finding {
	if !replacesHeldClaim(c, old) || c.After.Name != old.Name {
		return nil
	}
	trial := s.clone()
	taken, _ := trial.takenOverBy(c)
	_, err := trial.write(c)
	refusal, refused := errors.AsType[*api.Error](err)
	switch {
	case !refused && taken.ID == old.ID:
		return trial.written[c.Address].warnings(c)
	case !refused || (taken.ID != old.ID && refusal.ExistingID != old.ID):
		return nil
	}
	const format = "If create_before_destroy applies, the new claim is made while the old one has the name, " +
		"and apply is refused. It also applies if a resource that depends on this one sets it. " +
		"Otherwise there is nothing to do. `dibs check` can tell which is so.\n\n%s: %s"
	summary := fmt.Sprintf("This replacement fails under create_before_destroy (%s)", refusal.Code)
	return []Finding{warning(summary, fmt.Sprintf(format, refusal.Title, hint.Terraform.Detail(refusal)))}
}
