package dashboard

import (
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const tilesOnAPage = 60

// overviewPage is the capacity of the instances that match, and a tile for each.
type overviewPage struct {
	Filters filters
	// Empty says that the fleet has no instances at all.
	Empty         bool
	Models, Types []capacityRow
	Holdings      []holding
	Legend        legend
	Columns       []column
	Tiles         []tile
	Pager         pager
}

func (overviewPage) template() string { return "fleet" }
func (overviewPage) title() string    { return "Fleet" }

func (v *visit) overview() overviewPage {
	matched, filters := v.narrowed()
	status := matched.Status()
	p := overviewPage{
		Filters: filters, Empty: v.fleet.Len() == 0, Models: v.modelRows(status), Types: v.typeRows(status),
		Holdings: v.holdings(status), Legend: v.legend(status), Pager: v.pager(matched.Len(), tilesOnAPage),
	}
	p.Columns = v.columns(matched, p.Pager.from)
	for _, instance := range matched.Slice(p.Pager.from, p.Pager.to).Instances() {
		p.Tiles = append(p.Tiles, v.tile(instance))
	}
	return p
}

// column is how full some pages of instances are, in a chart of a fleet too large to see at once.
type column struct {
	link
	Bar []segment
}

func (v *visit) columns(matched scheduler.Survey, shownFrom int) []column {
	const fewest, most = 4, 200
	pages := (matched.Len() + tilesOnAPage - 1) / tilesOnAPage
	if pages < fewest {
		return nil
	}
	var columns []column
	size := (pages + most - 1) / most * tilesOnAPage
	for from := 0; from < matched.Len(); from += size {
		to := min(from+size, matched.Len())
		bar, share := v.fullness(matched.Slice(from, to).Status())
		columns = append(columns, column{link{matched.Name(from) + " to " + matched.Name(to-1) + ": " + share, v.page(from/tilesOnAPage + 1), from <= shownFrom && shownFrom < to}, bar})
	}
	return columns
}

// fullness is the share of cards that each colour holds or, with no cards, the share of instances that are held.
func (v *visit) fullness(status api.Status) (bar []segment, words string) {
	var total, held float64
	for _, m := range status.Models {
		total, held = total+m.Total, held+m.Held
	}
	if total == 0 {
		for _, t := range status.Types {
			total, held = total+float64(t.Total), held+float64(t.Held)
		}
		return []segment{{Width: percentOf(held, total)}}, spell.Percent(held, total) + " held"
	}
	byColour := map[colour]float64{}
	for name, usage := range status.Projects {
		byColour[v.palette[name]] += cardsIn(usage)
	}
	for _, c := range slices.Sorted(maps.Keys(byColour)) {
		if byColour[c] > 0 {
			bar = append(bar, segment{Width: percentOf(byColour[c], total), Colour: c})
		}
	}
	return bar, spell.Percent(held, total) + " of cards held"
}
