package dashboard

import (
	"fmt"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fleetview"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// outage is one reason why an instance, or one of its cards, is or will be out of service.
type outage struct {
	// Instance is set only in a list that covers several instances.
	Instance link
	// What is text such as "GPU card 3 down", and When is text such as "since 09:40 (2h ago)".
	What, When string
	// By is whoever reported a fault. It is empty for anything else.
	By  string
	Why string
}

// outages lists an instance's faults, then its cleaning, and then its maintenance, the soonest first.
func (v *visit) outages(instance fleetview.Instance) []outage {
	outages := v.faults(instance)
	if cleaning := instance.Condition.Cleaning; cleaning != nil {
		outages = append(outages, v.cleaning(*cleaning))
	}
	for _, m := range instance.Maintenance {
		outages = append(outages, v.maintenance(m))
	}
	return outages
}

func (v *visit) faults(instance fleetview.Instance) []outage {
	var faults []outage
	if down := instance.Condition.Down; down != nil {
		faults = append(faults, v.fault("Down", *down))
	}
	for _, card := range instance.Condition.DownCards {
		faults = append(faults, v.fault(fmt.Sprintf("%s card %d down", card.Class, card.Index), card.Fault))
	}
	return faults
}

func (v *visit) fault(what string, f api.Fault) outage {
	return outage{What: what, When: "since " + v.clock.withDistance(f.Since), By: f.By, Why: f.Reason}
}

func (v *visit) cleaning(c api.Cleaning) outage {
	o := outage{
		What: "Awaits cleaning",
		When: "since " + v.clock.withDistance(c.Since),
		Why:  "No janitor is at work.",
	}
	if c.Janitor.WorksAt(v.clock.now) {
		o.Why = "A janitor, run by " + c.Janitor.By + ", began at " + v.clock.withDistance(c.Janitor.Since) + "."
	}
	return o
}

func (v *visit) maintenance(m api.Holder) outage {
	when := v.clock.period(m.StartsAt, m.ExpiresAt)
	return outage{What: "Maintenance " + m.Name, When: when, Why: m.MaintenanceReason}
}

// maxListedOutages is how many faults, and how many maintenance windows, the fleet page lists above its tiles.
const maxListedOutages = 10

// faultList has the first faults among some instances.
type faultList struct {
	Faults []outage
	// All leads to every instance that has a fault. It is empty if the list is complete.
	All link
}

func (v *visit) faultList(matched fleetview.View) faultList {
	faulty := matched.WithFaults()
	// One instance more than can be listed shows whether the list is complete.
	first := faulty.Slice(0, min(faulty.Len(), maxListedOutages+1))
	var faults []outage
	for _, instance := range first.Instances() {
		for _, fault := range v.faults(instance) {
			fault.Instance = v.instanceLink(instance.Name)
			faults = append(faults, fault)
		}
	}

	list := faultList{Faults: firstN(faults, maxListedOutages)}
	if len(faults) > maxListedOutages {
		list.All = link{
			Text: "More are down. Show the " + spell.Count(faulty.Len(), "instance") + " with a fault.",
			To:   v.address.keepingFilters(homePage).with(statusKey, hasFault).String(),
		}
	}
	return list
}

// maintenanceList has the next maintenance windows of some instances, and counts the rest.
type maintenanceList struct {
	Windows []maintenanceRow
	More    int64
}

type maintenanceRow struct {
	Name, When, Reason string
	// Instances counts only those that match the filters.
	Instances int64
}

func (v *visit) maintenanceList(matched fleetview.View) maintenanceList {
	all := matched.Maintenance()
	var list maintenanceList
	for _, m := range firstN(all, maxListedOutages) {
		list.Windows = append(list.Windows, maintenanceRow{
			Name:      m.Name,
			When:      v.clock.period(m.StartsAt, m.ExpiresAt),
			Reason:    m.MaintenanceReason,
			Instances: m.Instances,
		})
	}
	list.More = int64(len(all) - len(list.Windows))
	return list
}
