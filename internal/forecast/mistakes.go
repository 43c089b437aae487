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
