package usageview

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Ranking is a table of the totals, the largest first, with a bar for each.
type Ranking struct {
	// Headings names the hours in each row: first the chosen measure, and then any other that has usage.
	Headings []string
	Rows     []RankingRow
	Total    []string
}

// RankingRow is the usage of one value of the key.
type RankingRow struct {
	// Value is empty for the usage that has none. Name never is.
	Value, Name string
	Fill        Fill
	// Width is from 0 to 1.
	Width float64
	Share string
	Hours []string
}

// Ranking has a row for every value of the key.
func (s Summary) Ranking() Ranking {
	chosen, all := s.request.Measure, s.report.Total
	shown := []Measure{chosen}
	for _, m := range measures {
		if m.Name != chosen.Name && m.of(all) > 0 {
			shown = append(shown, m)
		}
	}
	hoursOf := func(item api.UsageItem) (cells []string) {
		for _, m := range shown {
			cells = append(cells, formatHours(m.of(item)))
		}
		return cells
	}

	ranking := Ranking{Total: hoursOf(all)}
	for _, m := range shown {
		ranking.Headings = append(ranking.Headings, m.Heading)
	}
	for _, total := range s.totals {
		row := RankingRow{
			Value: total.value,
			Name:  nameOf(s.request.Key, total.value),
			Width: total.width,
			Share: spell.Percent(chosen.of(total.hours), chosen.of(all)),
			Hours: hoursOf(total.hours),
		}
		if i := s.seriesWith(total.value); i >= 0 {
			row.Fill = s.series[i].Fill
		}
		ranking.Rows = append(ranking.Rows, row)
	}
	return ranking
}
