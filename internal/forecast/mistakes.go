package forecast

import (
	"context"
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/mistake"
)

// unmatchedQuotaKeys finds the keys of a project's quota that match none of the scenario's models or types.
func (s *scenario) unmatchedQuotaKeys(object *Object) api.Problems {
	if object.Kind != api.KindProject {
		return nil
	}
	quota := object.parsed.Limits.Quota
	types := slices.Sorted(maps.Keys(quota.InstancesByType))
	return append(s.unmatchedModels(quota.Devices), mistake.InTypeQuotaFor(types, s.state.Ledger().TypeNames())...)
}

func (s *scenario) unmatchedModels(devices map[string]int64) api.Problems {
	if len(devices) == 0 {
		return nil
	}
	models := map[string]bool{}
	for _, state := range s.state.Ledger().Nodes() {
		for _, card := range state.Node.Cards {
			models[card.Model] = true
		}
	}
	keys := slices.Sorted(maps.Keys(devices))
	return mistake.InQuotaFor(keys, slices.Sorted(maps.Keys(models)))
}

// judgeQuotaKeys warns of the keys of a quota that match no model or type, unless the plan goes on to add those.
func (p *Preview) judgeQuotaKeys(ctx context.Context, object *Object) []Finding {
	hasUnmatched := func() bool { return len(p.scenario.unmatchedQuotaKeys(object)) > 0 }
	if !p.staysTrue(ctx, hasUnmatched) {
		return nil
	}
	var findings []Finding
	for _, problem := range p.scenario.unmatchedQuotaKeys(object) {
		findings = append(findings, Finding{Problem: problem})
	}
	return findings
}

// staysTrue reports whether something that the inventory lacks is still lacking once the plan has stopped adding to it.
// It reports false if that cannot be told.
func (p *Preview) staysTrue(ctx context.Context, isLacking func() bool) bool {
	for !p.stopped && !p.roomUnknown && isLacking() {
		if !p.waitForRoom(ctx) {
			return !p.stopped && !isRecent(p.lastRoom)
		}
	}
	return false
}
