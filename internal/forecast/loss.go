package forecast

import (
	"context"
	"errors"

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
