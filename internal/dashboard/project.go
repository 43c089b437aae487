package dashboard

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// projectLimits lists what a project may hold, and how it ranks against others.
type projectLimits struct {
	Project project
	Facts   facts
}

// projectLimits describes the project that the address names. It returns nil if there is none that the visitor
// may read: a member may filter by any project, but reads only its own.
func (v *visit) projectLimits() (*projectLimits, error) {
	name := v.address.get(projectKey)
	if name == "" {
		return nil, nil
	}
	found, err := v.service.Projects.List(v.ctx, v.call, api.Query{Name: name})
	if api.HasCode(err, api.Invalid) {
		return nil, nil // no project can have this name
	}
	if err != nil || len(found.Items) == 0 {
		return nil, err
	}
	limits := &projectLimits{Project: v.project(name), Facts: projectFacts(found.Items[0])}
	if quota := found.Items[0].Quota; quota != nil && len(quota.InstancesByType) > 0 {
		held := v.fleet.Status().Projects[name].InstancesByType
		limits.Facts.add("Whole instances held", cmp.Or(joinWithCommas(listByType(held)), "none"))
	}
	return limits, nil
}

func projectFacts(p api.Project) facts {
	var f facts
	f.add("Quota", cmp.Or(formatQuota(p.Quota), "no limit"))
	f.add("May borrow", formatQuota(p.Borrow))
	f.add("Longest lease", ptr.Deref(p.MaxTTL, ""))
	f.add("Longest wait", ptr.Deref(p.MaxWait, ""))
	f.add("Books ahead by at most", ptr.Deref(p.MaxAdvance, ""))
	if p.MaxPriority == nil {
		f.add("Highest priority", "0 for members")
	} else {
		f.add("Highest priority", spell.Int(*p.MaxPriority))
	}
	f.add("Fair-share weight", spell.Number(ptr.Deref(p.Weight, demand.DefaultWeight)))
	f.add("Notice of pre-emption", ptr.Deref(p.Grace, spell.Duration(demand.DefaultGrace)))
	f.add("Notice of expiry", ptr.Deref(p.ExpiryNotice, spell.Duration(demand.DefaultExpiryNotice)))
	f.add("Minimum run time", ptr.Deref(p.MinRuntime, ""))
	if ptr.Deref(p.OwnersOnly, false) {
		f.add("Members may change", "only their own claims")
	} else {
		f.add("Members may change", "any claim of the project")
	}
	return f
}

// formatQuota lists the fields that are set, such as "16 × H100, 64 CPU". A field may be set to 0.
func formatQuota(q *api.Quota) string {
	if q == nil {
		return ""
	}
	var parts []string
	if q.Instances != nil {
		parts = append(parts, spell.Count(*q.Instances, "whole instance"))
	}
	parts = append(parts, listByType(q.InstancesByType)...)
	for _, model := range slices.Sorted(maps.Keys(q.Devices)) {
		parts = append(parts, spell.Amount(q.Devices[model])+" × "+model)
	}
	if q.Devices != nil && len(q.Devices) == 0 {
		parts = append(parts, "no cards")
	}
	if q.CPU != nil {
		parts = append(parts, string(*q.CPU)+" CPU")
	}
	if q.Memory != nil {
		parts = append(parts, string(*q.Memory)+" memory")
	}
	return joinWithCommas(parts)
}

// listByType writes numbers of whole instances, such as "4 of the type board".
func listByType(instances map[string]int64) []string {
	var items []string
	for _, name := range slices.Sorted(maps.Keys(instances)) {
		items = append(items, spell.Int(instances[name])+" of the type "+name)
	}
	return items
}
