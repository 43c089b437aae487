package dashboard

import (
	"cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
)

// holder is a claim and what it has on one instance.
type holder struct {
	// Claim is empty if the visitor may not see it.
	Claim   link
	Project project
	// Brief is the most telling part of Has.
	Brief, Has string
	// Next is the end of Period or, if it has not begun, its start.
	Period, Next string
	Booked       bool
}

func (v *visit) holder(instance scheduler.Surveyed, t scheduler.Tenancy) holder {
	h := holder{Claim: v.claimLink(t.Holder), Project: v.project(t.Project), Period: v.clock.period(t.StartsAt, t.ExpiresAt), Booked: !t.StartsAt.IsZero()}
	if h.Next = h.Period; h.Booked {
		h.Next = "from " + v.clock.short(t.StartsAt)
	}
	if t.Whole {
		h.Has = "the whole instance"
		return h
	}
	totals := api.Totals{Devices: deviceTotals(instance.Cards, t.Devices), CPUMillis: t.CPUMillis, MemoryBytes: t.MemoryBytes, DiskBytes: t.DiskBytes}
	if parts := amounts(totals); len(parts) > 0 {
		h.Brief, h.Has = commas(parts[:max(len(totals.Devices), 1)]), commas(parts)
	}
	return h
}

// Summary says it all in one line.
func (h holder) Summary() string {
	return nameOf(h.Claim.Text, h.Project.Text) + ": " + cmp.Or(h.Has, "a part") + ", " + h.Period
}

func nameOf(claim, project string) string {
	if claim == "" {
		return project
	}
	return claim + " (" + project + ")"
}

func (v *visit) claimLink(h api.Holder) link {
	if h.ID == "" {
		return link{}
	}
	return link{Text: h.Name, To: v.at.only("claim", idKey, h.ID).String()}
}

// deviceTotals is keyed as [api.Totals] is.
func deviceTotals(cards []demand.Card, devices []api.DeviceHold) map[string]float64 {
	models := make(map[cardKey]string, len(cards))
	for _, c := range cards {
		models[cardKey{c.Class, c.Index}] = c.Model
	}
	totals := map[string]float64{}
	for _, d := range devices {
		switch model := models[cardKey{d.Class, d.Index}]; {
		case d.Profile != "":
			totals[model+"/"+d.Profile]++
		case d.Shared:
			totals[model+catalog.SharedSuffix]++
		default:
			totals[model] += float64(d.Fraction) / api.WholeCard
		}
	}
	return totals
}
