package dashboard

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// capacityRow is one model of card, or one type of instance.
type capacityRow struct {
	Name                       link
	Bar                        []segment
	Total, Held, Free, Drained string
	// MostOnOne is of a model.
	MostOnOne int64
}

// segment is a stretch of a bar. One that is held in no colour is several projects' or none's.
type segment struct {
	Width   percent
	Colour  colour
	Drained bool
	Title   string
}

func (v *visit) modelRows(status api.Status) []capacityRow {
	var rows []capacityRow
	projects := slices.Sorted(maps.Keys(status.Projects))
	for _, name := range slices.Sorted(maps.Keys(status.Models)) {
		m := status.Models[name]
		row := capacityRow{
			Name:  link{Text: name, To: v.at.to(home).with(modelKey, name).String()},
			Total: amount(m.Total), Held: amount(m.Held), Free: amount(m.Free), Drained: amount(m.Drained), MostOnOne: m.MostFreeOnOneInstance,
		}
		rest := m.Held
		for _, project := range projects {
			if held := status.Projects[project].Devices[name]; held > 0 {
				row.Bar = append(row.Bar, segment{Width: percentOf(held, m.Total), Colour: v.palette[project], Title: project + ": " + amount(held)})
				rest -= held
			}
		}
		row.Bar = endBar(row.Bar, segment{Width: percentOf(rest, m.Total), Title: "Too small to grant: " + amount(rest)}, m.Drained, m.Total)
		rows = append(rows, row)
	}
	return rows
}

func (v *visit) typeRows(status api.Status) []capacityRow {
	var rows []capacityRow
	for _, name := range slices.Sorted(maps.Keys(status.Types)) {
		t := status.Types[name]
		held := segment{Width: percentOf(float64(t.Held), float64(t.Total)), Title: "Held: " + spell.Int(t.Held)}
		rows = append(rows, capacityRow{
			Name: link{Text: name, To: v.at.to(home).with(typeKey, name).String()}, Bar: endBar(nil, held, float64(t.Drained), float64(t.Total)),
			Total: spell.Int(t.Total), Held: spell.Int(t.Held), Free: spell.Int(t.Free), Drained: spell.Int(t.Drained),
		})
	}
	return rows
}

func endBar(bar []segment, held segment, drained, total float64) []segment {
	if held.Width > 0 {
		bar = append(bar, held)
	}
	if drained > 0 {
		bar = append(bar, segment{Width: percentOf(drained, total), Drained: true, Title: "Drained: " + amount(drained)})
	}
	return bar
}

// holding says in words what a project has of the models' bars.
type holding struct {
	Project project
	Cards   string
}

func (v *visit) holdings(status api.Status) []holding {
	var holdings []holding
	for _, name := range slices.Sorted(maps.Keys(status.Projects)) {
		if cards := status.Projects[name].Devices; len(cards) > 0 {
			holdings = append(holdings, holding{v.project(name), commas(amounts(api.Totals{Devices: cards}))})
		}
	}
	return holdings
}

// legend names the projects that hold the most cards, and counts the rest.
type legend struct {
	Projects []project
	More     int64
}

func (v *visit) legend(status api.Status) legend {
	const most = 2 * colours
	held := map[string]float64{}
	for name, usage := range status.Projects {
		if usage.Active+usage.Scheduled > 0 {
			held[name] = cardsIn(usage)
		}
	}
	names := slices.SortedFunc(maps.Keys(held), func(a, b string) int { return cmp.Or(cmp.Compare(held[b], held[a]), cmp.Compare(a, b)) })
	l := legend{More: int64(max(len(names)-most, 0))}
	for _, name := range slices.Sorted(slices.Values(names[:min(len(names), most)])) {
		l.Projects = append(l.Projects, v.project(name))
	}
	return l
}

func cardsIn(usage api.ProjectUsage) (cards float64) {
	for _, model := range slices.Sorted(maps.Keys(usage.Devices)) {
		cards += usage.Devices[model]
	}
	return cards
}
