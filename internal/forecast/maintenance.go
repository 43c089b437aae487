package forecast

import (
	"context"
	"fmt"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fleetview"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ownership"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// maintenanceState says where a planned maintenance would stand in the scenario.
func (s *scenario) maintenanceState(maintenance *Object) api.MaintenanceState {
	return fleetview.MaintenanceState(s.state.Ledger(), *maintenance.parsed.Maintenance, s.now, s.caller)
}

// maintenanceWarnings says that a planned maintenance would close nothing, or which claims are in its way.
func (s *scenario) maintenanceWarnings(maintenance *Object) []Finding {
	switch standing := s.maintenanceState(maintenance); {
	case standing.Status == api.MaintenanceEnded:
		detail := "It ended at " + spell.Time(standing.EndsAt) + ", so it closes nothing. " +
			"If it is not only a record, correct starts_at."
		return []Finding{warning("Maintenance is in the past", detail)}
	case standing.InstanceCount == 0:
		return []Finding{s.unmatchedMaintenanceWarning(maintenance)}
	case standing.AffectedCount > 0:
		return []Finding{s.affectedWarning(standing)}
	default:
		return nil
	}
}

func (s *scenario) unmatchedMaintenanceWarning(maintenance *Object) Finding {
	sentences := []string{"No instance matches its selector, so it closes nothing until one does."}
	for _, problem := range s.selectorProblems(maintenance) {
		sentences = append(sentences, hint.Terraform.Problem(problem))
	}
	return warning("Maintenance matches no instance", strings.Join(sentences, " "))
}

func (s *scenario) affectedWarning(standing api.MaintenanceState) Finding {
	var names []string
	for _, holder := range standing.Affected[:min(len(standing.Affected), ledger.MaxNamed)] {
		names = append(names, "the "+s.caller.Name(holder))
	}
	if more := standing.AffectedCount - int64(len(names)); more > 0 {
		names = append(names, spell.Int(more)+" more")
	}
	const format = "It closes %s, with %s in its way: %s. No lease ends. " +
		"Each such claim is degraded until it is repaired, shortened or released."
	instances, claims := spell.Count(standing.InstanceCount, "instance"), spell.Count(standing.AffectedCount, "claim")
	detail := fmt.Sprintf(format, instances, claims, spell.And(names))
	if ask := ownership.WhomToAsk(standing.Affected, s.owner); ask != "" {
		detail += " " + ask
	}
	return warning("Maintenance has claims in its way", detail)
}

// judgeMaintenance gives the warnings for a maintenance. The plan may go on to create the instances that it selects.
func (p *Preview) judgeMaintenance(ctx context.Context, maintenance *Object) []Finding {
	matchesNothing := func() bool { return p.scenario.maintenanceState(maintenance).InstanceCount == 0 }
	isSure := p.staysTrue(ctx, matchesNothing)
	if p.stopped || (!isSure && matchesNothing()) {
		return nil
	}
	return p.scenario.maintenanceWarnings(maintenance)
}
