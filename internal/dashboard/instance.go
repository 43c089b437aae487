package dashboard

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/utils/cpuset"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// instancePage is all about one instance.
type instancePage struct {
	Name    string
	Status  api.InstanceStatus
	Events  address
	Facts   facts
	Meters  []meter
	Banks   []bank
	Chart   chart
	Holders []holderRow
	Pager   pager
}

func (instancePage) template() string { return "instance" }
func (p instancePage) title() string  { return p.Name }

type holderRow struct {
	holder
	Starts, Ends string
	// Inside is the first reservations in a group, and MoreInside counts the rest.
	Inside     []link
	MoreInside int64
}

func (v *visit) instance() (content, error) {
	const mostLanes, mostBars, holdersOnAPage, mostInside = 64, 1000, 100, 10
	name := v.at.get(nameKey)
	found := v.fleet.Named(name).Instances()
	if len(found) == 0 {
		return nil, api.Errorf(api.NotFound, "No such instance", "No instance is named %s. Search the fleet for a part of its name.", spell.Quote(name))
	}
	instance, r := found[0], v.ruler()
	p := instancePage{
		Name: name, Status: instance.Status, Events: v.at.only("events", objectKey, name),
		Facts:  facts{{"Type", link{Text: instance.Type, To: v.at.only(home, typeKey, instance.Type).String()}}},
		Meters: metersOf(instance.Usage), Banks: v.banks(instance, piecesOnAPage),
		Chart: chart{r, []track{v.track(r, instance, mostLanes, mostBars)}}, Pager: v.pager(len(instance.Tenancies), holdersOnAPage),
	}
	p.Chart.Tracks[0].Instance.To = ""
	p.Facts.add("Core numbers", cpuset.New(instance.Cores...).String())
	for _, attribute := range slices.Sorted(maps.Keys(instance.Attributes)) {
		value := link{Text: instance.Attributes[attribute]}
		if strings.TrimSpace(value.Text) != "" {
			value.To = v.at.only(home, textKey, attribute+"="+value.Text).String()
		}
		p.Facts = append(p.Facts, pair{attribute, value})
	}
	for _, t := range instance.Tenancies[p.Pager.from:p.Pager.to] {
		row := holderRow{holder: v.holder(instance, t), Starts: "has begun", Ends: "when released", MoreInside: int64(max(len(t.Inside)-mostInside, 0))}
		if row.Booked {
			row.Starts = v.clock.withDistance(t.StartsAt)
		}
		if !t.ExpiresAt.IsZero() {
			row.Ends = v.clock.withDistance(t.ExpiresAt)
		}
		for _, inner := range t.Inside[:min(len(t.Inside), mostInside)] {
			row.Inside = append(row.Inside, v.claimLink(inner))
		}
		p.Holders = append(p.Holders, row)
	}
	return p, nil
}
