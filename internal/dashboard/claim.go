package dashboard

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"k8s.io/utils/cpuset"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// claimPage is all about one reservation or resource group.
type claimPage struct {
	Name          string
	Status        api.ClaimStatus
	Project       project
	Events        address
	Facts, Labels facts
	// Why is nil unless it waits.
	Why   *api.Standing
	Parts []partRow
	Pager pager
}

func (claimPage) template() string { return "claim" }
func (p claimPage) title() string  { return p.Name }

type partRow struct {
	Name                  string
	Instance              link
	Cards, Cores, Amounts string
}

// claim reads through the collections, since looking at a waiter must not count as asking after it.
func (v *visit) claim() (content, error) {
	id := v.at.get(idKey)
	reservation, err := v.service.Reservations.Collection.Get(v.ctx, v.call, id)
	if !api.HasCode(err, api.NotFound) {
		return v.claimPage(reservation, reservation.Claim, reservation.ResourceGroup), err
	}
	group, err := v.service.Groups.Collection.Get(v.ctx, v.call, id)
	if api.HasCode(err, api.NotFound) {
		return nil, api.Errorf(api.NotFound, "No such claim", "No claim has the id %s. It may have been released, which the events would show.", spell.Quote(id))
	}
	return v.claimPage(group, group.Claim, nil), err
}

func (v *visit) claimPage(object api.Object, c api.Claim, group *string) claimPage {
	const partsOnAPage = 100
	kind, parts := object.Kind(), api.PartsOf(object)
	p := claimPage{
		Name: ptr.Deref(c.Name, ""), Status: c.Status, Project: v.project(ptr.Deref(c.Project, "")), Events: v.at.only("events", objectKey, c.ID),
		Facts: v.claimFacts(kind, c), Why: c.Queue, Pager: v.pager(len(parts), partsOnAPage),
	}
	if group != nil {
		p.Facts = append(p.Facts, pair{"Inside the group", v.groupLink(*group)})
	}
	for _, key := range slices.Sorted(maps.Keys(c.Labels)) {
		p.Labels = append(p.Labels, pair{key, link{Text: c.Labels[key]}})
	}
	for _, part := range parts[p.Pager.from:p.Pager.to] {
		if kind == api.KindResourceGroup {
			part.Name = "bundle " + part.Name
		}
		p.Parts = append(p.Parts, partRow{
			Name: part.Name, Instance: v.instanceLink(part.Instance), Cards: cardsOf(part.Devices), Cores: cpuset.New(part.Cores...).String(),
			Amounts: commas(amounts(api.Totals{CPUMillis: part.CPUMillis, MemoryBytes: part.MemoryBytes, DiskBytes: part.DiskBytes})),
		})
	}
	return p
}

// groupLink is the bare id of a group that cannot be read, as one that was deleted after the reservation had expired.
func (v *visit) groupLink(id string) link {
	group, err := v.service.Groups.Collection.Get(v.ctx, v.call, id)
	if err != nil {
		return link{Text: id}
	}
	return v.claimLink(api.Holder{ID: id, Name: ptr.Deref(group.Name, id)})
}

func (v *visit) claimFacts(kind api.Kind, c api.Claim) (f facts) {
	f.add("Kind", kind.Noun())
	f.add("Asks for", asked(c.Totals))
	f.add("Strategy", ptr.Deref(c.Strategy, ""))
	f.add("Colocated by", ptr.Deref(c.ColocateBy, ""))
	if c.Queue != nil {
		f.add("Position", spell.Int(c.Queue.Position))
		f.add("Gives up", v.clock.withDistance(c.Queue.GivesUpAt))
	}
	if !c.HeldFrom.IsZero() {
		f.add("Start", v.clock.withDistance(c.HeldFrom))
	}
	if !c.ExpiresAt.IsZero() {
		f.add("End", v.clock.withDistance(c.ExpiresAt))
	} else if c.Queue == nil {
		f.add("End", "when released")
	}
	f.add("Drained since it was booked", commas(c.Drained))
	f.add("Id", c.ID)
	return f
}

// cardsOf lists cards by model: "H100: 0, 1; A100: 2 (1g.5gb at 6)".
func cardsOf(devices []api.AllocatedDevice) (text string) {
	for i, d := range devices {
		switch {
		case i == 0:
			text = d.Model + ": "
		case d.Model != devices[i-1].Model:
			text += "; " + d.Model + ": "
		default:
			text += ", "
		}
		switch text += strconv.Itoa(d.Index); {
		case d.Start != nil:
			text += fmt.Sprintf(" (%s at %d)", ptr.Deref(d.Partition, ""), *d.Start)
		case d.Shared:
			text += " (1 share)"
		case d.Fraction < 1:
			text += " (" + amount(d.Fraction) + ")"
		}
	}
	return text
}
