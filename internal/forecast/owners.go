package forecast

import (
	"context"
	"errors"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ownership"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
)

// The rules of ownership need only the caller, and not the fleet. So a preview also applies them to the changes that
// it does not try on the fleet: the release of a reservation, and an update with unknown values.

// ReadCallerWith lets the preview ask who the caller is. Call it before the plan begins.
func (p *Preview) ReadCallerWith(read func(context.Context) (api.Caller, error)) { p.readCaller = read }

// caller asks once who the caller is. If dibs does not say, the result is the zero caller, whom no rule restricts.
// An older server cannot say, and any other failure is reported when the plan reads the fleet or an object.
func (p *Preview) caller(ctx context.Context) api.Caller {
	if p.readCaller == nil {
		return p.knownCaller
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	if caller, err := p.readCaller(ctx); err == nil {
		p.knownCaller = caller
	}
	p.readCaller = nil
	return p.knownCaller
}

// judgeOwners warns if the caller may not change the claim that a change begins with, or may not give it that owner.
func (p *Preview) judgeOwners(ctx context.Context, c *Change) []Finding {
	var before ownership.Claim
	if old := c.Before; old != nil {
		before = ownership.Claim{
			Kind: old.Kind, Name: old.Name, Project: ptr.Deref(old.Project, ""), Owner: old.claim.Owner,
		}
	}
	var named string
	if c.After != nil {
		named = c.After.claim.Owner
	}
	if before.Owner == "" && named == "" {
		return nil
	}

	caller := p.caller(ctx)
	err := ownership.CheckChange(caller, before)
	if err == nil && c.Action == Update {
		err = ownership.CheckNewOwner(caller, before, named)
	} else if err == nil {
		err = ownership.CheckNewOwner(caller, ownership.Claim{}, named)
	}
	refusal, refused := errors.AsType[*api.Error](err)
	if !refused {
		return nil
	}
	return []Finding{refusalWarning(refusal, hint.Terraform.Detail(refusal))}
}
