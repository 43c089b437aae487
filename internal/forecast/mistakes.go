package forecast

import (
	"context"
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/mistake"
)

// unmatchedQuotaKeys finds the keys of a project's quota that match none of the scenario's models.
func (s *scenario) unmatchedQuotaKeys(object *Object) api.Problems {
	if object.Kind != api.KindProject || len(object.parsed.Limits.Devices) == 0 {
		return nil
	}
	models := map[string]bool{}
	for _, state := range s.state.Ledger().Nodes() {
		for _, card := range state.Node.Cards {
			models[card.Model] = true
		}
	}
	keys := slices.Sorted(maps.Keys(object.parsed.Limits.Devices))
	return mistake.InQuotaFor(keys, slices.Sorted(maps.Keys(models)))
}

// judgeQuotaKeys warns of the keys of a quota that match no model, unless the plan goes on to add those models.
func (p *Preview) judgeQuotaKeys(ctx context.Context, object *Object) []Finding {
	for !p.stopped && !p.roomUnknown {
		problems := p.scenario.unmatchedQuotaKeys(object)
		if len(problems) == 0 {
			break
		}
		if p.waitForRoom(ctx) {
			continue
		}
		if p.stopped || isRecent(p.lastRoom) {
			break
		}
		findings := make([]Finding, len(problems))
		for i, problem := range problems {
			findings[i] = Finding{Problem: problem}
		}
		return findings
	}
	return nil
}
